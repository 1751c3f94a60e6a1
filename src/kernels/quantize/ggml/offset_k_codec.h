// Q4_K and Q5_K. Each group of 32 has a scale and an offset, as 6-bit factors of the block's.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

// A vector of groups, and the elements of their latest trial.
struct WeightedGroups {
  static constexpr std::size_t kSize = 32;

  // Once x is loaded.
  void Weigh() {
    Floats squares = FloatsOf(0), low = FloatsOf(0), high = x[0];
    for (const Floats value : x) {
      squares = squares + value * value;
      low = Min(value, low);
      high = Max(value, high);
    }
    const Floats root_mean_square = SquareRoot(squares * (1.0f / kSize));
    Floats weights = FloatsOf(0), values = FloatsOf(0);
    for (std::size_t i = 0; i < kSize; ++i) {
      w[i] = root_mean_square + Abs(x[i]);
      weights = weights + w[i];
      values = values + w[i] * x[i];
    }
    least = low, most = high, sum_w = weights, sum_wx = values;
  }

  Floats x[kSize], w[kSize], q[kSize];
  Floats least, most;  // The least is at most 0.
  Floats sum_w, sum_wx;
};

// Elements are (x - origin) * multiplier, rounded, and stand for scale * q + offset.
struct LineTrial {
  LineTrial() = default;
  NUMCAST_LANES LineTrial(const WeightedGroups& groups, Floats from, Floats steps)
      : origin(from), multiplier(ZeroIfInfinite(steps / (groups.most - from))) {}

  NUMCAST_LANES void AddElement(WeightedGroups& groups, std::size_t i, float top) {
    const Floats q = NearestWhole(AtMost(AtLeast((groups.x[i] - origin) * multiplier, 0), top));
    const Floats wq = groups.w[i] * q;
    groups.q[i] = q;
    sum_wq = sum_wq + wq;
    sums.qq = sums.qq + wq * q;
    sums.xq = sums.xq + wq * groups.x[i];
  }

  // By least squares, with an offset of at most 0. Elements that are all alike cannot win.
  NUMCAST_LANES void Fit(const WeightedGroups& groups) {
    const Floats determinant = groups.sum_w * sums.qq - sum_wq * sum_wq;
    const Floats free_scale = (groups.sum_w * sums.xq - groups.sum_wx * sum_wq) / determinant;
    const Floats free_offset = (sums.qq * groups.sum_wx - sum_wq * sums.xq) / determinant;
    const auto positive = free_offset > 0.0f;
    scale = positive ? sums.xq / sums.qq : free_scale;
    offset = positive ? FloatsOf(0) : free_offset;
    error = determinant > 0.0f ? FloatsOf(0) : WithBits(IntsOf(kMaxFinite + 1));
  }

  NUMCAST_LANES void AddError(const WeightedGroups& groups, std::size_t i) {
    const Floats difference = scale * groups.q[i] + offset - groups.x[i];
    error = error + groups.w[i] * (difference * difference);
  }

  NUMCAST_LANES void KeepIfBetter(const LineTrial& trial) {
    const auto wins = trial.error < error;
    origin = wins ? trial.origin : origin;
    multiplier = wins ? trial.multiplier : multiplier;
    scale = wins ? trial.scale : scale;
    offset = wins ? trial.offset : offset;
    error = wins ? trial.error : error;
  }

  Floats origin, multiplier;
  Floats sum_wq = FloatsOf(0);
  Moments sums;
  Floats scale = FloatsOf(0), offset = FloatsOf(0), error = FloatsOf(0);
};

// Elements run from 0 to `top`. Trial k spreads a group over top + first_excess + 0.1 k steps.
struct LineSearch {
  float top, first_excess;
  int trials;
};

// The winners of a batch.
struct Lines {
  static constexpr std::size_t kCount = kGroupsAtOnce < 8 ? 8 : kGroupsAtOnce;
  Column<kCount> origins, multipliers, scales, depths;  // A depth is an offset negated.
};

