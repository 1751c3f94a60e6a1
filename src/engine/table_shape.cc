#include "engine/table_shape.h"

#include <algorithm>

#include "absl/numeric/bits.h"

namespace numcast::internal {
namespace {

// Fits a line to a sign-symmetric table of words. False if over 16 entries, counted from both ends
// of its first half, miss it.
bool FitLine(LookupTable& table) {
  const std::uint16_t* words = table.words;
  TableLine& line = table.line;
  constexpr int kMiddle = 64;
  const auto slope = static_cast<std::uint16_t>(words[kMiddle + 1] - words[kMiddle]);
  if (!absl::has_single_bit(slope) || slope > 256) return false;
  line.shift = static_cast<std::uint8_t>(absl::countr_zero(slope));
  line.base = static_cast<std::uint16_t>(words[kMiddle] - kMiddle * slope);
  const auto miss = [&](int code) {
    return static_cast<std::uint16_t>(words[code] - line.base - code * slope);
  };
  line.top_misses = 16;
  while (line.top_misses > 0 && miss(128 - line.top_misses) == 0) --line.top_misses;
  for (int index = 0; index < 128; ++index) {
    const std::uint16_t correction = miss((index - line.top_misses) & 127);
    if (index >= 16 && correction != 0) return false;
    if (index >= 16) continue;
    line.corrections[0][index] = static_cast<std::uint8_t>(correction);
    line.corrections[1][index] = static_cast<std::uint8_t>(correction >> 8);
  }
  return true;
}

}  // namespace

TableShape ShapeOf(LookupTable& table, std::uint16_t top_bit) {
  const std::uint16_t* words = table.words;
  if (std::equal(words + 16, words + 256, words)) return kRepeatsAfter16;
  if (std::equal(words + 64, words + 256, words)) return kRepeatsAfter64;
  const auto mirrored = [top_bit](std::uint16_t a, std::uint16_t b) { return (a ^ b) == top_bit; };
  if (!std::equal(words + 128, words + 256, words, mirrored)) return kAnyTable;
  return top_bit > 0xff && FitLine(table) ? kNearlyLinear : kSignSymmetric;
}

}  // namespace numcast::internal
