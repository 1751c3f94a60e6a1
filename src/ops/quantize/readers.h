// Read the arrays of a Matrix in the lanes of a kernel. Open fails only if there is no memory for a
// route.
#ifndef NUMCAST_OPS_QUANTIZE_READERS_H_
#define NUMCAST_OPS_QUANTIZE_READERS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "engine/chunks.h"
#include "engine/format_codec.h"
#include "ops/quantize/paths.h"

namespace numcast::internal {

// Half a chunk, since a call has more arrays in flight than a cast does.
inline constexpr std::size_t kHalfChunkBytes = kChunkBytes / 2;
using HalfChunkReader = BasicChunkReader<kHalfChunkBytes>;

// For an array whose size has been checked.
inline MutableArrayView ViewOf(Encoding encoding, std::byte* data, std::size_t count) {
  return {encoding, {data, ByteSize(encoding, count).value_or(0)}, count};
}

inline ArrayView ElementsOf(const Formats& formats, const Matrix& matrix) {
  return ViewOf(formats.elements, matrix.elements,
                matrix.ElementIndex(matrix.rows - 1, matrix.columns));
}

// Reads stored elements as f32 or f64, as a BasicChunkReader of this size does.
template <std::size_t kBytes>
class ElementReader {
 public:
  absl::Status Open(const Decoder& decoder, const Matrix& matrix, PrimitiveType lanes) {
    if (const ElementCodecs* codecs = decoder.element_codecs.get()) {
      codec_ = &codecs->In(lanes);
      table_ = &codecs->table;
    }
    return reader_.Open(ElementsOf(decoder, matrix), codec_ ? codec_->codes() : lanes);
  }

  const std::byte* Read(std::size_t first, std::size_t count, std::size_t padded) {
    return codec_ ? ReadIntoBuffer(first, count, padded) : reader_.Read(first, count, padded);
  }

  std::byte* ReadIntoBuffer(std::size_t first, std::size_t count, std::size_t padded) {
    return codec_ ? Decode(first, count, RoundUp(padded, kBatchValues))
                  : reader_.ReadIntoBuffer(first, count, padded);
  }

 private:
  // Not inline, so that other elements need no stack for the codes.
  ABSL_ATTRIBUTE_NOINLINE std::byte* Decode(std::size_t first, std::size_t count,
                                            std::size_t padded) {
    alignas(kLineBytes) std::byte codes[kBytes / 2];
    std::byte* buffer = reader_.ReadIntoBuffer(first, count, padded);
    std::memcpy(codes, buffer, BytesBefore(padded, reader_.to_bits()));
    codec_->Decode(codes, buffer, padded, *table_);
    return buffer;
  }

  BasicChunkReader<kBytes> reader_;
  const FormatCodec* codec_ = nullptr;
  const std::optional<DecodeTable>* table_ = nullptr;
};

// Opens the writer of a run's values, which go to `out`.
inline absl::Status OpenValues(const Decoder& decoder, const Matrix& matrix, const Run& run,
                               std::byte* out, Encoding lanes, ChunkWriter& writer) {
  const std::uint64_t first = decoder.random.first_index + run.row * matrix.columns + run.column;
  return writer.Open(lanes, ViewOf(decoder.values, out, run.count), decoder.value_rounding,
                     decoder.value_overflow, {decoder.random.seed, first});
}

// Copies `count` items of `size` bytes, which lie so many items apart on each side.
void CopyStrided(std::size_t size, std::size_t count, const std::byte* in, std::size_t in_step,
                 std::byte* out, std::size_t out_step);

class ValueReader {
 public:
  absl::Status Open(const Formats& formats, const Matrix& matrix, Encoding lanes);

  // The most values of one call, if it asks for no padding.
  std::size_t capacity() const {
    if (matrix_->is_transposed()) return kStripColumns;
    return reader_.copies() ? SIZE_MAX : reader_.capacity();
  }

  // As ChunkReader::Read. It goes past the row's end only if the values are dense.
  const std::byte* Read(std::size_t row, std::size_t column, std::size_t count, std::size_t padded);
  // A part of a column of transposed values, whose rows follow each other in memory.
  const std::byte* ReadDown(std::size_t row, std::size_t column, std::size_t count);

 private:
  HalfChunkReader reader_;
  alignas(kLineBytes) std::byte gathered_[kStripColumns * kWidestValue];
  const Matrix* matrix_ = nullptr;
};

// For scales or for zero points.
class TileReader {
 public:
  absl::Status OpenScales(const Formats& formats, const Matrix& matrix, Encoding lanes);
  absl::Status OpenZeroPoints(const Formats& formats, const Matrix& matrix, Encoding lanes);

  // Those of up to kWindowTiles tiles in one row of tiles. Whole batches can be read.
  const std::byte* Read(std::size_t scale_row, std::size_t scale_column, std::size_t tiles);

  // The item of each value of the run, and more up to a whole batch: where they lie, or in `out`,
  // which has room for a batch more than that.
  const std::byte* Spread(const Run& run, std::byte* out);

 private:
  absl::Status Open(const Formats& formats, const Matrix& matrix, Encoding encoding,
                    std::byte* data, std::size_t stride, Encoding lanes, Overflow overflow);
  const std::byte* GatherWide(std::size_t first, std::size_t tiles);

  BasicChunkReader<(kWindowTiles + kBatchValues) * sizeof(double)> reader_;
  std::byte gathered_[kWindowTiles];
  const Matrix* matrix_ = nullptr;
  DecodeKernels::Repeat repeat_ = nullptr;
  bool gathers_ = false;
  std::size_t stride_ = 0, count_ = 0, lane_bytes_ = 0;
  // The items that the last cast gave, which short rows share.
  const std::byte* kept_ = nullptr;
  std::size_t kept_first_ = 0, kept_end_ = 0;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_READERS_H_
