// The search of numcast/internal/scale_search.h, with one candidate in each lane. So each sum keeps
// its order whatever the vectors' width, and a tile may have any shape.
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
    const Range range = {element_.lowest - static_cast<float>(zero_point),
                         element_.highest - static_cast<float>(zero_point)};
    for (const SearchParameters::Round& round : search_.rounds) {
      if (round.count != 0) code = BestOfRound(round, code, range, for_each_piece);
    }
    return code;
  }

 private:
  struct Range {
    float low, high;
  };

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
                                        Range range, const ForEachPiece& for_each_piece) const {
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
        total += SquaredErrors(values, count, reciprocals, range);
      });
      const Vec<float> ratio = quanta * unit;
      const Vec<s32> errors =
          Min(As<s32>(Abs(total * (ratio * ratio))), Splat<s32>(F32::kInfinity));
      const auto is_safe =
          quanta * Max(range.high, -range.low) < As<float>(Splat<u32>(scale_.safe_limit));
      const auto is_allowed = is_safe & (codes >= Splat<s32>(scale_.type.least_code)) &
                              (codes <= Splat<s32>(scale_.type.max_code)) & (index < round.count);
      const Vec<s32> ranks = is_allowed | (distance == 0) ? -errors : Splat<s32>(kBarred);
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

  NUMCAST_ALWAYS_INLINE Vec<float> SquaredErrors(const std::byte* values, std::size_t count,
                                                 Vec<float> reciprocals, Range range) const {
    const Vec<float> low = Splat<float>(range.low), high = Splat<float>(range.high);
    const Vec<s32> least_normal = As<s32>(Splat<float>(element_.least_normal));
    const s32 to_magic = (F32::kMantissaBits - element_.mantissa_bits) << F32::kMantissaBits;
    Vec<float> sums{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const Vec<float> value = Splat<float>(Load<float, 1>(values, i)[0]);
      // Floats lie evenly around zero.
      const Vec<float> quotients = (kKind == internal::kFloats ? Abs(value) : value) * reciprocals;
      Vec<float> nearest;
      if constexpr (kKind == internal::kCodebook) {
        nearest = Splat<float>(element_.entries[0]);
        for (std::size_t entry = 1; entry < kCodebookSize; ++entry) {
          nearest = quotients > element_.midpoints[entry - 1]
                        ? Splat<float>(element_.entries[entry])
                        : nearest;
        }
      } else if constexpr (kKind == internal::kFloats) {
        // The last place of `magic` is that of the elements near the quotient.
        const Vec<float> clamped = MinOfFloats(quotients, high);
        const Vec<float> magic =
            As<float>(Max(As<s32>(clamped) & s32{F32::kInfinity}, least_normal) + to_magic);
        nearest = (clamped + magic) - magic;
      } else {
        nearest = (MaxOfFloats(MinOfFloats(quotients, high), low) + 0x1.8p23f) - 0x1.8p23f;
      }
      const Vec<float> errors = quotients - nearest;
      sums += errors * errors;
    }
    return sums;
  }

  static constexpr s32 kCentre = internal::kMostCandidates + 1;

  const SearchParameters search_;
  const ScaleParameters scale_;
  const ElementParameters& element_;
};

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
