// The block formats in integer arithmetic, one value at a time. This defines their results.
#include <algorithm>

#include "numcast/scalar/traits.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/scalar_values.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// The f64 code of a value's magnitude. These order as the magnitudes do, and NaNs come last.
std::uint64_t MagnitudeAt(const ArrayView& values, std::size_t index) {
  return CodeOfValue(Type::kF64, ReadValue(values, index)) & FormatOf(Type::kF64).magnitude_mask();
}

bool IsFinite(std::uint64_t magnitude) { return magnitude <= MaxBits(Type::kF64); }

Unpacked TensorScale(float scale) { return ValueOfCode(Type::kF32, ToBits(scale)); }

std::uint64_t ScaleCode(BlockFormat format, const Unpacked& max, const BlockOptions& options) {
  const Type type = ScaleType(format);
  if (format == BlockFormat::kNvFp4) {
    const Unpacked scale =
        Quotient(max, Product(MaxElement(format), TensorScale(options.tensor_scale)));
    return std::max(CodeOfValue(type, scale, RuleFor(Rounding::kNearestEven), Overflow::kSaturate),
                    MinPositiveBits(type));
  }
  if (max.category == Category::kZero) return 0;
  const bool doubles = max.significand << 1 > MantissaLimit(format, options.scale_rule);
  const int code = max.exponent + (doubles ? 1 : 0) - MaxExponent(format) + ExponentBias(type);
  return static_cast<std::uint64_t>(std::clamp(code, 0, static_cast<int>(MaxBits(type))));
}

}  // namespace

Unpacked Quantum(BlockFormat format, std::uint64_t scale_code, float tensor_scale) {
  Unpacked quantum = Product(ValueOfCode(ScaleType(format), scale_code), TensorScale(tensor_scale));
  quantum.exponent -= UnitBits(format);
  return quantum;
}

std::uint64_t LargestScaleCode(const BlockView& blocks) {
  const auto mask = static_cast<std::uint8_t>(FormatOf(ScaleType(blocks.format)).magnitude_mask());
  std::uint8_t largest = 0;
  for (const std::byte code : blocks.scales.bytes.first(blocks.scales.count)) {
    largest = std::max(largest, std::to_integer<std::uint8_t>(code & std::byte{mask}));
  }
  return largest;
}

void QuantizeBlocksScalar(BlockFormat format, const ArrayView& values,
                          const MutableArrayView& elements, const MutableArrayView& scales,
                          const BlockOptions& options) {
  const BlockGrid grid(format, values.count, options.row_length);
  const Type type = ElementType(format);
  for (std::size_t block = 0; block < scales.count; ++block) {
    const std::size_t first = grid.Start(block);
    const std::size_t end = grid.Start(block + 1);
    std::uint64_t max = 0;
    for (std::size_t i = first; i < end; ++i) max = std::max(max, MagnitudeAt(values, i));
    const std::uint64_t scale = IsFinite(max)
                                    ? ScaleCode(format, ValueOfCode(Type::kF64, max), options)
                                    : FormatOf(ScaleType(format)).nan_code();
    WriteCode(scales, block, scale);
    const Unpacked quantum = Quantum(format, scale, options.tensor_scale);
    for (std::size_t i = first; i < end; ++i) {
      const Unpacked quotient =
          IsFinite(max) ? Quotient(ReadValue(values, i), quantum) : Unpacked{};
      const RoundingRule rule = RuleAt(options.rounding, {options.seed, options.first_index}, i);
      const std::uint64_t code = CodeOfValue(type, quotient, rule, Overflow::kSaturate);
      // MXINT8's range is symmetric.
      WriteCode(elements, i, IsInteger(type) && code == LowestBits(type) ? code + 1 : code);
    }
  }
}

std::uint64_t MaxFiniteScalar(const ArrayView& values) {
  std::uint64_t max = 0;
  for (std::size_t i = 0; i < values.count; ++i) {
    const std::uint64_t magnitude = MagnitudeAt(values, i);
    if (IsFinite(magnitude)) max = std::max(max, magnitude);
  }
  return max;
}

}  // namespace numcast::internal
