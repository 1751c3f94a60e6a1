#include "numcast/ggml_blocks.h"

#include <algorithm>
#include <cstring>

#include "numcast/block_scaled.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/streams.h"

namespace numcast {
namespace {

using namespace internal;

constexpr BlockFormat kFormat = BlockFormat::kMxFp4;
constexpr Encoding kUnpacked(ElementType(kFormat), ByteOrder::kNative, Packing::kOnePerByte);
constexpr std::size_t kBlock = BlockSize(kFormat);
constexpr std::size_t kHalf = kBlock / 2;
constexpr std::size_t kChunkBlocks = 128;

absl::Status CheckArguments(const ArrayView& elements, const ArrayView& scales,
                            absl::Span<const std::byte> blocks) {
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"elements", elements}, ElementType(kFormat), elements.count, Name(kFormat)));
  if (elements.count % kBlock != 0) {
    return InvalidArgument("elements: ggml has only whole blocks, and the count ", elements.count,
                           " is not a multiple of ", kBlock);
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"scales", scales}, ScaleType(kFormat), elements.count / kBlock, Name(kFormat)));
  const ArrayView bytes(PrimitiveType::kU8, blocks, scales.count * kGgmlMxFp4BlockBytes);
  NUMCAST_RETURN_IF_ERROR(CheckView("blocks", bytes));
  NUMCAST_RETURN_IF_ERROR(CheckApart({"elements", elements}, {{"scales", scales}}));
  return CheckApart({"blocks", bytes}, {{"elements", elements}, {"scales", scales}});
}

}  // namespace

absl::Status ToGgmlMxFp4(ArrayView elements, ArrayView scales, absl::Span<std::byte> blocks) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(elements, scales, blocks));
  RouteFinder find(ActiveIsa());
  const Route* unpack = find(elements.encoding, kUnpacked);
  NUMCAST_RETURN_IF_ERROR(find.status());
  std::byte codes[kChunkBlocks][kBlock];
  for (std::size_t first = 0; first < scales.count; first += kChunkBlocks) {
    const std::size_t count = std::min(kChunkBlocks, scales.count - first);
    RunRoute(*unpack, elements.bytes.data() + first * (kBlock / 8) * unpack->from_bits,
             reinterpret_cast<std::byte*>(codes), count * kBlock);
    for (std::size_t i = 0; i < count; ++i) {
      std::byte pairs[kHalf];
      for (std::size_t j = 0; j < kHalf; ++j) pairs[j] = codes[i][j] | codes[i][j + kHalf] << 4;
      std::byte* block = blocks.data() + (first + i) * kGgmlMxFp4BlockBytes;
      block[0] = scales.bytes[first + i];
      std::memcpy(block + 1, pairs, kHalf);
    }
  }
  return absl::OkStatus();
}

absl::Status FromGgmlMxFp4(absl::Span<const std::byte> blocks, MutableArrayView elements,
                           MutableArrayView scales) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(elements, scales, blocks));
  RouteFinder find(ActiveIsa());
  const Route* pack = find(kUnpacked, elements.encoding);
  NUMCAST_RETURN_IF_ERROR(find.status());
  std::byte codes[kChunkBlocks][kBlock];
  for (std::size_t first = 0; first < scales.count; first += kChunkBlocks) {
    const std::size_t count = std::min(kChunkBlocks, scales.count - first);
    for (std::size_t i = 0; i < count; ++i) {
      const std::byte* block = blocks.data() + (first + i) * kGgmlMxFp4BlockBytes;
      scales.bytes[first + i] = block[0];
      // The cast ignores the high half of each byte.
      std::memcpy(codes[i], block + 1, kHalf);
      for (std::size_t j = 0; j < kHalf; ++j) codes[i][j + kHalf] = codes[i][j] >> 4;
    }
    RunRoute(*pack, reinterpret_cast<const std::byte*>(codes),
             elements.bytes.data() + first * (kBlock / 8) * pack->to_bits, count * kBlock);
  }
  return absl::OkStatus();
}

}  // namespace numcast
