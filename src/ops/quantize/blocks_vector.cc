// The block formats on the vector back ends. Each chunk is cast to f32, scaled by a kernel and cast
// to its target, all in the first-level cache. The hot cases have kernels that do all three.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "kernels/quantize/scaled_kernels.h"
#include "numcast/scalar/convert.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/scalar_values.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

static_assert(kChunkValues * kLaneBytes <= kChunkBytes);
static_assert(BlockSize(BlockFormat::kMxFp4) == kMxBlockValues);
static_assert(BlockSize(BlockFormat::kNvFp4) == kNvBlockValues);

constexpr std::uint32_t ToF32Code(const Unpacked& value) {
  return static_cast<std::uint32_t>(
      PackFloat(FormatOf(Type::kF32), value, RuleFor(Rounding::kNearestEven), Overflow::kDefault));
}

template <BlockFormat kFormat>
constexpr std::array<std::uint32_t, 256> kScaleValues = [] {
  std::array<std::uint32_t, 256> values{};
  for (std::size_t code = 0; code < values.size(); ++code) {
    Unpacked scale = Unpack(FormatOf(ScaleType(kFormat)), code);
    scale.exponent -= UnitBits(kFormat);
    scale.negative = scale.negative && scale.category != Category::kNaN;
    values[code] = ToF32Code(scale);
  }
  return values;
}();

constexpr std::uint16_t OriginOf(Type element) {
  const int exponent = FormatOf(element).min_exponent() - MantissaBits(element) - 2;
  return static_cast<std::uint16_t>((exponent + ExponentBias(Type::kBF16))
                                    << MantissaBits(Type::kBF16));
}

BlockParameters ParametersOf(BlockFormat format, ScaleRule rule, float tensor_scale,
                             const CastParameters* cast) {
  return {
      static_cast<std::uint32_t>(~MantissaLimit(format, rule) >> (64 - MantissaBits(Type::kF32))),
      MaxExponent(format),
      static_cast<float>(1 << UnitBits(format)),
      FromBits<float>(ToF32Code(MaxElement(format))),
      tensor_scale,
      ScaleValues(format),
      OriginOf(ElementType(format)),
      cast};
}

constexpr std::size_t MxElementRow(Type type) {
  return IndexOf(kMxElements, MxElement{BitWidth(type), MantissaBits(type)});
}

constexpr bool HasMxKernels() {
  bool all = true;
  for (const BlockFormat format : kAllBlockFormats) {
    const Type type = ElementType(format);
    all = all && (!IsFloat(type) || MxElementRow(type) < std::size(kMxElements));
  }
  return all;
}
static_assert(HasMxKernels(), "add a row to kMxElements");

// Consecutive blocks that take at most kChunkValues once each is filled up.
struct Chunk {
  Chunk(const BlockGrid& grid, std::size_t block, std::size_t all_blocks)
      : first_block(block),
        blocks(std::min(all_blocks - block, grid.block_size() == kMxBlockValues
                                                ? kChunkValues / kMxBlockValues
                                                : kChunkValues / kNvBlockValues)),
        first(grid.Start(block)),
        count(grid.Start(block + blocks) - first) {}

  std::size_t first_block, blocks;
  std::size_t first, count;
};

bool StartsByte(Encoding encoding, std::size_t index) {
  return index % 8 == 0 || !IsPacked(encoding);
}

// Gives a kernel whole blocks, by padding the ends of rows with zeros.
class BlockPipeline {
 public:
  BlockPipeline(const BlockGrid& grid, ChunkReader& reader, ChunkWriter& writer)
      : grid_(grid), reader_(reader), writer_(writer) {}

  // Calls kernel(in, out) for `blocks` blocks, which may be more than the chunk has.
  template <typename Kernel>
  void Run(const Chunk& chunk, std::size_t blocks, const Kernel& kernel) {
    const std::size_t padded = blocks * grid_.block_size();
    if (grid_.is_one_row() || chunk.count == chunk.blocks * grid_.block_size()) {
      kernel(reader_.Read(chunk.first, chunk.count, padded), writer_.Reserve(padded));
    } else {
      const std::byte* in = reader_.Read(chunk.first, chunk.count, chunk.count);
      std::memset(padded_, 0, padded * kLaneBytes);
      ForEachRow(chunk, [in](std::size_t offset, std::byte* row, std::size_t size) {
        std::memcpy(row, in + offset, size);
      });
      kernel(padded_, padded_);
      std::byte* out = writer_.Reserve(chunk.count);
      ForEachRow(chunk, [out](std::size_t offset, std::byte* row, std::size_t size) {
        std::memcpy(out + offset, row, size);
      });
    }
    writer_.Commit(chunk.count);
  }

