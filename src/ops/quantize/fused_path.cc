// Runs the kernels that encode a window of tiles, with scales that are given or found on the way.
#include <algorithm>
#include <cstring>

#include "absl/base/attributes.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// A window is read twice, and stays in the first-level cache in between.
constexpr std::size_t kWindowValues = 2048;
// The buffer for values that the kernels cannot read where they lie.
constexpr std::size_t kCastBytes = 8192;

// A few hundred values at a time, so that the buffers stay in the first-level cache.
ABSL_ATTRIBUTE_NOINLINE bool EncodeInSteps(const Encoder& encoder, const Stretch& stretch,
                                           const Factors& factors, std::uint64_t index,
                                           std::size_t ahead) {
  constexpr std::size_t kStepValues = 512;
  alignas(kLineBytes) std::byte quotients[kStepValues * kLaneBytes];
  alignas(kLineBytes) std::byte codes[kStepValues];
  alignas(kLineBytes) std::uint16_t room[kStepValues + 2 * kBatchValues];
  const RoundKind kind = encoder.round_kind();
  for (std::size_t first = 0; first < stretch.count; first += kStepValues) {
    Stretch step = {stretch.in + first * kBytesOfLanes[encoder.lanes], quotients,
                    std::min(kStepValues, stretch.count - first),
                    stretch.first_tile + (first >> stretch.tile_shift), stretch.tile_shift};
    encoder.divide(step, factors, encoder.element, kind, ahead);
    const std::uint16_t* random =
        kind != kRandom
            ? nullptr
            : FillRandom(encoder.isa,
                         {encoder.random.seed, encoder.random.first_index + index + first},
                         step.count, room);
    std::byte* const out = stretch.out + first * encoder.element_bits / 8;
    step.out = encoder.pack != nullptr ? codes : out;
    if (!encoder.round(quotients, step, factors, encoder.element, random)) return false;
    if (encoder.pack != nullptr) RunRoute(*encoder.pack, codes, out, step.count, {}, 0);
  }
  return true;
}

// `index` is that of the window's first element in the matrix.
NUMCAST_ALWAYS_INLINE bool EncodeWindow(const Encoder& encoder, const Window& window,
                                        std::size_t span, const Factors& factors,
                                        const std::byte* in, std::byte* out, std::uint64_t index,
                                        std::size_t ahead) {
  const StretchShape shape = {encoder.encode_kernels->batch, 8 * kBytesOfLanes[encoder.lanes],
                              encoder.element_bits, encoder.elements.packing};
  const EncodeKernel encode = factors.has_short_quotients && span >= kLeastShortSpan
                                  ? encoder.encode_short_quotients
                                  : encoder.encode;
  return RunWindow(shape, window, span, in, out, [&](const Stretch& stretch) {
    return encode != nullptr
               ? encode(stretch, factors, encoder.element, ahead)
               : EncodeInSteps(encoder, stretch, factors, index + stretch.position, ahead);
  });
}

// How far to prefetch in so many values. Few are in the cache already, or over too soon.
std::size_t AheadFor(std::size_t count) {
  return count > kPartValues ? tuning.prefetch_distance : 0;
}

std::byte* ElementsAt(const Encoder& encoder, const Matrix& matrix, std::size_t row,
                      std::size_t column) {
  return matrix.elements + BytesBefore(matrix.ElementIndex(row, column), encoder.element_bits);
}

bool SearchWindow(const Encoder& encoder, const std::byte* values, std::size_t count,
                  std::size_t span, WindowCodes& codes, Factors& factors) {
  return encoder.SearchesInLanes(span, count) &&
         encoder.search_kernels().short_tiles(values, nullptr, encoder.lanes, count, span,
                                              encoder.search(), 0, codes, factors);
}

