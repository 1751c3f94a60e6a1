// Gives kernels that use floating-point instructions a known mode, whatever the caller's is.
#ifndef NUMCAST_PLATFORM_FLOAT_ENVIRONMENT_H_
#define NUMCAST_PLATFORM_FLOAT_ENVIRONMENT_H_

#include "numcast/rounding.h"
#include "platform/float_unit.h"
#include "platform/vector_targets.h"

// Where the mode is kept. WebAssembly has only one.
#if defined(NUMCAST_TARGET_X86_64) || (defined(_M_X64) && !defined(_M_ARM64EC))
#define NUMCAST_MODE_IN_MXCSR
#include <xmmintrin.h>
#elif defined(NUMCAST_TARGET_AARCH64)
#include <cstdint>
#elif defined(NUMCAST_TARGET_HAS_IEEE_FLOATS) && !defined(__wasm__)
#define NUMCAST_MODE_IN_FENV
#include <cfenv>
#endif

namespace numcast::internal {

// Whether a FloatEnvironment can make instructions round in this mode.
constexpr bool IsHardwareMode(Rounding mode) {
  return kHasRoundingModes ? IsCommonMode(mode) : mode == Rounding::kNearestEven;
}

// Whether the processor is known to be in the mode that a nearest-even FloatEnvironment sets.
inline bool IsInDefaultFloatMode() {
#if defined(NUMCAST_MODE_IN_MXCSR)
  return (_mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}) == _MM_MASK_MASK;
#elif defined(NUMCAST_TARGET_AARCH64)
  std::uint64_t control;
  asm volatile("mrs %0, fpcr" : "=r"(control) : : "memory");
  return control == 0;
#elif defined(__wasm__)
  return true;
#else
  return false;
#endif
}

// While it lives, subnormals are kept, nothing traps, and instructions round in `mode`, or to
// nearest-even if that is not a hardware mode. Then the caller's mode and flags are back. It does
// nothing in WebAssembly, or on a processor whose float unit numcast does not use.
//
// Compilers move arithmetic across a change of mode, so the arithmetic belongs in a kernel that is
// called through a pointer, not in the function that holds this object.
class FloatEnvironment {
 public:
  explicit FloatEnvironment([[maybe_unused]] Rounding mode = Rounding::kNearestEven) {
#if defined(NUMCAST_MODE_IN_MXCSR)
    saved_ = _mm_getcsr();
    const unsigned control =
        _MM_MASK_MASK | Choose<unsigned>(mode, _MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO,
                                         _MM_ROUND_UP, _MM_ROUND_DOWN);
    if ((saved_ & ~unsigned{_MM_EXCEPT_MASK}) != control) _mm_setcsr(control);
#elif defined(NUMCAST_TARGET_AARCH64)
    // glibc's FE_DFL_ENV keeps the bits that select default NaNs and Arm's other f16 format.
    asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(saved_), "=r"(saved_flags_) : : "memory");
    constexpr int kModeShift = 22;
    control_ = Choose<std::uint64_t>(mode, 0, 3, 1, 2) << kModeShift;
    if (control_ != saved_) asm volatile("msr fpcr, %0" : : "r"(control_) : "memory");
#elif defined(NUMCAST_MODE_IN_FENV)
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
    if (mode == Rounding::kNearestEven) return;
    std::fesetround(Choose<int>(mode, FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD));
#endif
  }

  ~FloatEnvironment() {
#if defined(NUMCAST_MODE_IN_MXCSR)
    _mm_setcsr(saved_);
#elif defined(NUMCAST_TARGET_AARCH64)
    if (control_ != saved_) asm volatile("msr fpcr, %0" : : "r"(saved_) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(saved_flags_) : "memory");
#elif defined(NUMCAST_MODE_IN_FENV)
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

#if defined(NUMCAST_MODE_IN_MXCSR)
  unsigned saved_;
#elif defined(NUMCAST_TARGET_AARCH64)
  std::uint64_t saved_, saved_flags_, control_;
#elif defined(NUMCAST_MODE_IN_FENV)
  std::fenv_t saved_;
#endif
};

}  // namespace numcast::internal

#endif  // NUMCAST_PLATFORM_FLOAT_ENVIRONMENT_H_
