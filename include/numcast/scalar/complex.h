// The C++ types of c32, c64 and c128, and Convert to and from them. Host only.
#ifndef NUMCAST_SCALAR_COMPLEX_H_
#define NUMCAST_SCALAR_COMPLEX_H_

#include <complex>
#include <type_traits>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/value.h"

namespace numcast {

// Two Float16s. std::complex is specified for the built-in floats only.
class Complex32 {
 public:
  using value_type = Float16;

  Complex32() = default;
  constexpr Complex32(Float16 real, Float16 imag) : real_(real), imag_(imag) {}

  constexpr Float16 real() const { return real_; }
  constexpr Float16 imag() const { return imag_; }

  friend constexpr bool operator==(Complex32 a, Complex32 b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  friend constexpr bool operator!=(Complex32 a, Complex32 b) { return !(a == b); }

 private:
  Float16 real_;
  Float16 imag_;
};

namespace internal {
template <>
struct TypeOf<Complex32> {
  static constexpr PrimitiveType kValue = PrimitiveType::kC32;
};
template <>
struct TypeOf<std::complex<float>> {
  static constexpr PrimitiveType kValue = PrimitiveType::kC64;
};
template <>
struct TypeOf<std::complex<double>> {
  static constexpr PrimitiveType kValue = PrimitiveType::kC128;
};
}  // namespace internal

// Part by part. A real target takes the real part, except that bool is true if either part is.
template <
    typename To, typename From,
    std::enable_if_t<IsComplex(kPrimitiveTypeOf<To>) || IsComplex(kPrimitiveTypeOf<From>), int> = 0>
constexpr To Convert(From from, Rounding rounding = Rounding::kDefault,
                     Overflow overflow = Overflow::kDefault) {
  if constexpr (std::is_same_v<To, bool>) {
    return Convert<bool>(from.real()) || Convert<bool>(from.imag());
  } else if constexpr (kIsReal<To>) {
    return Convert<To>(from.real(), rounding, overflow);
  } else {
    using Part = typename To::value_type;
    if constexpr (kIsReal<From>) {
      return To(Convert<Part>(from, rounding, overflow), Part{});
    } else {
      return To(Convert<Part>(from.real(), rounding, overflow),
                Convert<Part>(from.imag(), rounding, overflow));
    }
  }
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_COMPLEX_H_
