// The f32 arithmetic of the reference back end, which does not use the float unit.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_FLOATS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_FLOATS_H_

#include <cstdint>

#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/relational.h"
#include "platform/isa.h"

// Its time goes to the arithmetic, so nothing is forced inline.
#define NUMCAST_LANES inline

namespace numcast::internal::ggml {
namespace {

inline constexpr Isa kIsa = Isa::kReference;

using Ints = std::int32_t;

class Floats {
 public:
  Floats() = default;
  Floats(float value) : bits_(BitCast<Ints>(value)) {}
  float value() const { return BitCast<float>(bits_); }

  friend Floats operator+(Floats a, Floats b) { return Add(a.value(), b.value()); }
  friend Floats operator-(Floats a, Floats b) { return Subtract(a.value(), b.value()); }
  friend Floats operator*(Floats a, Floats b) { return Multiply(a.value(), b.value()); }
  friend Floats operator/(Floats a, Floats b) { return Divide(a.value(), b.value()); }
  friend bool operator==(Floats a, Floats b) { return IsEqual(a.value(), b.value()); }
  friend bool operator<(Floats a, Floats b) { return IsLess(a.value(), b.value()); }
  friend bool operator>(Floats a, Floats b) { return b < a; }
  friend bool operator>=(Floats a, Floats b) { return IsLessEqual(b.value(), a.value()); }

 private:
  Ints bits_;
};

inline float ValueOf(Floats v) { return v.value(); }

inline Floats SquareRoot(Floats v) { return Sqrt(v.value()); }
inline Floats ToFloats(Ints v) { return Convert<float>(v); }
// These four are for results that fit.
inline Ints Nearest(Floats v) { return Convert<Ints>(v.value(), Rounding::kNearestEven); }
inline Ints NearestAway(Floats v) { return Convert<Ints>(v.value(), Rounding::kNearestAway); }
inline Ints Floor(Floats v) { return Convert<Ints>(v.value(), Rounding::kDown); }
inline Ints Truncated(Floats v) { return Convert<Ints>(v.value(), Rounding::kTowardZero); }
// For magnitudes below 2^22. A zero may have either sign.
inline Floats NearestWhole(Floats v) { return ToFloats(Nearest(v)); }

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_FLOATS_H_
