// The C++ types of c32, bc32, c64 and c128, and Convert to and from them. Host only.
#ifndef NUMCAST_SCALAR_COMPLEX_H_
#define NUMCAST_SCALAR_COMPLEX_H_

#include <type_traits>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/value.h"

// <complex> brings the streams and <cmath>, and takes longer to compile than all of core.h.
#if defined(__GLIBCXX__) && !_GLIBCXX_INLINE_VERSION
namespace std {  // NOLINT(bugprone-std-namespace-modification)
template <typename>
class complex;
}
#else
#include <complex>
#endif

namespace numcast {

// Two Values. std::complex is specified for the built-in floats only.
template <PrimitiveType kPart>
class ComplexValue {
 public:
  using value_type = Value<kPart>;

  ComplexValue() = default;
  constexpr ComplexValue(value_type real, value_type imag) : real_(real), imag_(imag) {}

  constexpr value_type real() const { return real_; }
  constexpr value_type imag() const { return imag_; }

  friend constexpr bool operator==(ComplexValue a, ComplexValue b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  friend constexpr bool operator!=(ComplexValue a, ComplexValue b) { return !(a == b); }

 private:
  value_type real_;
  value_type imag_;
};

using Complex32 = ComplexValue<PrimitiveType::kF16>;
using BComplex32 = ComplexValue<PrimitiveType::kBF16>;

template <>
struct PrimitiveTypeOf<Complex32> : TypeConstant<PrimitiveType::kC32> {};
template <>
struct PrimitiveTypeOf<BComplex32> : TypeConstant<PrimitiveType::kBC32> {};
template <>
struct PrimitiveTypeOf<std::complex<float>> : TypeConstant<PrimitiveType::kC64> {};
template <>
struct PrimitiveTypeOf<std::complex<double>> : TypeConstant<PrimitiveType::kC128> {};

// Part by part. A real target takes the real part, except that bool is true if either part is.
template <typename To, typename From,
          std::enable_if_t<IsComplex(kPrimitiveTypeOf<To>) || IsComplex(kPrimitiveTypeOf<From>),
                           int> = NUMCAST_USES_F16C>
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