// Searches the groups from `first` on. Returns false if a value is unusual.
inline bool SearchLines(Groups<32> all, std::size_t first, const LineSearch search, Lines& lines) {
  WeightedGroups groups[kWays];
  for (std::size_t way = 0; way < kWays; ++way) {
    if (!LoadByLane(all.From(first + way * kLaneCount), groups[way].x)) return false;
    groups[way].Weigh();
  }
  const auto for_each_value = [](const auto& step) NUMCAST_LANES_LAMBDA {
    NUMCAST_LANES_UNROLL(2)
    for (std::size_t i = 0; i < WeightedGroups::kSize; ++i) {
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { step(way, i); });
    }
  };

  LineTrial best[kWays];
  ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
    best[way] = LineTrial(groups[way], groups[way].least, FloatsOf(search.top));
    best[way].scale = Inverse(best[way].multiplier);
    best[way].offset = groups[way].least;
  });
  for_each_value([&](std::size_t way, std::size_t i) NUMCAST_LANES_LAMBDA {
    best[way].AddElement(groups[way], i, search.top);
    best[way].AddError(groups[way], i);
  });

  for (int k = 0; k < search.trials; ++k) {
    const Floats steps = ToFloats(IntsOf(k)) * 0.1f + search.first_excess + search.top;
    LineTrial trial[kWays];
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
      trial[way] = LineTrial(groups[way], best[way].offset, steps);
    });
    for_each_value([&](std::size_t way, std::size_t i)
                       NUMCAST_LANES_LAMBDA { trial[way].AddElement(groups[way], i, search.top); });
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { trial[way].Fit(groups[way]); });
    for_each_value([&](std::size_t way, std::size_t i)
                       NUMCAST_LANES_LAMBDA { trial[way].AddError(groups[way], i); });
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { best[way].KeepIfBetter(trial[way]); });
  }

  ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
    const std::size_t group = first + way * kLaneCount;
    lines.origins.Set(best[way].origin, group);
    lines.multipliers.Set(best[way].multiplier, group);
    lines.scales.Set(best[way].scale, group);
    lines.depths.Set(Negated(best[way].offset), group);
  });
  return true;
}

// Eight numbers as 6-bit multiples of an f16.
struct Factors {
  static constexpr std::size_t kCount = 8;

  // Returns the f16, for the f32 codes in `numbers`.
  std::uint16_t Choose(const std::int32_t* numbers) {
    std::int32_t largest = 0;
    for (std::size_t i = 0; i < kCount; ++i) largest = numbers[i] > largest ? numbers[i] : largest;
    Floats top = WithBits(IntsOf(largest));
    top = top / 63.0f < kHalfOverflow ? top : FloatsOf(63 * kMaxHalf);
    const Floats multiplier = ZeroIfInfinite(63.0f / top);
    for (std::size_t i = 0; i < kCount; ++i) {
      // Rounding errors can make a scale negative. ggml then keeps the factor's low byte.
      const Floats exact = WithBits(IntsOf(numbers[i])) * multiplier;
      const int byte = FirstLane(Nearest(AtMost(AtLeast(exact, -0x1p22f), 63))) & 0xff;
      of[i] = byte < 63 ? byte : 63;
    }
    return ToHalf(top / 63.0f);
  }

  // The first four factors each have a byte in `own`. The top two bits of the others are above
  // them, and their low four bits are at `shift` in the bytes of `shared`.
  NUMCAST_LANES void Write(std::byte* own, std::byte* shared, int shift) const {
    for (std::size_t i = 0; i < 4; ++i) {
      own[i] = static_cast<std::byte>(of[i] | (of[i + 4] >> 4) << 6);
      shared[i] |= static_cast<std::byte>((of[i + 4] & 15) << shift);
    }
  }
  NUMCAST_LANES void Read(const std::byte* own, const std::byte* shared, int shift) {
    for (std::size_t i = 0; i < 4; ++i) {
      of[i] = static_cast<int>(own[i]) & 63;
      of[i + 4] =
          (static_cast<int>(own[i]) >> 6) << 4 | (static_cast<int>(shared[i]) >> shift & 15);
    }
  }

  NUMCAST_LANES Floats Times(std::size_t i, Floats unit) const {
    return unit * ToFloats(IntsOf(of[i]));
  }

  int of[kCount];
};

