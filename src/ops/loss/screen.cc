// Proves a loss harmless without looking at the errors.
//
// A value x in range moves by at most max(r |x|, a), where r is the target's relative step and a is
// its least one. So n values whose squares sum to S have squared errors of at most r^2 S + n a^2.
// If L is a lower bound of S, and r <= 1/2,
//
//   errors - S / 4  <=  (r^2 L + n a^2) - L / 4.
//
// A screened record has those two terms for its sums. The left side is positive just if the
// relative error is above one half, and both sides add up over chunks.
#include <algorithm>
#include <cstring>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "kernels/loss/loss_kernels.h"
#include "numcast/scalar/convert.h"
#include "ops/loss/measure.h"
#include "ops/loss/quantized_sides.h"
#include "ops/loss/squares.h"
#include "ops/loss/target_range.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

static_assert(kScreenedRelativeError == 0.5);
constexpr Unpacked kQuarter = PowerOfTwo(-2);

Unpacked Count(std::uint64_t count) { return Normalize(false, count, 0); }

Unpacked Larger(const Unpacked& a, const Unpacked& b) { return IsLarger(a, b) ? a : b; }

bool IsNearest(Type target, Rounding rounding) {
  if (rounding == Rounding::kDefault) return IsFloat(target);
  return rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
}

// The r and a above.
struct Steps {
  Steps(Type target, bool is_nearest) {
    const Format format = FormatOf(target);
    const int half = is_nearest ? 1 : 0;
    if (format.is_float()) relative = PowerOfTwo(-format.mantissa_bits - half);
    least =
        PowerOfTwo((format.is_float() ? format.min_exponent() - format.mantissa_bits : 0) - half);
  }

  Unpacked relative, least;
};

std::optional<Loss> IfHarmless(const Unpacked& error_squares, const Unpacked& source_squares) {
  if (IsLarger(error_squares, Times(kQuarter, source_squares))) return std::nullopt;
  Loss loss;
  loss.error_squares = ToSumOfSquares(error_squares);
  loss.source_squares = ToSumOfSquares(source_squares);
  loss.screened = true;
  return loss;
}

std::optional<Loss> IfHarmless(const Steps& steps, std::size_t count, const Unpacked& squares) {
  return IfHarmless(
      Plus(Times(Square(steps.relative), squares), Times(Count(count), Square(steps.least))),
      squares);
}

template <typename Code>
void ScanScalar(const std::byte* in, std::size_t count, std::uint64_t threshold,
                Magnitudes& magnitudes) {
  for (std::size_t i = 0; i < count; ++i) {
    Code code;
    std::memcpy(&code, in + i * sizeof code, sizeof code);
    const std::uint64_t magnitude = code & LowBits(8 * sizeof code - 1);
    magnitudes.max = std::max(magnitudes.max, magnitude);
    if (magnitude > threshold) ++magnitudes.above_threshold;
    if (magnitude != code) magnitudes.any_negative = true;
  }
}

MagnitudesKernel ScanFor(Type lanes) {
  static constexpr LossKernels kScalar = {
      {}, ScanScalar<std::uint16_t>, ScanScalar<std::uint32_t>, ScanScalar<std::uint64_t>};
  const LossKernels* vector = VectorKernels<LossKernels>(ActiveIsa());
  const LossKernels& kernels = vector != nullptr ? *vector : kScalar;
  if (BitWidth(lanes) == 16) return kernels.scan_16_bits;
  return BitWidth(lanes) == 32 ? kernels.scan_32_bits : kernels.scan_64_bits;
}

struct Extent {
  Unpacked max;      // It is not finite if some value is not.
  Unpacked squares;  // A lower bound of their sum.
  bool any_negative;
};

// The bound comes from the largest value, or from the number of those that are well above `step`.
absl::StatusOr<Extent> ExtentOf(const ArrayView& values, const Unpacked& step) {
  const Type type = values.encoding.type;
  const Type lanes = IsFloat(type) && BitWidth(type) == 16 ? type
                     : FitsF32(type)                       ? Type::kF32
                                                           : Type::kF64;
  ChunkReader reader;
  // Only 64-bit integers are rounded. Toward zero they pass no target's limit.
  NUMCAST_RETURN_IF_ERROR(reader.Open(values, lanes, Rounding::kTowardZero));
  const Unpacked threshold = Times(PowerOfTwo(3), step);
  const std::uint64_t code = CodeOfValue(lanes, threshold, RuleFor(Rounding::kUp));
  const MagnitudesKernel scan = ScanFor(lanes);
  Magnitudes magnitudes;
  reader.ForEach([&](const std::byte* in, std::size_t, std::size_t count) {
    scan(in, RoundUp(count, kBatchValues), code, magnitudes);
  });
  const Unpacked max = ValueOfCode(lanes, magnitudes.max);
  return Extent{max,
                Larger(Square(max), Times(Count(magnitudes.above_threshold), Square(threshold))),
                magnitudes.any_negative};
}

