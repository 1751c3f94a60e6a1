// The search of numcast/internal/scale_search.h, with a short tile in each lane, or else
// one candidate. So each sum keeps its order whatever the vectors' width.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALE_SEARCHERS_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALE_SEARCHERS_H_

#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"
#include "numcast/internal/scale_search.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::ElementKind;
using internal::ScaleParameters;
using internal::SearchParameters;

template <ElementKind kKind>
class Searcher {
 public:
  NUMCAST_ALWAYS_INLINE Searcher(const SearchParameters& search, const ScaleParameters& scale,
                                 const ElementParameters& element)
      : search_(search), scale_(scale), element_(element) {}

  // for_each_piece(add) calls add(values, count) for each piece of the tile.
  template <typename ForEachPiece>
  NUMCAST_ALWAYS_INLINE u32 Run(u32 code, s32 zero_point,
                                const ForEachPiece& for_each_piece) const {
    if (code > scale_.type.max_code) return code;
    const Range range = RangeOf(Splat<s32>(zero_point));
    for (const SearchParameters::Round& round : search_.rounds) {
      if (round.count != 0) code = BestOfRound(round, code, range, for_each_piece);
    }
    return code;
  }

  // For a vector's worth of finite tiles that follow each other. Whole vectors fill each.
  NUMCAST_ALWAYS_INLINE Vec<s32> RunInLanes(const std::byte* values, ValueLanes lanes,
                                            std::size_t span, Vec<s32> codes,
                                            Vec<s32> zero_points) const {
    Vec<float> columns[internal::kShortTileValues];
    for (std::size_t first = 0; first < span; first += kLanes<float>) {
      Vec<float> square[kLanes<float>];
      for (std::size_t tile = 0; tile < kLanes<float>; ++tile) {
        const std::size_t i = tile * span + first;
        square[tile] = Folded(lanes == kF32Values    ? LoadValues<kF32Values>(values, i)
                              : lanes == kBF16Values ? LoadValues<kBF16Values>(values, i)
                                                     : LoadValues<kF16Values>(values, i));
      }
      TransposeSquare(square);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kLanes<float>; ++i) columns[first + i] = square[i];
    }
    const auto value = [&](std::size_t i) NUMCAST_INLINE_LAMBDA { return columns[i]; };
    const Range range = RangeOf(zero_points);
    for (const SearchParameters::Round& round : search_.rounds) {
      const Vec<s32> centres = codes;
      const Vec<float> unit = 1 / Quanta(centres);
      Vec<s32> least = Splat<s32>(F32::kInfinity + 1);
      for (s32 distance = round.first; distance < round.first + round.count; ++distance) {
        const Vec<s32> candidates = centres + distance * round.step;
        const Vec<float> quanta = Quanta(candidates);
        const Vec<s32> errors =
            ErrorCodes(SquaredErrors(value, span, 1 / quanta, range), quanta, unit);
        const Vec<s32> wins = distance == 0
                                  ? errors <= least
                                  : (errors < least) & IsAllowed(candidates, quanta, range);
        least = wins ? errors : least;
        codes = wins ? candidates : codes;
      }
    }
    return codes;
  }

 private:
  struct Range {
    Vec<float> low, high;
  };

  NUMCAST_ALWAYS_INLINE Range RangeOf(Vec<s32> zero_points) const {
    return {element_.lowest - IntegerToFloat(zero_points),
            element_.highest - IntegerToFloat(zero_points)};
  }

  // Floats lie evenly around zero.
  NUMCAST_ALWAYS_INLINE static Vec<float> Folded(Vec<float> values) {
    return kKind == internal::kFloats ? Abs(values) : values;
  }

  NUMCAST_ALWAYS_INLINE Vec<float> Quanta(Vec<s32> codes) const {
    const internal::ScaleType32& type = scale_.type;
    const Vec<u32> normal =
        (AsUnsigned(codes) << (F32::kMantissaBits - type.mantissa_bits)) + type.rebias;
    const Vec<float> subnormal =
        IntegerToFloat(Max(codes, Splat<s32>(1))) * As<float>(Splat<u32>(type.least_subnormal));
    return (codes >> type.mantissa_bits == 0 ? subnormal : As<float>(normal)) * element_.factor;
  }

  template <typename ForEachPiece>
  NUMCAST_ALWAYS_INLINE u32 BestOfRound(const SearchParameters::Round& round, u32 centre,
                                        const Range& range,
                                        const ForEachPiece& for_each_piece) const {
    // Candidates are ranked by minus the code of their error, and then by their place.
    constexpr s32 kBarred = -s32{F32::kInfinity} - 1;
    const Vec<float> unit = 1 / Quanta(Splat<s32>(centre));
    s32 best_rank = kBarred, best_place = 0;
    for (s32 first = 0; first < round.count; first += s32{kLanes<s32>}) {
      const Vec<s32> index = LaneNumbers() + first;
      const Vec<s32> distance = index + round.first;
      const Vec<s32> codes = AsSigned(centre + AsUnsigned(distance * round.step));
      const Vec<float> quanta = Quanta(codes);
      const Vec<float> reciprocals = 1 / quanta;
      Vec<float> total{};
      for_each_piece([&](const std::byte* values, std::size_t count) NUMCAST_INLINE_LAMBDA {
        const auto value = [values](std::size_t i) NUMCAST_INLINE_LAMBDA {
          return Folded(Splat<float>(Load<float, 1>(values, i)[0]));
        };
        total += SquaredErrors(value, count, reciprocals, range);
      });
      const Vec<s32> errors = ErrorCodes(total, quanta, unit);
      const auto is_allowed = IsAllowed(codes, quanta, range) & (index < round.count);
      const Vec<s32> ranks = (is_allowed | (distance == 0)) ? -errors : Splat<s32>(kBarred);
      const Vec<s32> top = Largest(ranks);
      const Vec<s32> places = distance == 0 ? Splat<s32>(kCentre) : kCentre - 1 - index;
      const s32 place = Largest((ranks == top) & places)[0];
      const bool wins = top[0] > best_rank || (top[0] == best_rank && place > best_place);
      best_rank = wins ? top[0] : best_rank;
      best_place = wins ? place : best_place;
    }
    const s32 distance = best_place == kCentre ? 0 : kCentre - 1 - best_place + round.first;
    return centre + static_cast<u32>(distance * round.step);
  }

  NUMCAST_ALWAYS_INLINE static Vec<s32> Largest(Vec<s32> v) {
    return MaxOfEach([v](std::size_t) NUMCAST_INLINE_LAMBDA { return v; });
  }

  // Of the values that value(i) gives for each i below `count`, in units of the scale.
  template <typename Value>
  NUMCAST_ALWAYS_INLINE Vec<float> SquaredErrors(const Value& value, std::size_t count,
                                                 Vec<float> reciprocals, const Range& range) const {
    const Vec<s32> least_normal = As<s32>(Splat<float>(element_.least_normal));
    const s32 to_magic = (F32::kMantissaBits - element_.mantissa_bits) << F32::kMantissaBits;
    const SixteenFloats entries(element_.entries);
    Vec<float> sums{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const Vec<float> quotients = value(i) * reciprocals;
      Vec<float> nearest;
      if constexpr (kKind == internal::kCodebook) {
        nearest = entries(FindEntries(quotients, element_.midpoints));
      } else if constexpr (kKind == internal::kFloats) {
        // The last place of `magic` is that of the elements near the quotient.
        const Vec<float> clamped = MinOfFloats(quotients, range.high);
        const Vec<float> magic =
            As<float>(Max(As<s32>(clamped) & s32{F32::kInfinity}, least_normal) + to_magic);
        nearest = (clamped + magic) - magic;
      } else {
        nearest =
            (MaxOfFloats(MinOfFloats(quotients, range.high), range.low) + 0x1.8p23f) - 0x1.8p23f;
      }
      const Vec<float> errors = quotients - nearest;
      sums += errors * errors;
    }
    return sums;
  }

  // The f32 code of each sum in the units of the centre, whose reciprocal is `unit`.
  NUMCAST_ALWAYS_INLINE static Vec<s32> ErrorCodes(Vec<float> sums, Vec<float> quanta,
                                                   Vec<float> unit) {
    const Vec<float> ratio = quanta * unit;
    return Min(As<s32>(Abs(sums * (ratio * ratio))), Splat<s32>(F32::kInfinity));
  }

  NUMCAST_ALWAYS_INLINE Vec<s32> IsAllowed(Vec<s32> codes, Vec<float> quanta,
                                           const Range& range) const {
    const auto is_safe =
        quanta * MaxOfFloats(range.high, -range.low) < As<float>(Splat<u32>(scale_.safe_limit));
    return is_safe & (codes >= Splat<s32>(scale_.type.least_code)) &
           (codes <= Splat<s32>(scale_.type.max_code));
  }

  static constexpr s32 kCentre = internal::kMostCandidates + 1;

  const SearchParameters search_;
  const ScaleParameters scale_;
  const ElementParameters& element_;
};