// These two go along a row toward `end`, from the values at `in`, and return the first column that
// they cannot take.
ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeMxChunks(const Encoder& encoder, const Matrix& matrix,
                                                     const std::byte* in, std::size_t row,
                                                     std::size_t column, std::size_t end) {
  constexpr std::size_t kBlocks = kMxChunkValues / kMxBlockValues;
  const std::size_t value_bytes = kBytesOfLanes[encoder.lanes];
  const bool repacks = !encoder.repack_mx->copies;
  const bool reorders = matrix.scale_order != ScaleOrder::kRowMajor;
  MxChunk chunk;
  std::byte packed[kMxChunkValues], codes[kBlocks];
  for (; end - column >= kMxChunkValues;
       column += kMxChunkValues, in += kMxChunkValues * value_bytes) {
    const std::size_t block = column / kMxBlockValues;
    std::byte* scales = reorders ? codes : matrix.scales + matrix.ScaleIndex(row, block);
    if (!encoder.scan_mx(in, encoder.scale, encoder.element, scales, chunk)) break;
    for (std::size_t i = 0; reorders && i < kBlocks; ++i) {
      matrix.scales[matrix.ScaleIndex(row, block + i)] = codes[i];
    }
    std::byte* out = ElementsAt(encoder, matrix, row, column);
    encoder.encode_mx(encoder.lanes == kBF16Values ? in : chunk.codes, chunk.origins,
                      encoder.element, repacks ? packed : out,
                      reinterpret_cast<std::uintptr_t>(in) + kMxChunkValues * value_bytes);
    if (repacks) RunRoute(*encoder.repack_mx, packed, out, kMxChunkValues);
  }
  return column;
}

ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeWindows(const Encoder& encoder, const Matrix& matrix,
                                                    const std::byte* in, std::size_t row,
                                                    std::size_t column, std::size_t end) {
  const std::size_t span = matrix.tile_columns, value_bytes = kBytesOfLanes[encoder.lanes];
  const std::size_t most = std::max(span, kWindowValues);
  Extents extents;
  WindowCodes codes;
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, most);
    encoder.scan(in, window.count, span, extents);
    // While one window is encoded, the next is fetched.
    const std::size_t ahead = matrix.count() > kPartValues && window.count <= kPartValues
                                  ? window.count * value_bytes
                                  : 0;
    if (!encoder.choose(extents, window.tiles, encoder.scale, encoder.element, codes, factors) ||
        (encoder.searches() && !SearchWindow(encoder, in, window.count, span, codes, factors)) ||
        !EncodeWindow(encoder, window, span, factors, in, ElementsAt(encoder, matrix, row, column),
                      row * matrix.columns + column, ahead)) {
      break;
    }
    StoreWindow(encoder, matrix, row, window.first_tile, window.tiles, codes);
    column += window.count;
    in += window.count * value_bytes;
  }
  return column;
}

std::size_t QuantizeLanes(const Encoder& encoder, const Matrix& matrix, const std::byte* in,
                          std::size_t row, std::size_t first, std::size_t end) {
  // Short rows that follow each other make tiles of another length than the scheme's.
  const bool has_mx = encoder.scan_mx != nullptr && matrix.tile_columns == kMxBlockValues;
  std::size_t column = first;
  const auto here = [&] { return in + (column - first) * kBytesOfLanes[encoder.lanes]; };
  while (column < end) {
    std::size_t stop = end;
    if (has_mx && end - column >= kMxChunkValues) {
      column = QuantizeMxChunks(encoder, matrix, here(), row, column, end);
      stop = std::min(end, column + kMxChunkValues);
    }
    if (column != stop) column = QuantizeWindows(encoder, matrix, here(), row, column, stop);
    if (column != stop) break;
  }
  return column;
}

ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeAfterCast(const Encoder& encoder, const Matrix& matrix,
                                                      std::size_t row, std::size_t column,
                                                      std::size_t end) {
  BasicChunkReader<kCastBytes> reader;
  const std::size_t count = matrix.ValueIndex(matrix.rows - 1, matrix.columns);
  if (!reader.Open(ViewOf(encoder.values, matrix.values, count), encoder.value_lanes).ok())
    return column;
  const std::size_t most = reader.capacity() - reader.capacity() % matrix.tile_columns;
  while (column < end) {
    const std::size_t length = std::min(most, end - column), stop = column + length;
    column =
        QuantizeLanes(encoder, matrix, reader.Read(matrix.ValueIndex(row, column), length, length),
                      row, column, stop);
    if (column != stop) break;
  }
  return column;
}

// Turns the scales and zero points that a matrix has into the kernels' factors.
class GivenScales {
 public:
  GivenScales(const Encoder& encoder, const Matrix& matrix) : encoder_(encoder), matrix_(matrix) {}

  bool Open() {
    const Type zero_point_lanes = encoder_.element.has_offsets ? Type::kF32 : Type::kS32;
    return scales_.OpenScales(encoder_, matrix_, Type::kF32).ok() &&
           (!encoder_.has_zero_points() ||
            zero_points_.OpenZeroPoints(encoder_, matrix_, zero_point_lanes).ok());
  }