bool IsInRange(const Extent& extent, const TargetRange& range) {
  Unpacked lowest = extent.max;
  lowest.negative = extent.any_negative;
  return extent.max.category == Category::kFinite && !range.Overflows(extent.max) &&
         !range.Overflows(lowest);
}

}  // namespace

Screened ScreenCast(const ArrayView& source, Type target, Rounding rounding) {
  const Type type = source.encoding.type;
  target = PartType(target);
  if (IsComplex(type) || target == Type::kPred || !FormatOf(target).has_zero()) return std::nullopt;
  Steps steps(target, IsNearest(target, rounding));
  if (!IsFloat(type) && !IsFloat(target)) steps.least = {};
  NUMCAST_ASSIGN_OR_RETURN(const Extent extent, ExtentOf(source, steps.least));
  if (extent.max.category == Category::kZero) return Loss{};
  if (extent.any_negative && IsFloat(target) && !HasSign(target)) return std::nullopt;
  if (!IsInRange(extent, TargetRange(target, rounding))) return std::nullopt;
  return IfHarmless(steps, source.count, extent.squares);
}

// The products are not in memory, so this looks at the result. In a float that has a NaN, anything
// serious leaves a NaN, an infinity or the largest value there.
Screened ScreenDequantized(const ArrayView& result, Rounding rounding) {
  const Type target = result.encoding.type;
  if (!FormatOf(target).has_nan() || !FormatOf(target).has_zero()) return std::nullopt;
  const Steps steps(target, IsNearest(target, rounding));
  NUMCAST_ASSIGN_OR_RETURN(const Extent extent, ExtentOf(result, steps.least));
  if (extent.max.category != Category::kFinite ||
      !IsLarger(ValueOfCode(target, MaxBits(target)), extent.max)) {
    return std::nullopt;
  }
  // A result that is well above the least step is at most twice its source.
  return IfHarmless(steps, result.count, Times(kQuarter, extent.squares));
}

// A scale bounds its tile's largest value from below, unless it is the least scale. The record is
// for the tile with the largest scale. If that one is harmless, so are the others, since the same
// terms hold for them in their own units. Tiles with the least scale add only to the error.
Screened ScreenQuantized(const ArrayView& source, const Quantized& result, const ArrayView& scales,
                         Rounding rounding) {
  const TileRules& rules = result.decoder.rules;
  // A scale that was searched for bounds nothing.
  if (!IsScaled(result.decoder) || rules.has_codebook || rules.has_format ||
      rules.scale_rule == ScaleRule::kSearch || IsBelow(Negated(rules.highest), rules.lowest)) {
    return std::nullopt;
  }
  const Format scale = FormatOf(rules.scale);
  const std::uint64_t least_code = LeastScaleCode(scale);
  NUMCAST_ASSIGN_OR_RETURN(const Extent largest, ExtentOf(scales, {}));
  if (!IsZeroOrFinite(largest.max)) return std::nullopt;
  const std::uint64_t code = CodeOfValue(rules.scale, largest.max);
  if (code == scale.max_code() || code <= least_code) {
    NUMCAST_ASSIGN_OR_RETURN(const Extent extent, ExtentOf(source, {}));
    if (extent.max.category == Category::kZero) return Loss{};
    if (code <= least_code || !IsInRange(extent, TargetRange(result.decoder))) return std::nullopt;
  }

  const Type element = result.decoder.scheme.element;
  const bool is_nearest = rounding == Rounding::kDefault || IsNearest(element, rounding);
  const Steps steps(element, is_nearest);
  // Clipping takes up to 1/4 of a value, as from 8 to 6. A scale that is rounded to nearest can be
  // 2/3 of the ideal one, and then takes 1/3, whose square is below 1/8.
  const Unpacked relative_squared =
      Larger(Square(steps.relative), PowerOfTwo(scale.mantissa_bits == 0 ? -4 : -3));
  // In a nearest mode, no value moves by more than its size. So it brings a^2 to the sum of errors
  // only with a^2 / 4 on the other side.
  const Unpacked least_squared =
      Times(Square(steps.least), Normalize(false, is_nearest ? 3 : 4, -2));
  const Unpacked least_max = rules.scale_rule == ScaleRule::kCeil
                                 ? PowerOfTwo(rules.highest.exponent - 1)
                                 : Times(PowerOfTwo(-1), rules.highest);

  const std::size_t tile_values = result.matrix.tile_rows * result.matrix.tile_columns;
  const Unpacked unit = Square(QuantumOf(rules, code));
  const Unpacked squares = Times(Square(least_max), unit);
  const Unpacked small_values =
      Plus(Times(Count(tile_values), unit),
           Times(Count(source.count), Square(QuantumOf(rules, least_code))));
  return IfHarmless(Plus(Times(relative_squared, squares), Times(least_squared, small_values)),
                    squares);
}

}  // namespace numcast::internal
