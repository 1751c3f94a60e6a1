// The definition of ScaleRule::kSearch. Each round tries the scales whose codes lie at fixed
// distances from the best one so far. Errors are estimated in f32, with the operations and the
// order given here, so that every back end picks the same scale.
#ifndef NUMCAST_INTERNAL_SCALE_SEARCH_H_
#define NUMCAST_INTERNAL_SCALE_SEARCH_H_

#include <cstddef>
#include <cstdint>

#include "numcast/internal/tile_rules.h"

namespace numcast::internal {

inline constexpr int kMostCandidates = 16;
// A tile's errors are summed in pieces of this many values, in row-major order. The sums of the
// pieces are then added up.
inline constexpr std::size_t kSearchPieceValues = 256;

// Candidate i has the code of the best so far plus (first + i) * step.
struct SearchRound {
  int first = 0;
  int count = 0;
  std::int64_t step = 0;
};

// A binade is the range from one power of two to the next. Round 0 steps through eighths of a
// binade, and round 1 through 64ths if the scales are that fine. Evenly spaced elements try smaller
// scales, since clipping helps them, most of all in long tiles. Float elements try larger scales,
// which move amax down to where the elements lie closer together.
NUMCAST_RULE SearchRound RoundOf(const TileRules& rules, int round) {
  const int mantissa_bits = MantissaBits(rules.scale);
  const bool looks_far = !rules.has_short_tiles || rules.width < 4;
  const int count = looks_far ? kMostCandidates : kMostCandidates / 2;
  if (round == 0) {
    const std::int64_t step = std::int64_t{1} << (mantissa_bits > 3 ? mantissa_bits - 3 : 0);
    if (mantissa_bits == 0) return {-1, 3, step};
    return rules.is_float ? SearchRound{-1, 8, step} : SearchRound{1 - count, count, step};
  }
  if (round > 1 || mantissa_bits < 6) return {};
  return {-count / 2, count, std::int64_t{1} << (mantissa_bits - 6)};
}

// A candidate's farthest element must stay below this f32, which still rounds to a finite value.
NUMCAST_RULE std::uint32_t SafeLimitCode(PrimitiveType values) {
  if (BitWidth(values) != 8) return values == PrimitiveType::kF16 ? 0x477f0000 : 0x7f7e0000;
  // A quarter of a step above the largest value, since a tile of fp8 often holds that value.
  const auto max = CodeOfValue(PrimitiveType::kF32, ValueOfCode(values, MaxBits(values)));
  return static_cast<std::uint32_t>(max) + (std::uint32_t{1} << (21 - MantissaBits(values)));
}

NUMCAST_RULE Unpacked F32Product(const Unpacked& a, const Unpacked& b) {
  return RoundedToF32(UnpackedProduct(a, b, 24));
}
NUMCAST_RULE Unpacked F32Sum(const Unpacked& a, const Unpacked& b) {
  return RoundedToF32(Sum(a, b));
}

// The squared error of one scale on a tile's values.
class Candidate {
 public:
  NUMCAST_RULE Candidate(const TileRules& rules, std::uint64_t scale, const Unpacked& zero_point)
      : rules_(rules),
        quantum_(RoundedToF32(QuantumOf(rules, scale))),
        reciprocal_(ReciprocalOf(quantum_)),
        low_(Sum(rules.lowest, Negated(zero_point))),
        high_(Sum(rules.highest, Negated(zero_point))),
        steps_(LongestSteps(rules, zero_point)) {}

  NUMCAST_RULE bool is_safe() const {
    return IsBelow(F32Product(quantum_, steps_),
                   ValueOfCode(PrimitiveType::kF32, SafeLimitCode(rules_.keeps_finite)));
  }

  // Without importance, the weight is 1.
  NUMCAST_RULE void Add(const Unpacked& value, const Unpacked& weight) {
    const Unpacked quotient = F32Product(RoundedToF32(value), reciprocal_);
    const Unpacked error = F32Sum(quotient, Negated(Nearest(quotient)));
    piece_ = F32Sum(piece_, F32Product(F32Product(error, error), weight));
  }

