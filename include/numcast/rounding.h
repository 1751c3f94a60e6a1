// How a result that the target type cannot hold is replaced. docs/value-rules.md has every case.
#ifndef NUMCAST_ROUNDING_H_
#define NUMCAST_ROUNDING_H_

#include <cstdint>
#include <string_view>

#include "numcast/macros.h"

namespace numcast {

enum class Rounding : std::uint8_t {
  kDefault,      // kNearestEven to a float, kTowardZero to an integer.
  kNearestEven,  // Ties go to the even significand.
  kNearestAway,  // Ties go away from zero.
  kTowardZero,
  kUp,          // Toward +infinity.
  kDown,        // Toward -infinity.
  kToOdd,       // An inexact value goes to the neighbour with the odd significand.
  kStochastic,  // Away from zero, with the probability of the dropped fraction.
};

enum class Overflow : std::uint8_t {
  // To a float: infinity, else NaN, else the largest value. Float to integer clamps, and integer
  // to integer wraps.
  kDefault,
  kSaturate,  // The largest finite value of that sign, for an infinity too.
  kWrap,      // The low bits of the rounded value. For integer targets only.
  // As kSaturate, but a NaN loses its sign. ggml converts to f8e4m3fn in this way.
  kSaturateUnsignedNaN,
};

struct CastOptions {
  Rounding rounding = Rounding::kDefault;
  Overflow overflow = Overflow::kDefault;
  // For kStochastic. The random bits of element i depend only on seed and first_index + i, so a
  // slice that passes its offset as first_index gets the bits of the whole.
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;
};

constexpr bool IsValid(Rounding rounding) { return rounding <= Rounding::kStochastic; }
constexpr bool IsValid(Overflow overflow) { return overflow <= Overflow::kSaturateUnsignedNaN; }

NUMCAST_SCALAR bool Saturates(Overflow overflow) {
  return overflow == Overflow::kSaturate || overflow == Overflow::kSaturateUnsignedNaN;
}

// "nearest-even", "saturate" and so on; "invalid" outside the enum.
constexpr std::string_view Name(Rounding rounding) {
  constexpr std::string_view kNames[] = {"default", "nearest-even", "nearest-away", "toward-zero",
                                         "up",      "down",         "to-odd",       "stochastic"};
  return IsValid(rounding) ? kNames[static_cast<int>(rounding)] : "invalid";
}
constexpr std::string_view Name(Overflow overflow) {
  constexpr std::string_view kNames[] = {"default", "saturate", "wrap", "saturate-unsigned-nan"};
  return IsValid(overflow) ? kNames[static_cast<int>(overflow)] : "invalid";
}

}  // namespace numcast

#endif  // NUMCAST_ROUNDING_H_
