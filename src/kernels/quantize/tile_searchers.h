// The search for the scale of one tile.
//
// The definition adds the errors of a piece one after another, so the exact way has a candidate in
// each lane, and wastes the lanes that a round has no candidates for. Most rounds need only bounds.
// Those come from sums in any order, with values in the lanes and fewer steps for each. If one
// candidate's upper bound is below the lower bounds of all others, it is the definition's winner.
#ifndef NUMCAST_KERNELS_QUANTIZE_TILE_SEARCHERS_H_
#define NUMCAST_KERNELS_QUANTIZE_TILE_SEARCHERS_H_

#include "kernels/quantize/folded_tiles.h"

namespace numcast::simd {
namespace {

inline constexpr s32 kNoWinner = -1;
inline constexpr s32 kBarred = F32::kInfinity + 1;  // Above the code of any error.

template <ElementKind kKind>
NUMCAST_ALWAYS_INLINE bool HasManyBinades(const ElementParameters& element) {
  return kKind == internal::kFloats && element.highest > 0x1p12f * element.least_normal;
}

template <ElementKind kKind>
class TileRound {
 public:
  NUMCAST_ALWAYS_INLINE TileRound(const TilePieces& pieces, const Search& search,
                                  const Candidates<kKind>& candidates, const Round& round,
                                  u32 centre)
      : pieces_(pieces),
        element_(search.element),
        candidates_(candidates),
        count_(static_cast<std::size_t>(round.count)),
        centre_(-round.first),
        unit_(1 / candidates.Quanta(Splat<s32>(centre))) {
    for (std::size_t i = 0; i < tries(); i += kFloatLanes) {
      const Vec<s32> distance = LaneNumbers() + (static_cast<s32>(i) + round.first);
      const Vec<s32> codes = candidates.Moved(Splat<s32>(centre), distance, round);
      const Vec<float> quanta = candidates.Quanta(codes);
      Store(quanta, quanta_, i);
      Store(1 / quanta, reciprocals_, i);
      Store((candidates.IsAllowed(codes, quanta) | (distance == 0)) ? Vec<s32>{}
                                                                    : Splat<s32>(kBarred),
            bars_, i);
    }
  }

  // These two give the winner's number in the round.
  NUMCAST_ALWAYS_INLINE s32 Exactly() const {
    s32 errors[kMostCandidates];
    for (std::size_t i = 0; i < tries(); i += kFloatLanes) {
      Vec<float> total{};
      ForEachPiece(pieces_, [&](const std::byte* values, const float* weights,
                                std::size_t count) NUMCAST_INLINE_LAMBDA {
        const auto value = [values](std::size_t at) NUMCAST_INLINE_LAMBDA {
          return Candidates<kKind>::Folded(Splat<float>(FirstLane(Load<float, 1>(values, at))));
        };
        const auto weight = [weights](std::size_t at)
                                NUMCAST_INLINE_LAMBDA { return Splat<float>(weights[at]); };
        const Vec<float> reciprocals = Load<float>(reciprocals_, i);
        total += weights != nullptr
                     ? candidates_.AddErrors(Vec<float>{}, value, weight, count, reciprocals)
                     : candidates_.AddErrors(Vec<float>{}, value, Unweighted(), count, reciprocals);
      });
      Store(Codes(total, i), errors, i);
    }
    return Least(errors);
  }

  NUMCAST_ALWAYS_INLINE bool Clamps(float value) const {
    // The first candidate has the least scale. Its reciprocal may mean nothing if it is barred.
    return bars_[0] != 0 || !(value * reciprocals_[0] <= FirstLane(candidates_.nearest()));
  }