  NUMCAST_RULE void EndPiece() {
    total_ = F32Sum(total_, piece_);
    piece_ = {};
  }

  // The code of an f32, in the units of another scale. NaN counts as infinity.
  NUMCAST_RULE std::uint64_t ErrorCode(const Candidate& unit) const {
    const Unpacked ratio = F32Product(quantum_, unit.reciprocal_);
    Unpacked error = F32Product(total_, F32Product(ratio, ratio));
    if (error.category == Category::kNaN) error = {Category::kInfinity};
    return CodeOfValue(PrimitiveType::kF32, error);
  }

 private:
  NUMCAST_RULE static Unpacked ReciprocalOf(const Unpacked& value) {
    return RoundedToF32(Quotient(Whole(1), value));
  }

  NUMCAST_RULE Unpacked Nearest(const Unpacked& quotient) const {
    if (rules_.has_codebook) return ElementOfCode(rules_, CodebookIndex(rules_, quotient));
    const Unpacked held = Clamped(quotient, low_, high_);
    if (!rules_.is_float) return RoundedTo(PrimitiveType::kS32, held);
    return ElementOfCode(rules_, CodeOfElement(rules_, held, RuleFor(Rounding::kNearestEven)));
  }

  const TileRules& rules_;
  Unpacked quantum_, reciprocal_, low_, high_, steps_;
  Unpacked piece_, total_;
};

// The best scale for a tile, from ChooseScale's. add_tile(candidate) gives it the tile's values,
// and ends each piece. The best so far wins a tie, and then the lowest code.
template <typename AddTile>
NUMCAST_RULE std::uint64_t SearchScale(const TileRules& rules, const TileCodes& start,
                                       const AddTile& add_tile) {
  const Format format = FormatOf(rules.scale);
  if (start.scale > format.max_code()) return start.scale;
  const Unpacked zero_point =
      rules.zero_point == ZeroPoint::kNone ? Unpacked{} : ZeroPointOf(rules, start.zero_point);
  std::uint64_t best = start.scale;
  for (int index = 0; RoundOf(rules, index).count != 0; ++index) {
    const SearchRound round = RoundOf(rules, index);
    const std::uint64_t centre = best;
    Candidate unit(rules, centre, zero_point);
    add_tile(unit);
    std::uint64_t least_error = unit.ErrorCode(unit);
    for (int i = round.first; i < round.first + round.count; ++i) {
      // One below zero wraps around to past the largest.
      const std::uint64_t code = centre + static_cast<std::uint64_t>(i * round.step);
      if (i == 0 || code < LeastScaleCode(format) || code > format.max_code()) continue;
      Candidate candidate(rules, code, zero_point);
      if (!candidate.is_safe()) continue;
      add_tile(candidate);
      const std::uint64_t error = candidate.ErrorCode(unit);
      if (error >= least_error) continue;
      least_error = error;
      best = code;
    }
  }
  return best;
}

// The f32 code of the tensor scale for values whose largest finite magnitude is `amax`. For a
// search, it leaves the largest exponent of the scales unused, so that larger scales can be tried.
NUMCAST_RULE std::uint32_t TensorScaleCode(const TileRules& rules, const Unpacked& amax) {
  constexpr PrimitiveType kF32 = PrimitiveType::kF32;
  if (amax.category != Category::kFinite) {
    return static_cast<std::uint32_t>(CodeOfValue(kF32, Whole(1)));
  }
  Unpacked top = ValueOfCode(rules.scale, MaxBits(rules.scale));
  if (rules.scale_rule == ScaleRule::kSearch) top = Doubled(Whole(1), top.exponent);
  const std::uint64_t code = CodeOfValue(kF32, Quotient(amax, Product(rules.highest, top)),
                                         RuleFor(Rounding::kNearestEven), Overflow::kSaturate);
  return static_cast<std::uint32_t>(code == 0 ? 1 : code);
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_SCALE_SEARCH_H_
