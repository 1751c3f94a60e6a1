#include "numcast/ggml_blocks.h"

#include <cstring>

#include "engine/chunks.h"
#include "ops/quantize/arguments.h"

namespace numcast {
namespace {

using namespace internal;

constexpr std::string_view kName = "mxfp4";
constexpr Scheme kScheme = SchemeFromName(kName).value_or(Scheme{});
constexpr Encoding kUnpacked(kScheme.element, ByteOrder::kNative, Packing::kOnePerByte);
constexpr std::size_t kBlock = kScheme.tile.columns;
constexpr std::size_t kHalf = kBlock / 2;
constexpr std::byte kLowNibble{0xf};

absl::Status CheckArguments(const ArrayView& elements, const ArrayView& scales,
                            absl::Span<const std::byte> blocks) {
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"elements", elements}, kScheme.element, elements.count, kName));
  if (elements.count % kBlock != 0) {
    return InvalidArgument("elements: ggml has only whole blocks, and the count ", elements.count,
                           " is not a multiple of ", kBlock);
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"scales", scales}, kScheme.scale, elements.count / kBlock, kName));
  const ArrayView bytes(PrimitiveType::kU8, blocks, scales.count * kGgmlMxFp4BlockBytes);
  NUMCAST_RETURN_IF_ERROR(CheckView("blocks", bytes));
  NUMCAST_RETURN_IF_ERROR(CheckApart({"elements", elements}, {{"scales", scales}}));
  return CheckApart({"blocks", bytes}, {{"elements", elements}, {"scales", scales}});
}

}  // namespace

absl::Status ToGgmlMxFp4(ArrayView elements, ArrayView scales, absl::Span<std::byte> blocks) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(elements, scales, blocks));
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(elements, kUnpacked));
  reader.ForEach([&](const std::byte* codes, std::size_t first, std::size_t count) {
    for (std::size_t i = first / kBlock; i < (first + count) / kBlock; ++i, codes += kBlock) {
      std::byte pairs[kHalf];
      for (std::size_t j = 0; j < kHalf; ++j) {
        pairs[j] = (codes[j] & kLowNibble) | codes[j + kHalf] << 4;
      }
      std::byte* block = blocks.data() + i * kGgmlMxFp4BlockBytes;
      block[0] = scales.bytes[i];
      std::memcpy(block + 1, pairs, kHalf);
    }
  });
  return absl::OkStatus();
}

absl::Status FromGgmlMxFp4(absl::Span<const std::byte> blocks, MutableArrayView elements,
                           MutableArrayView scales) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(elements, scales, blocks));
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(writer.Open(kUnpacked, elements));
  writer.Fill([&](std::byte* codes, std::size_t first, std::size_t count) {
    for (std::size_t i = first / kBlock; i < (first + count) / kBlock; ++i, codes += kBlock) {
      const std::byte* block = blocks.data() + i * kGgmlMxFp4BlockBytes;
      scales.bytes[i] = block[0];
      std::byte pairs[kHalf];
      std::memcpy(pairs, block + 1, kHalf);
      for (std::size_t j = 0; j < kHalf; ++j) {
        codes[j] = pairs[j] & kLowNibble;
        codes[j + kHalf] = pairs[j] >> 4;
      }
    }
  });
  return absl::OkStatus();
}

}  // namespace numcast