  // kNoWinner if the bounds overlap. The candidates that they rule out are barred from then on.
  // A shortcut saves work and widens the bounds. For floats it reads the folded tile in place of
  // the whole one, and for integers it gives up on the candidates that look hopeless.
  NUMCAST_ALWAYS_INLINE s32 ByBounds(const WeightSummary& weights, bool takes_shortcut,
                                     FoldedTile& folded) {
    const bool skips = takes_shortcut && kKind == internal::kIntegers;
    Bounds bounds = {weights, takes_shortcut && !skips, {}, {}, {}};
    // Rounding to integers costs about 1/12 of each weight.
    const float most = skips ? weights.sum / 10 : kInfinite<float>;
    for (std::size_t i = 0; i < tries(); ++i) {
      const float clipped = pieces_.largest * reciprocals_[i] - FirstLane(candidates_.farthest());
      SkipIfHopeless(i, clipped > 0 ? clipped * clipped * weights.of_largest_value : 0, most,
                     bounds);
    }
    std::size_t done = 0;
    const auto add = [&](const std::byte* values, const float* piece_weights, std::size_t count)
                         NUMCAST_INLINE_LAMBDA {
                           if (piece_weights != nullptr) {
                             AddWeightedPiece(values, piece_weights, count, bounds);
                           } else if (count == kSearchPieceValues) {
                             AddPiece(values, Unweighted(), kSearchPieceValues, bounds);
                           } else {
                             AddPiece(values, Unweighted(), count, bounds);
                           }
                           done += count;
                           if (skips && done % (2 * kSearchPieceValues) == 0)
                             SkipStragglers(done, bounds);
                         };
    ForEachPiece(bounds.is_folded ? folded.pieces() : pieces_, add);
    s32 low[kMostCandidates], high[kMostCandidates];
    for (std::size_t i = 0; i < tries(); i += kFloatLanes) {
      Store(Codes(Load<float>(bounds.low, i), i), low, i);
      Store(Codes(Load<float>(bounds.high, i), i), high, i);
    }
    const s32 winner = Least(high);
    s32 contenders = 0;
    for (std::size_t i = 0; i < tries(); ++i) {
      const bool loses = low[i] > high[winner];
      bars_[i] = loses ? kBarred : bars_[i];
      contenders += loses ? 0 : 1;
    }
    return contenders == 1 ? winner : kNoWinner;
  }

 private:
  // Of the definition's totals. Rounding is monotonic, so they are added up as those are.
  struct Bounds {
    WeightSummary weights;
    bool is_folded;
    float low[kMostCandidates], high[kMostCandidates];
    bool is_skipped[kMostCandidates];
  };

  static constexpr std::size_t kWays = 4, kTurn = kWays * kFloatLanes;

  // The limit shows a compiler that the arrays are long enough.
  NUMCAST_ALWAYS_INLINE std::size_t tries() const {
    return Min<std::size_t>(count_, kMostCandidates);
  }

  NUMCAST_ALWAYS_INLINE Vec<s32> Codes(Vec<float> totals, std::size_t i) const {
    return Max(candidates_.ErrorCodes(totals, Load<float>(quanta_, i), unit_), Load<s32>(bars_, i));
  }

  // The centre wins a tie, and then the first.
  NUMCAST_ALWAYS_INLINE s32 Least(const s32* errors) const {
    s32 best = centre_;
    for (s32 i = 0; i < static_cast<s32>(count_); ++i) best = errors[i] < errors[best] ? i : best;
    return best;
  }

  // Skips the candidates that have already lost well over what the best one looks set to lose.
  NUMCAST_ALWAYS_INLINE void SkipStragglers(std::size_t done, Bounds& bounds) const {
    if (done + kSearchPieceValues >= pieces_.count) return;
    Vec<s32> least = Splat<s32>(F32::kInfinity), largest{};
    for (std::size_t i = 0; i < tries(); i += kFloatLanes) {
      const Vec<s32> codes = Codes(Load<float>(bounds.high, i), i);
      const auto is_running =
          (codes < s32{F32::kInfinity}) & (LaneNumbers() < Splat<s32>(tries() - i));
      least = is_running ? Min(least, codes) : least;
      largest = is_running ? Max(largest, codes) : largest;
    }
    const float best =
        BitCast<float>(F32::kInfinity - BitCast<u32>(LargestLane(s32{F32::kInfinity} - least)));
    const float most = best * 1.25f * static_cast<float>(pieces_.count) / static_cast<float>(done);
    if (!(LargestLane(largest) > most)) return;
    for (std::size_t i = 0; i < tries(); ++i) SkipIfHopeless(i, bounds.low[i], most, bounds);
  }