 private:
  // Calls visit(offset in the chunk, place in padded_, size), in bytes, for its part of each row.
  template <typename Visit>
  void ForEachRow(const Chunk& chunk, const Visit& visit) {
    const std::size_t block_bytes = grid_.block_size() * kLaneBytes;
    const std::size_t row_bytes = grid_.Start(grid_.row_blocks()) * kLaneBytes;
    const std::size_t chunk_bytes = chunk.count * kLaneBytes;
    std::size_t skipped = chunk.first_block % grid_.row_blocks();
    for (std::size_t offset = 0, block = 0; offset < chunk_bytes; skipped = 0) {
      const std::size_t size = std::min(row_bytes - skipped * block_bytes, chunk_bytes - offset);
      visit(offset, padded_ + block * block_bytes, size);
      offset += size;
      block += grid_.row_blocks() - skipped;
    }
  }

  const BlockGrid& grid_;
  ChunkReader& reader_;
  ChunkWriter& writer_;
  alignas(64) std::byte padded_[kChunkValues * kLaneBytes];
};

// Quantizes whole chunks of MX floats to nearest-even, in 16-bit lanes.
class FusedMxQuantizer {
 public:
  FusedMxQuantizer(const ScaledKernels& kernels, BlockFormat format, const ArrayView& values,
                   const BlockOptions& options, const Route* repack)
      : values_(values),
        value_bytes_(static_cast<std::size_t>(StorageBits(values.encoding)) / 8),
        narrows_(values.encoding != Type::kBF16),
        repack_(repack) {
    const Type type = ElementType(format);
    if (!IsFloat(type) || format == BlockFormat::kNvFp4 ||
        options.rounding != Rounding::kNearestEven) {
      return;
    }
    if (values.encoding == Type::kF32) scan_ = kernels.scan_f32;
    if (values.encoding == Type::kF16) scan_ = kernels.scan_f16;
    if (!narrows_) scan_ = kernels.scan_bf16;
    encode_ = narrows_ ? kernels.encode_mx[MxElementRow(type)].from_pack_order
                       : kernels.encode_mx[MxElementRow(type)].from_bf16;
  }

  // False if the chunk is left to the general path.
  bool Run(const Chunk& chunk, const BlockParameters& parameters, std::byte* scales,
           std::byte* elements) {
    if (scan_ == nullptr || chunk.count != kChunkValues) return false;
    const std::byte* in = values_.bytes.data() + chunk.first * value_bytes_;
    if (!scan_(in, parameters, scales, scanned_)) return false;
    std::byte packed[kChunkValues];
    encode_(narrows_ ? scanned_.codes : in, scanned_.origins, parameters,
            repack_->copies ? elements : packed,
            reinterpret_cast<std::uintptr_t>(in) + kChunkValues * value_bytes_);
    if (!repack_->copies) RunRoute(*repack_, packed, elements, kChunkValues);
    return true;
  }

 private:
  const ArrayView& values_;
  std::size_t value_bytes_;
  bool narrows_;
  const Route* repack_;
  ScanMxChunk scan_ = nullptr;
  EncodeMxChunk encode_ = nullptr;
  MxChunk scanned_;
};

// Whether a chunk's scales leave every finite MX element a normal bf16. Those are at least 2^-16
// and below 2^16.
bool AreModerate(const std::byte* scales) {
  constexpr std::uint8_t kLeast = 17, kMost = 239;
  // Without an early exit the loop becomes a few vector instructions.
  std::uint8_t farthest = 0;
  for (std::size_t i = 0; i < kChunkValues / kMxBlockValues; ++i) {
    farthest = std::max(farthest, static_cast<std::uint8_t>(static_cast<int>(scales[i]) - kLeast));
  }
  return farthest <= kMost - kLeast;
}

DivideBlocks DividerFor(const ScaledKernels& kernels, BlockFormat format,
                        const BlockOptions& options) {
  if (format != BlockFormat::kNvFp4) return kernels.divide_mx;
  const bool is_moderate =
      std::abs(ValueOfCode(Type::kF32, ToBits(options.tensor_scale)).exponent) < 100;
  return is_moderate && options.rounding != Rounding::kStochastic ? kernels.estimate_nv
                                                                  : kernels.divide_nv;
}

}  // namespace

const std::uint32_t* ScaleValues(BlockFormat format) {
  if (format == BlockFormat::kNvFp4) return kScaleValues<BlockFormat::kNvFp4>.data();
  if (format == BlockFormat::kMxInt8) return kScaleValues<BlockFormat::kMxInt8>.data();
  return kScaleValues<BlockFormat::kMxFp4>.data();
}