  // False unless the kernels take all these tiles.
  bool Prepare(std::size_t scale_row, std::size_t first_tile, std::size_t tiles, Factors& factors) {
    const auto read = [&](TileReader& reader) { return reader.Read(scale_row, first_tile, tiles); };
    return encoder_.scale_kernels->prepare(
        read(scales_), encoder_.has_zero_points() ? read(zero_points_) : nullptr, tiles,
        encoder_.element, factors);
  }

 private:
  TileReader scales_, zero_points_;
  const Encoder& encoder_;
  const Matrix& matrix_;
};

}  // namespace

bool HasOnePass(const Encoder& encoder, std::size_t span) {
  return encoder.has_one_pass && (!encoder.searches() || encoder.SearchesInLanes(span, span)) &&
         (encoder.reads_in_place() || span <= kCastBytes / kBytesOfLanes[encoder.lanes]);
}

std::size_t QuantizeFused(const Encoder& encoder, const Matrix& matrix, std::size_t row,
                          std::size_t column, std::size_t end) {
  if (!encoder.reads_in_place()) return QuantizeAfterCast(encoder, matrix, row, column, end);
  const std::byte* in =
      matrix.values + matrix.ValueIndex(row, column) * kBytesOfLanes[encoder.lanes];
  return QuantizeLanes(encoder, matrix, in, row, column, end);
}

ABSL_ATTRIBUTE_NOINLINE std::size_t EncodeFused(const Encoder& encoder, const Matrix& matrix,
                                                std::size_t row, std::size_t column,
                                                std::size_t end) {
  ValueReader values;
  GivenScales given(encoder, matrix);
  if (!values.Open(encoder, matrix, encoder.value_lanes).ok() || !given.Open()) return column;
  const std::size_t span = matrix.tile_columns, scale_row = matrix.ScaleRow(row);
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, std::min(values.capacity(), kPartValues));
    if (!given.Prepare(scale_row, window.first_tile, window.tiles, factors) ||
        !EncodeWindow(encoder, window, span, factors,
                      values.Read(row, column, window.count, window.count),
                      ElementsAt(encoder, matrix, row, column), row * matrix.columns + column,
                      tuning.prefetch_distance)) {
      break;
    }
    column += window.count;
  }
  return column;
}

ABSL_ATTRIBUTE_NOINLINE bool EncodeColumns(const Encoder& encoder, const Matrix& matrix,
                                           const Region& block) {
  GivenScales given(encoder, matrix);
  if (!given.Open()) return false;
  const std::size_t batch = encoder.encode_kernels->batch, scale_row = matrix.ScaleRow(block.row);
  const std::size_t value_bytes = kBytesOfLanes[encoder.lanes];
  Factors factors;
  for (std::size_t column = block.column, count = 0; column < block.end_column; column += count) {
    // The last batch may overlap the one before it.
    column = std::min(column, block.end_column - batch);
    count = std::min(kWindowTiles, (block.end_column - column) & (0 - batch));
    if (!given.Prepare(scale_row, column, count, factors)) return false;
    for (std::size_t row = block.row; row < block.end_row; ++row) {
      const Stretch stretch = {matrix.values + matrix.ValueIndex(row, column) * value_bytes,
                               ElementsAt(encoder, matrix, row, column), count, 0, 0};
      if (!encoder.encode_columns(stretch, factors, encoder.element, 2 * count * value_bytes))
        return false;
    }
  }
  return true;
}

bool QuantizeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point) {
  if (!encoder.has_one_pass || encoder.searches() || !encoder.reads_in_place()) return false;
  Extents extents;
  WindowCodes codes;
  Factors factors;
  encoder.scan(values, count, count, extents);
  if (!encoder.choose(extents, 1, encoder.scale, encoder.element, codes, factors)) return false;
  std::memcpy(scale, codes.scales, sizeof(float));
  if (encoder.has_zero_points()) *zero_point = static_cast<std::byte>(codes.zero_points[0]);
  return EncodeWindow(encoder, Window(count), count, factors, values, elements, 0, AheadFor(count));
}

bool EncodeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements) {
  if (!encoder.encodes_tiles() || !encoder.reads_in_place()) return false;
  Factors factors;
  return encoder.scale_kernels->prepare_one(scale, ByteZeroPoint(encoder, zero_point),
                                            encoder.element, factors) &&
         EncodeWindow(encoder, Window(count), count, factors, values, elements, 0, AheadFor(count));
}

}  // namespace numcast::internal