  // A candidate that is known to lose more than `most` keeps that loss as its lower bound.
  NUMCAST_ALWAYS_INLINE void SkipIfHopeless(std::size_t i, float loss, float most,
                                            Bounds& bounds) const {
    const float ratio = quanta_[i] * FirstLane(unit_);
    if (!(loss * ratio * ratio > most) && bars_[i] == 0) return;
    bounds.is_skipped[i] = true;
    bounds.low[i] = loss;
    bounds.high[i] = kInfinite<float>;
  }

  // For floats with many binades. It takes subnormal elements for normal ones, whose errors are no
  // larger, and a tie has the same error whichever way it goes.
  template <bool kClamps>
  NUMCAST_ALWAYS_INLINE Vec<float> ErrorOfNormals(Vec<float> quotients, Vec<u32> last_place) const {
    const Vec<u32> held = As<u32>(kClamps ? candidates_.Clamped(quotients) : quotients);
    return quotients - As<float>((held + (last_place >> 1)) & (0 - last_place));
  }

  template <typename Weight, typename Error>
  NUMCAST_ALWAYS_INLINE static Vec<float> SumOfSquares(const float* values, const Weight& weight,
                                                       std::size_t count, float reciprocal,
                                                       const Error& error) {
    Vec<float> sums[kWays] = {};
    for (std::size_t i = 0; i < count; i += kTurn) {
#pragma GCC unroll 4
      for (std::size_t way = 0; way < kWays; ++way) {
        const Vec<float> errors = error(Load<float>(values, i + way * kFloatLanes) * reciprocal);
        if constexpr (std::is_same_v<Weight, Unweighted>) {
          sums[way] = MultiplyAdd(errors, errors, sums[way]);
        } else {
          sums[way] = MultiplyAdd(errors * errors, weight(i + way * kFloatLanes), sums[way]);
        }
      }
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  NUMCAST_ALWAYS_INLINE void AddWeightedPiece(const std::byte* in, const float* weights,
                                              std::size_t count, Bounds& bounds) const {
    alignas(64) float padded[kSearchPieceValues];
    if (count % kTurn != 0) {
      CopyInGroups(weights, count, kTurn, padded);
      weights = padded;
    }
    const auto weight = [weights](std::size_t i)
                            NUMCAST_INLINE_LAMBDA { return Load<float>(weights, i); };
    AddPiece(in, weight, count, bounds);
  }

  template <typename Weight>
  NUMCAST_ALWAYS_INLINE void AddPiece(const std::byte* in, const Weight& weight, std::size_t count,
                                      Bounds& bounds) const {
    // Zeros have no error.
    alignas(64) float values[kSearchPieceValues];
    const std::size_t padded = (count + kTurn - 1) / kTurn * kTurn;
    if (padded != count) {
      CopyInGroups(in, count, kTurn, values);
      in = reinterpret_cast<const std::byte*>(values);
    }
    Vec<s32> sizes{};
    for (std::size_t i = 0; i < padded; i += kFloatLanes) {
      sizes = Max(sizes, As<s32>(Abs(Load<float>(in, i))));
      Store(Candidates<kKind>::Folded(Load<float>(in, i)), values, i);
    }
    const float largest = LargestLane(sizes);

    const bool has_many_binades = HasManyBinades<kKind>(element_);
    const Vec<u32> last_place = Splat<u32>(1 << (F32::kMantissaBits - element_.mantissa_bits));
    const float reach = FirstLane(candidates_.nearest());
    Vec<float> sums[kMostCandidates];
    for (std::size_t i = 0; i < count_ || i % kFloatLanes != 0; ++i) {
      if (i >= count_ || bounds.is_skipped[i]) {
        sums[i] = Vec<float>{};
        continue;
      }
      const auto sum = [&](auto clamps) NUMCAST_INLINE_LAMBDA {
        constexpr bool kClamps = decltype(clamps)::value;
        if (has_many_binades) {
          return SumOfSquares(values, weight, padded, reciprocals_[i],
                              [&](Vec<float> q) NUMCAST_INLINE_LAMBDA {
                                return ErrorOfNormals<kClamps>(q, last_place);
                              });
        }
        return SumOfSquares(values, weight, padded, reciprocals_[i],
                            [&](Vec<float> q) NUMCAST_INLINE_LAMBDA {
                              return candidates_.template Error<kClamps>(q);
                            });
      };
      sums[i] = largest * reciprocals_[i] <= reach ? sum(std::false_type()) : sum(std::true_type());
    }

    // A sum of n terms is within n last places of the exact one. The definition's has 256 terms,
    // and each of ours at most 66, which leaves a few places for the products. The slack is for
    // underflow, and for subnormal elements.
    float margin = 336 * 0x1p-24f;
    auto terms = static_cast<float>(count);
    if (bounds.is_folded) {
      margin += static_cast<float>(FoldedTile::Roundings(pieces_.count)) * 0x1.2p-24f;
      terms = static_cast<float>(pieces_.count);
    }
    const float half_step =
        has_many_binades ? element_.least_normal / static_cast<float>(2 << element_.mantissa_bits)
                         : 0;
    const float underflow = terms * 0x1p-118f;
    const float slack =
        (2 * terms * half_step * half_step + underflow) * bounds.weights.largest + underflow;
    for (std::size_t i = 0; i < tries(); i += kFloatLanes) {
      const Vec<float> sum = SumOfEach(sums + i);
      // Our sum may overflow where the definition's just does not.
      const Vec<float> finite = MinOfFloats(sum, Splat<float>(0x1p126f));
      const Vec<float> least = MaxOfFloats(finite * (1 - margin) - slack, Vec<float>{});
      Store(Load<float>(bounds.low, i) + least, bounds.low, i);
      Store(Load<float>(bounds.high, i) + (sum * (1 + margin) + slack), bounds.high, i);
    }
  }

  const TilePieces& pieces_;
  const ElementParameters& element_;
  const Candidates<kKind>& candidates_;
  std::size_t count_;
  s32 centre_;
  Vec<float> unit_;
  float quanta_[kMostCandidates] = {}, reciprocals_[kMostCandidates] = {};
  s32 bars_[kMostCandidates] = {};
};

template <ElementKind kKind>
u32 SearchTile(const TilePieces& pieces, const Search& search, s32 zero_point, u32 code) {
  constexpr std::size_t kLeastForBounds = 64;
  if (code > search.scale.type.max_code) return code;
  const Candidates<kKind> candidates(search, Splat<s32>(zero_point));
  const bool has_bounds = kKind != internal::kCodebook && pieces.count >= kLeastForBounds;
  const WeightSummary weights = has_bounds ? SummarizeWeights(pieces) : WeightSummary{};
  FoldedTile folded;
  const bool is_folded = has_bounds && HasManyBinades<kKind>(search.element) &&
                         folded.Fold(pieces, search.element, weights);
  for (const Round& round : search.rounds.rounds) {
    if (round.count == 0) continue;
    TileRound<kKind> tries(pieces, search, candidates, round, code);
    s32 winner = kNoWinner;
    if constexpr (kKind != internal::kCodebook) {
      bool takes_shortcut =
          kKind == internal::kIntegers || (is_folded && !tries.Clamps(folded.largest_folded()));
      for (bool has_way = has_bounds; has_way && winner == kNoWinner;) {
        winner = tries.ByBounds(weights, takes_shortcut, folded);
        has_way = takes_shortcut;
        takes_shortcut = false;
      }
    }
    if (winner == kNoWinner) winner = tries.Exactly();
    code += static_cast<u32>((round.first + winner) * round.step);
  }
  return code;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_TILE_SEARCHERS_H_