template <int kCode, int kBits>
struct OffsetK : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kGroups = Factors::kCount;
  static constexpr std::size_t kBatchBlocks = Lines::kCount / kGroups;
  static constexpr FloatUse kDecodeUse = FloatUse::kMode;
  static constexpr std::size_t kScalesAt = 4, kDepthsAt = 8, kSharedAt = 12, kFifthBitsAt = 16;
  static constexpr std::size_t kNibblesAt = kBits == 5 ? 48 : 16;
  static constexpr LineSearch kSearch = kBits == 5 ? LineSearch{31, -0.5f, 16}  //
                                                   : LineSearch{15, -1, 21};

  NUMCAST_LANES_OWN_FRAME static bool Encode(const std::byte* in, std::byte* out,
                                             std::size_t blocks, std::size_t /*lookahead*/) {
    const Groups<32> groups = {in, blocks * kGroups};
    Lines lines;
    for (std::size_t first = 0; first < groups.count; first += kGroupsAtOnce) {
      if (!SearchLines(groups, first, kSearch, lines)) return false;
    }
    for (std::size_t i = 0; i < blocks; ++i) {
      WriteBlock(groups, lines, i * kGroups, out + i * Block::kBytes);
    }
    return true;
  }

  NUMCAST_LANES static void WriteBlock(Groups<32> groups, const Lines& lines, std::size_t first,
                                       std::byte* out) {
    Factors scales, depths;
    const std::uint16_t scale_unit = scales.Choose(lines.scales.lanes + first);
    const std::uint16_t depth_unit = depths.Choose(lines.depths.lanes + first);
    Write16(scale_unit, out);
    Write16(depth_unit, out + 2);
    std::memset(out + kSharedAt, 0, 4);
    scales.Write(out + kScalesAt, out + kSharedAt, 0);
    depths.Write(out + kDepthsAt, out + kSharedAt, 4);

    Codes codes[kGroups];
    for (std::size_t i = 0; i < kGroups; ++i) {
      const Floats scale = scales.Times(i, FromHalf(scale_unit));
      const Floats depth = depths.Times(i, FromHalf(depth_unit));
      // Under a scale of zero the elements mean nothing, and ggml leaves those of the search.
      const bool unscaled = FirstLane(BitsOf(scale)) == 0;
      codes[i] = ToCodes(groups[first + i], [&](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        const Floats steps = unscaled
                                 ? (x - lines.origins[first + i]) * lines.multipliers[first + i]
                                 : (x + depth) / scale;
        return Nearest(AtMost(AtLeast(steps, 0), kSearch.top));
      });
    }
    Codes fifth_bits = {};
    for (int i = 0; i < 8; i += 2) {
      const Codes &even = codes[i], &odd = codes[i + 1];
      StoreCodes(MoveBits(even, 0, 4, 0) | MoveBits(odd, 0, 4, 4), out + kNibblesAt + 16 * i);
      fifth_bits = fifth_bits | MoveBits(even, 4, 1, i) | MoveBits(odd, 4, 1, i + 1);
    }
    if constexpr (kBits == 5) StoreCodes(fifth_bits, out + kFifthBitsAt);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in)) || !IsFiniteHalf(Read16(in + 2))) return false;
    const Floats scale_unit = FromHalf(Read16(in)), depth_unit = FromHalf(Read16(in + 2));
    Factors scales, depths;
    scales.Read(in + kScalesAt, in + kSharedAt, 0);
    depths.Read(in + kDepthsAt, in + kSharedAt, 4);
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t i = 0; i < kGroups; ++i, out += kCodeCount * sizeof(float)) {
      const int group = static_cast<int>(i);
      Codes codes = MoveBits(LoadCodes(in + kNibblesAt + i / 2 * 32), group % 2 * 4, 4, 0);
      if constexpr (kBits == 5) codes = codes | MoveBits(LoadCodes(in + kFifthBitsAt), group, 1, 4);
      const Floats scale = scales.Times(i, scale_unit), depth = depths.Times(i, depth_unit);
      ToValues(codes, out,
               [=](Floats q, std::size_t) NUMCAST_LANES_LAMBDA { return scale * q - depth; });
    }
    return true;
  }
};

template <>
struct CodecFor<12> : OffsetK<12, 4> {};
template <>
struct CodecFor<13> : OffsetK<13, 5> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_