template <ElementKind kKind>
std::size_t SearchShortTiles(const std::byte* values, ValueLanes lanes, std::size_t count,
                             std::size_t span, const SearchParameters& search,
                             const ScaleParameters& scale, const ElementParameters& element,
                             const s32* zero_points, u32* codes) {
  if (span > internal::kShortTileValues || span % kLanes<float> != 0) return 0;
  const Searcher<kKind> searcher(search, scale, element);
  const std::size_t tile_bytes = span * (lanes == kF32Values ? 4 : 2);
  std::size_t tile = 0;
  for (; (tile + kLanes<float>)*span <= count; tile += kLanes<float>) {
    Store(searcher.RunInLanes(values + tile * tile_bytes, lanes, span, Load<s32>(codes, tile),
                              Load<s32>(zero_points, tile)),
          codes, tile);
  }
  return tile;
}

template <ElementKind kKind>
void SearchRow(const std::byte* values, std::size_t count, std::size_t span,
               const SearchParameters& search, const ScaleParameters& scale,
               const ElementParameters& element, const s32* zero_points, u32* codes) {
  const Searcher<kKind> searcher(search, scale, element);
  for (std::size_t first = 0, tile = 0; first < count; first += span, ++tile) {
    const std::size_t end = Min(first + span, count);
    codes[tile] =
        searcher.Run(codes[tile], zero_points[tile], [&](const auto& add) NUMCAST_INLINE_LAMBDA {
          for (std::size_t i = first; i < end; i += internal::kSearchPieceValues) {
            add(values + i * sizeof(float), Min(internal::kSearchPieceValues, end - i));
          }
        });
  }
}

template <ElementKind kKind>
u32 SearchTile(const internal::TilePieces& pieces, const SearchParameters& search,
               const ScaleParameters& scale, const ElementParameters& element, s32 zero_point,
               u32 code) {
  return Searcher<kKind>(search, scale, element)
      .Run(code, zero_point, [&](const auto& add) NUMCAST_INLINE_LAMBDA {
        std::size_t piece = 0, count = 0;
        while (const std::byte* values = pieces.read(pieces.context, piece++, &count)) {
          add(values, count);
        }
      });
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALE_SEARCHERS_H_
