// Gives kernels that use floating-point instructions a known mode, whatever the caller's is.
#ifndef NUMCAST_SIMD_FLOAT_ENVIRONMENT_H_
#define NUMCAST_SIMD_FLOAT_ENVIRONMENT_H_

#if defined(__SSE2__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

#include "numcast/rounding.h"

namespace numcast::internal {

// The modes that processors have.
constexpr bool IsHardwareMode(Rounding mode) {
  return mode == Rounding::kNearestEven || mode == Rounding::kTowardZero || mode == Rounding::kUp ||
         mode == Rounding::kDown;
}

// While it lives, subnormals are kept, nothing traps, and instructions round in `mode`, or to
// nearest-even if that is not a hardware mode. Then the caller's mode and flags are back.
//
// Compilers move arithmetic across a change of mode, so the arithmetic belongs in a kernel that is
// called through a pointer, not in the function that holds this object.
class FloatEnvironment {
 public:
  explicit FloatEnvironment(Rounding mode = Rounding::kNearestEven) {
#if defined(__SSE2__)
    saved_ = _mm_getcsr();
    const unsigned control =
        _MM_MASK_MASK | Choose<unsigned>(mode, _MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO,
                                         _MM_ROUND_UP, _MM_ROUND_DOWN);
    if ((saved_ & ~unsigned{_MM_EXCEPT_MASK}) != control) _mm_setcsr(control);
#else
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    std::fesetround(Choose<int>(mode, FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD));
#endif
  }

  ~FloatEnvironment() {
#if defined(__SSE2__)
    _mm_setcsr(saved_);
#else
    std::fesetenv(&saved_);
#endif
  }

  FloatEnvironment(const FloatEnvironment&) = delete;
  FloatEnvironment& operator=(const FloatEnvironment&) = delete;

 private:
  template <typename T>
  static T Choose(Rounding mode, T nearest, T toward_zero, T up, T down) {
    if (mode == Rounding::kTowardZero) return toward_zero;
    if (mode == Rounding::kUp) return up;
    return mode == Rounding::kDown ? down : nearest;
  }

#if defined(__SSE2__)
  unsigned saved_;
#else
  std::fenv_t saved_;
#endif
};

}  // namespace numcast::internal

#endif  // NUMCAST_SIMD_FLOAT_ENVIRONMENT_H_