absl::Status QuantizeBlocksVector(Isa isa, BlockFormat format, const ArrayView& values,
                                  const MutableArrayView& elements, const MutableArrayView& scales,
                                  const BlockOptions& options) {
  const bool is_nv = format == BlockFormat::kNvFp4;
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(values, Type::kF32));
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(writer.Open(Type::kF32, elements, options.rounding, Overflow::kSaturate,
                                      {options.seed, options.first_index}));
  RouteFinder find(isa);
  const Route* repack = find(ElementType(format), elements.encoding);
  const Route* cast = find(Type::kF32, is_nv ? ScaleType(format) : ElementType(format),
                           Rounding::kNearestEven, Overflow::kSaturate);
  if (!find.status().ok()) return find.status();

  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  const BlockParameters parameters =
      ParametersOf(format, options.scale_rule, options.tensor_scale, &cast->parameters);
  const BlockGrid grid(format, values.count, options.row_length);
  FusedMxQuantizer fused(kernels, format, values, options, repack);
  BlockPipeline pipeline(grid, reader, writer);
  const FloatEnvironment environment;
  const DivideBlocks divide = DividerFor(kernels, format, options);
  for (std::size_t block = 0; block < scales.count;) {
    const Chunk chunk(grid, block, scales.count);
    std::byte* chunk_scales = scales.bytes.data() + block;
    block += chunk.blocks;
    if (StartsByte(elements.encoding, chunk.first) &&
        fused.Run(chunk, parameters, chunk_scales, writer.Destination())) {
      writer.Skip(chunk.count);
      continue;
    }
    const std::size_t blocks = RoundUp(chunk.blocks, kGroupBlocks);
    std::byte codes[kChunkValues / kNvBlockValues];
    pipeline.Run(chunk, blocks, [&](const std::byte* in, std::byte* out) {
      divide(in, blocks, parameters, codes, out);
    });
    std::memcpy(chunk_scales, codes, chunk.blocks);
  }
  return absl::OkStatus();
}

absl::Status DequantizeThroughF32(Isa isa, const BlockView& blocks, const MutableArrayView& values,
                                  const CastOptions& options) {
  const BlockFormat format = blocks.format;
  const ArrayView& elements = blocks.elements;
  const ArrayView& scales = blocks.scales;
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(elements, Type::kF32));
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(writer.Open(Type::kF32, values, options.rounding, options.overflow,
                                      {options.seed, options.first_index}));
  const bool keeps_infinities = options.overflow != Overflow::kSaturate;
  RouteFinder find(isa);
  const Route* to_bf16 =
      values.encoding == Type::kBF16 && format != BlockFormat::kNvFp4 && keeps_infinities
          ? find(elements.encoding, Type::kBF16)
          : nullptr;
  if (!find.status().ok()) return find.status();

  const BlockProduct product = format != BlockFormat::kNvFp4        ? kMxProduct
                               : values.encoding.type == Type::kF32 ? kNvProduct
                                                                    : kNvProductToOdd;
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  const BlockParameters parameters =
      ParametersOf(format, ScaleRule::kFloor, blocks.tensor_scale, nullptr);
  const BlockGrid grid(format, values.count, blocks.row_length);
  const bool is_packed_fp4 = elements.encoding == Type::kF4E2M1FN;
  const MultiplyBlocks multiply_fp4 = kernels.multiply[1][product];
  BlockPipeline pipeline(grid, reader, writer);
  const FloatEnvironment environment;
  std::size_t block = 0;
  if (is_packed_fp4 && grid.is_one_row() && writer.copies()) {
    block = values.count / grid.block_size();
    multiply_fp4(elements.bytes.data(), scales.bytes.data(), block, parameters,
                 values.bytes.data());
    writer.Skip(block * grid.block_size());
  }
  while (block < scales.count) {
    const Chunk chunk(grid, block, scales.count);
    const std::byte* chunk_scales = scales.bytes.data() + block;
    block += chunk.blocks;
    const bool is_whole = chunk.count == kChunkValues && StartsByte(elements.encoding, chunk.first);
    const std::byte* in =
        elements.bytes.data() + ByteSize(elements.encoding, chunk.first).value_or(0);
    if (is_whole && to_bf16 != nullptr && AreModerate(chunk_scales)) {
      RunRoute(*to_bf16, in, writer.Destination(), kChunkValues);
      kernels.multiply_bf16(chunk_scales, parameters, writer.Destination());
      writer.Skip(kChunkValues);
      continue;
    }
    if (is_whole && is_packed_fp4) {
      multiply_fp4(in, chunk_scales, chunk.blocks, parameters, writer.Reserve(chunk.count));
      writer.Commit(chunk.count);
      continue;
    }
    pipeline.Run(chunk, chunk.blocks, [&](const std::byte* floats, std::byte* out) {
      kernels.multiply[0][product](floats, chunk_scales, chunk.blocks, parameters, out);
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<std::uint64_t> MaxFiniteVector(Isa isa, const ArrayView& values) {
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(values, Type::kF32));
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  std::uint32_t max = 0;
  reader.ForEach([&](const std::byte* floats, std::size_t, std::size_t count) {
    max = std::max(max, kernels.max_finite(floats, RoundUp(count, kBatchValues)));
  });
  return ConvertBits(Type::kF32, Type::kF64, max);
}

}  // namespace numcast::internal
