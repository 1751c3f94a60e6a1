#include "checkpoint/convert/part_reader.h"

#include <algorithm>
#include <utility>

#include "checkpoint/io/errors.h"
#include "numcast/tensor.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

constexpr Encoding kWord = {Type::kU32, ByteOrder::kLittle};

// Copies a matrix whose neighbours lie so many items apart.
absl::StatusOr<ArrayView> Gather(ArrayView from, std::size_t rows, std::size_t columns,
                                 std::size_t row_step, std::size_t column_step, Buffer& buffer) {
  const auto size = [](std::size_t number) { return static_cast<std::int64_t>(number); };
  const MutableArrayView to = buffer.View(from.encoding, rows * columns);
  NUMCAST_RETURN_IF_ERROR(
      Cast(TensorView(from, {size(rows), size(columns)}, {size(row_step), size(column_step)}),
           MutableTensorView(to, {size(rows), size(columns)})));
  return ArrayView(to);
}

// Gives each of the four lowest nibbles a byte: 0xdcba becomes 0x0d0c0b0a.
constexpr std::uint32_t SpreadNibbles(std::uint32_t word) {
  const std::uint32_t pairs = (word & 0xff) | (word & 0xff00) << 8;
  return (pairs | pairs << 4) & 0x0f0f0f0f;
}

// Three bytes hold eight codes. No type has 3 bits, so Cast cannot do this.
void UnpackThreeBits(absl::Span<const std::byte> packed, std::uint32_t addend, std::byte* codes) {
  for (const std::byte* next = packed.begin(); next != packed.end(); next += 3) {
    const std::uint32_t group = std::to_integer<std::uint32_t>(next[0]) |
                                std::to_integer<std::uint32_t>(next[1]) << 8 |
                                std::to_integer<std::uint32_t>(next[2]) << 16;
    for (int i = 0; i < 8; ++i) *codes++ = static_cast<std::byte>(((group >> 3 * i) + addend) & 7);
  }
}

}  // namespace

MutableArrayView Buffer::View(Encoding encoding, std::size_t count) {
  const auto size = static_cast<std::size_t>(DataSize(encoding, count));
  if (bytes_.size() < size) bytes_ = std::vector<std::byte>(size);
  return {encoding, {bytes_.data(), size}, count};
}

absl::StatusOr<ArrayView> ReadRuns(InputFile& input, const Runs& runs, Encoding encoding,
                                   Buffer& buffer) {
  const MutableArrayView view =
      buffer.View(encoding, runs.size() * 8 / static_cast<std::size_t>(StorageBits(encoding)));
  const std::size_t length = runs.is_contiguous() ? runs.size() : runs.length;
  for (std::size_t i = 0; i * length < runs.size(); ++i) {
    NUMCAST_RETURN_IF_ERROR(
        input.Read(runs.offset + i * runs.stride, view.bytes.subspan(i * length, length)));
  }
  return ArrayView(view);
}

absl::StatusOr<ArrayView> PartReader::ReadItems(const StoredMatrices& part, Encoding encoding,
                                                const Region& region) {
  const std::size_t rows = region.end_row - region.row, columns = region.end_column - region.column;
  const auto [width, height] = part.stack;
  const auto size = static_cast<std::size_t>(DataSize(encoding, 1));
  if (!part.is_transposed) {
    const std::uint64_t first = region.row * width + region.column;
    return ReadRuns(part.input, {part.offset + first * size, width * size, rows, columns * size},
                    encoding, stored_);
  }
  const std::uint64_t first =
      (region.row / height * width + region.column) * height + region.row % height;
  NUMCAST_ASSIGN_OR_RETURN(
      const ArrayView stored,
      ReadRuns(part.input, {part.offset + first * size, height * size, columns, rows * size},
               encoding, stored_));
  return Gather(stored, rows, columns, 1, rows, items_);
}

absl::StatusOr<ArrayView> PartReader::Unpack(ArrayView packed, const Words& words) {
  const std::size_t count = packed.count * 32 / static_cast<std::size_t>(words.bits);
  if (words.bits == 3) {
    const MutableArrayView codes = codes_.View(Type::kU8, count);
    UnpackThreeBits(packed.bytes, words.lacks_one ? 1 : 0, codes.bytes.data());
    return ArrayView(codes);
  }
  if (words.is_interleaved || words.lacks_one) {
    words_.resize(packed.count);
    NUMCAST_RETURN_IF_ERROR(Cast(packed, words_));
    if (words.is_interleaved) {
      for (std::uint32_t& word : words_)
        word = SpreadNibbles(word) | SpreadNibbles(word >> 16) << 4;
    }
    if (words.lacks_one) {
      // GPTQModel subtracts from whole words, so a code of 0 has borrowed from the next.
      const std::uint32_t ones = UINT32_MAX / ((1U << words.bits) - 1);
      for (std::uint32_t& word : words_) word += ones;
    }
    const MutableArrayView mended = mended_.View(kWord, packed.count);
    NUMCAST_RETURN_IF_ERROR(Cast(words_, mended));
    packed = mended;
  }
  if (words.bits == 8) return ArrayView(Type::kU8, packed.bytes, count);
  const MutableArrayView codes = codes_.View(Type::kU8, count);
  NUMCAST_RETURN_IF_ERROR(
      Cast(ArrayView(words.bits == 2 ? Type::kU2 : Type::kU4, packed.bytes, count), codes));
  return ArrayView(codes);
}

absl::StatusOr<ArrayView> PartReader::ReadCodes(const StoredMatrices& part, const Words& words,
                                                const Region& region) {
  // Take the matrix so that its words run along its rows, which are called lines here.
  Region lines = region;
  Stack stack = part.stack;
  if (words.runs_down) {
    lines = {region.column, region.end_column, region.row, region.end_row};
    std::swap(stack.row_length, stack.height);
  }
  // Any 32 codes fill whole words.
  const std::size_t skipped = lines.column % 32;
  const auto word_at = [&](std::uint64_t code) {
    return static_cast<std::size_t>(WordCount(std::min(code, stack.row_length), words.bits));
  };
  const Region in_words = {lines.row, lines.end_row, word_at(lines.column - skipped),
                           word_at(DivideUp(lines.end_column, 32) * 32)};
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView packed,
                           ReadItems({part.input,
                                      part.offset,
                                      {word_at(stack.row_length), stack.height},
                                      part.is_transposed != words.runs_down},
                                     kWord, in_words));
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView codes, Unpack(packed, words));

  const std::size_t rows = region.end_row - region.row, columns = region.end_column - region.column;
  const std::size_t line = codes.count / (lines.end_row - lines.row);
  if (!words.runs_down && line == columns) return codes;
  const ArrayView rest(Type::kU8, codes.bytes.subspan(skipped), codes.count - skipped);
  return Gather(rest, rows, columns, words.runs_down ? 1 : line, words.runs_down ? line : 1,
                cropped_);
}

ArrayView PackDown(ArrayView codes, std::size_t columns, int bits, Buffer& buffer) {
  const std::size_t rows = codes.count / columns, width = static_cast<std::size_t>(bits);
  const MutableArrayView words =
      buffer.View(kWord, static_cast<std::size_t>(WordCount(rows, bits)) * columns);
  std::fill(words.bytes.begin(), words.bytes.end(), std::byte{0});
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t bit = row * width;
    for (std::size_t column = 0; column < columns; ++column)
      words.bytes[4 * (bit / 32 * columns + column) + bit % 32 / 8] |=
          codes.bytes[row * columns + column] << bit % 8;
  }
  return words;
}

}  // namespace numcast::checkpoint
