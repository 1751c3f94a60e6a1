// Finds the extremes of several groups of values together, one group to a lane of the result.
//
// They are found among the codes, where NaN and infinity are larger than any finite magnitude. So
// one comparison then shows whether a batch has unusual values.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_EXTREMES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_EXTREMES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/fields.h"

namespace numcast::internal::ggml {
namespace {

// `count` groups of kSize values, at least one. Lanes past the last group repeat it.
template <std::size_t kSize>
struct Groups {
  NUMCAST_LANES const std::byte* operator[](std::size_t i) const {
    return in + (i < count ? i : count - 1) * kSize * sizeof(float);
  }
  NUMCAST_LANES Groups From(std::size_t first) const {
    return {(*this)[first], first < count ? count - first : 1};
  }

  // Combines the values of each of the first kRows groups, after an `and` with `mask`.
  template <std::size_t kRows = kLaneCount, typename Combine>
  NUMCAST_LANES Ints Fold(const Combine& combine, std::int32_t mask = -1) const {
    Ints rows[kRows];
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t lane = 0; lane < kRows; ++lane) {
      const std::byte* const group = (*this)[lane];
      // A long group takes two values at a time, which halves the steps that wait for each other.
      const auto load = [&](std::size_t i) NUMCAST_LANES_LAMBDA {
        const Ints first = LoadInts(group, i) & mask;
        return kSize > 32 ? combine(first, LoadInts(group, i + kSize / 2) & mask) : first;
      };
      rows[lane] = load(0);
      NUMCAST_LANES_UNROLL(32)
      for (std::size_t i = kLaneCount; i < (kSize > 32 ? kSize / 2 : kSize); i += kLaneCount) {
        rows[lane] = combine(rows[lane], load(i));
      }
    }
    return CombineEach<kRows>(rows, combine);
  }

  const std::byte* in;
  std::size_t count;
};

struct Larger {
  NUMCAST_LANES Ints operator()(Ints a, Ints b) const { return Max(a, b); }
};
struct Smaller {
  NUMCAST_LANES Ints operator()(Ints a, Ints b) const { return Min(a, b); }
};
struct LargerUnsigned {
  NUMCAST_LANES Ints operator()(Ints a, Ints b) const { return MaxUnsigned(a, b); }
};
struct Sum {
  NUMCAST_LANES Ints operator()(Ints a, Ints b) const { return a + b; }
};

template <std::size_t kRows = kLaneCount, std::size_t kSize>
NUMCAST_LANES Ints LargestMagnitudes(Groups<kSize> groups) {
  return groups.template Fold<kRows>(Larger(), kMagnitudeBits);
}

// In the lanes where `doubtful` is 1, takes the sign of the group's first value of that magnitude.
template <std::size_t kSize>
Ints WithFirstSigns(Groups<kSize> groups, Ints codes, Ints doubtful) {
  std::int32_t found[kLaneCount], in_doubt[kLaneCount];
  StoreInts(codes, found, 0);
  StoreInts(doubtful, in_doubt, 0);
  for (std::size_t lane = 0; lane < kLaneCount && lane < groups.count; ++lane) {
    if (in_doubt[lane] == 0) continue;
    const std::int32_t magnitude = found[lane] & kMagnitudeBits;
    const std::byte* value = groups[lane];
    do {
      std::memcpy(&found[lane], value, sizeof(float));
      value += sizeof(float);
    } while ((found[lane] & kMagnitudeBits) != magnitude);
  }
  return LoadInts(found, 0);
}

// As signed numbers, the largest code is that of the largest positive value. As unsigned ones, it
// is that of the least negative value. A group of one sign gives its largest magnitude for both.
template <std::size_t kSize, std::size_t kRows = kLaneCount>
class Extremes {
 public:
  NUMCAST_LANES explicit Extremes(Groups<kSize> groups)
      : groups_(groups),
        positive_(groups.template Fold<kRows>(Larger())),
        negative_(groups.template Fold<kRows>(LargerUnsigned())) {}

  NUMCAST_LANES Ints magnitudes() const { return Max(positive_, negative_ & kMagnitudeBits); }

  // The first value of the largest magnitude, or +0.
  NUMCAST_LANES Floats peaks() const {
    Ints peak = (negative_ & kMagnitudeBits) > positive_ ? negative_ : positive_;
    const auto tied = ((positive_ ^ kSignBit) == negative_) & (positive_ != 0);
    if (Any(tied)) peak = WithFirstSigns(groups_, peak, OneIf(tied));
    return WithBits(peak == kSignBit ? IntsOf(0) : peak);
  }

  struct Range {
    Floats least, most;  // If the least is zero, it has the sign of the first zero.
  };
  NUMCAST_LANES Range ranges() const {
    Ints least = negative_, most = positive_;
    if (Any(negative_ == positive_)) {
      const Ints nearest_zero = groups_.template Fold<kRows>(Smaller());  // In a group of one sign.
      least = negative_ < 0 ? negative_ : nearest_zero;
      most = positive_ < 0 ? nearest_zero : positive_;
    }
    const auto negative_zero = least == kSignBit;
    if (Any(negative_zero)) least = WithFirstSigns(groups_, least, OneIf(negative_zero));
    return {WithBits(least), WithBits(most)};
  }

 private:
  Groups<kSize> groups_;
  Ints positive_, negative_;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_EXTREMES_H_
