// Dequantizing is a cast of the exact products. It goes through f32 where that changes no result,
// and otherwise through f64, which holds them all.
#include <algorithm>
#include <cstring>

#include "engine/checks.h"
#include "engine/chunks.h"
#include "engine/errors.h"
#include "numcast/block_scaled.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/block_reader.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/scalar_values.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;
using Type = PrimitiveType;

bool ProductsFitF32(const BlockView& blocks) {
  if (ToBits(blocks.tensor_scale) != ToBits(1.0f)) return false;
  const std::uint64_t code = std::min(LargestScaleCode(blocks), MaxBits(ScaleType(blocks.format)));
  const Type type = ElementType(blocks.format);
  // The lowest element is the largest in size.
  const Unpacked largest = Product(ValueOfCode(type, LowestBits(type)), Quantum(blocks, code));
  return largest.exponent <= FormatOf(Type::kF32).max_exponent();
}

// The products in f32 overflow and round as such a target needs them to.
bool IsPlainRounding(Type target, const CastOptions& options) {
  return IsFloat(target) && FitsF32(target) && options.overflow == Overflow::kDefault &&
         (options.rounding == Rounding::kDefault || options.rounding == Rounding::kNearestEven);
}

absl::Status DequantizeThroughF64(const BlockView& blocks, const MutableArrayView& values,
                                  const CastOptions& options) {
  const ScaledKernels* kernels = VectorKernels<ScaledKernels>(ActiveIsa());
  BlockReader reader(blocks);
  if (kernels != nullptr) NUMCAST_RETURN_IF_ERROR(reader.Open());
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(writer.Open(Type::kF64, values, options.rounding, options.overflow,
                                      {options.seed, options.first_index}));
  const FloatEnvironment environment;
  for (std::size_t first = 0, count = 0; first < values.count; first += count) {
    count = std::min(writer.capacity(), values.count - first);
    const std::size_t padded = RoundUp(count, kBatchValues);
    std::byte* out = writer.Reserve(padded);
    if (kernels != nullptr) {
      const BlockReader::Lanes lanes = reader.Read(first, count, padded);
      kernels->multiply_to_f64(lanes.elements, lanes.scales, blocks.tensor_scale, padded, out);
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t code = CodeOfValue(Type::kF64, reader.ValueAt(first + i));
        std::memcpy(out + i * sizeof code, &code, sizeof code);
      }
    }
    writer.Commit(count);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status internal::DequantizeChecked(const BlockView& blocks, const MutableArrayView& values,
                                         const CastOptions& options) {
  if (values.count == 0) return absl::OkStatus();
  const Isa isa = ActiveIsa();
  if (isa != Isa::kScalar &&
      (IsPlainRounding(values.encoding.type, options) || ProductsFitF32(blocks))) {
    return DequantizeThroughF32(isa, blocks, values, options);
  }
  return DequantizeThroughF64(blocks, values, options);
}

absl::Status Dequantize(const BlockView& blocks, MutableArrayView values,
                        const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(blocks));
  NUMCAST_RETURN_IF_ERROR(CheckView("values", values));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(values.encoding.type, options));
  if (values.count != blocks.elements.count) {
    return InvalidArgument("values: the count is ", values.count, ", but there are ",
                           blocks.elements.count, " elements");
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckApart({"values", values}, {{"elements", blocks.elements}, {"scales", blocks.scales}}));
  return DequantizeChecked(blocks, values, options);
}

absl::StatusOr<PrimitiveType> ExactValueType(const BlockView& blocks) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(blocks));
  return ProductsFitF32(blocks) ? Type::kF32 : Type::kF64;
}

}  // namespace numcast
