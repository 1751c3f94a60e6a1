#include "checkpoint/convert/chunk_reader.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/convert/ungroup.h"
#include "checkpoint/io/errors.h"
#include "numcast/arithmetic.h"
#include "numcast/tensor.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

template <typename T>
T Load(const ArrayView& view, std::size_t index) {
  T value;
  std::copy_n(&view.bytes[index * sizeof value], sizeof value,
              reinterpret_cast<std::byte*>(&value));
  return value;
}

// A tensor's scales or zero points.
StoredMatrices TileMatrices(Inputs& inputs, const Storage& storage, Role role, const Stack& stack) {
  const Geometry matrix = storage.coding->GeometryOf(stack.height, stack.row_length);
  const Place place = storage.At(role);
  return {inputs[place.file],
          place.offset,
          {matrix.scale_columns, matrix.scale_rows},
          storage.coding->has_transposed_parts};
}

}  // namespace

Scheme ChunkScheme(const Coding& coding) {
  Scheme scheme = coding.scheme;
  scheme.tile.crosses_rows = false;
  scheme.layout.packing = Packing::kDefault;
  scheme.layout.scale_order = ScaleOrder::kRowMajor;
  return scheme;
}

absl::Status Repad(ArrayView from, MutableArrayView to, std::size_t rows, Buffer& unpacked_from,
                   Buffer& unpacked_to) {
  const Encoding unpacked = {from.encoding.type, from.encoding.order, Packing::kOnePerByte};
  const MutableArrayView source = unpacked_from.View(unpacked, from.count),
                         result = unpacked_to.View(unpacked, to.count);
  NUMCAST_RETURN_IF_ERROR(Cast(from, source));
  const std::size_t from_length = source.bytes.size() / rows,
                    to_length = result.bytes.size() / rows;
  std::fill(result.bytes.begin(), result.bytes.end(), std::byte{0});
  for (std::size_t row = 0; row < rows; ++row) {
    std::copy_n(&source.bytes[row * from_length], std::min(from_length, to_length),
                &result.bytes[row * to_length]);
  }
  return Cast(result, to);
}

bool ChunkReader::IsDirect(const Storage& storage) {
  return storage.coding && !storage.is_transposed && storage.factors == Storage::kNoFactor &&
         !storage.coding->inverts_tensor_scale && !storage.Has(kGroupIndices);
}

// Reads the patches of 128 rows and 4 columns of scales that the chunk touches.
absl::StatusOr<ArrayView> ChunkReader::ReadScalesIn128x4(const Storage& storage, const Stack& stack,
                                                         const Chunk& chunk) {
  constexpr std::size_t kRows = 128, kColumns = 4;
  const Coding& coding = *storage.coding;
  const Geometry whole = coding.GeometryOf(stack.height, stack.row_length);
  const Region tiles = TilesOf(coding, stack, chunk);
  const std::size_t top = tiles.row / kRows * kRows, left = tiles.column / kColumns * kColumns;
  const std::size_t width = tiles.end_column - left;
  const Runs runs = {storage.At(kScales).offset + whole.ScaleIndex(top, left),
                     whole.ScaleIndex(kRows, 0),
                     static_cast<std::size_t>(DivideUp(tiles.end_row - top, kRows)),
                     ScaleIndex128x4(kRows, 0, width)};
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView patches,
                           Read(extra_, Type::kU8, storage.At(kScales).file, runs));
  const MutableArrayView scales =
      scales_.View(coding.scales(), chunk.rows * (tiles.end_column - tiles.column));
  std::byte* next = scales.bytes.data();
  for (std::size_t row = tiles.row; row < tiles.end_row; ++row) {
    for (std::size_t column = tiles.column; column < tiles.end_column; ++column)
      *next++ = patches.bytes[ScaleIndex128x4(row - top, column - left, width)];
  }
  return ArrayView(scales);
}

absl::StatusOr<ArrayView> ChunkReader::ReadScales(const Storage& storage, const Stack& stack,
                                                  const Chunk& chunk) {
  const Coding& coding = *storage.coding;
  if (coding.scheme.layout.scale_order == ScaleOrder::k128x4)
    return ReadScalesIn128x4(storage, stack, chunk);
  const Encoding stored = coding.has_nested_scales() ? Type::kU8 : coding.scales();
  if (coding.has_transposed_parts || storage.Has(kGroupIndices)) {
    return scale_reader_.ReadItems(TileMatrices(inputs_, storage, kScales, stack), stored,
                                   TilesOf(coding, stack, chunk));
  }
  const Runs runs = TileRuns(storage, kScales, stored, stack, chunk);
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView scales,
                           Read(scales_, stored, storage.At(kScales).file, runs));
  if (!coding.has_nested_scales()) return scales;

  const auto run_of = [&](std::size_t i) {
    return (runs.offset - storage.At(kScales).offset + i / runs.length * runs.stride +
            i % runs.length) /
           Coding::kNestedRun;
  };
  const std::uint64_t first = run_of(0);
  const auto count = static_cast<std::size_t>(run_of(scales.count - 1) - first + 1);
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView outer,
                           Read(extra_, coding.scales(), storage.At(kOuterScales).file,
                                {storage.At(kOuterScales).offset + 4 * first, 0, 1, 4 * count}));
  const MutableArrayView factors = padded_.View(Type::kF32, count),
                         result = unnested_.View(Type::kF32, scales.count);
  NUMCAST_RETURN_IF_ERROR(Cast(outer, factors));
  for (std::size_t i = 0; i < scales.count; ++i) {
    // Rounded twice, since that is what defines bitsandbytes' scale.
    const float product =
        Multiply(coding.scale_map[Load<std::uint8_t>(scales, i)],
                 Load<float>(factors, static_cast<std::size_t>(run_of(i) - first)));
    const float scale = Add(product, coding.scale_bias);
    std::copy_n(reinterpret_cast<const std::byte*>(&scale), sizeof scale,
                &result.bytes[i * sizeof scale]);
  }
  return ArrayView(result);
}

absl::StatusOr<ArrayView> ChunkReader::ReadElements(const Storage& storage, const Stack& stack,
                                                    const Chunk& chunk) {
  const Coding& coding = *storage.coding;
  const Place place = storage.At(kElements);
  if (!coding.has_transposed_parts)
    return Read(elements_, storage.encoding, place.file, ElementRuns(storage, stack, chunk));
  const auto row = static_cast<std::size_t>(chunk.row),
             column = static_cast<std::size_t>(chunk.column);
  if (coding.element_words.bits != 0) {
    return element_reader_.ReadCodes({inputs_[place.file], place.offset, stack, true},
                                     coding.element_words,
                                     {row, row + chunk.rows, column, column + chunk.columns});
  }
  const auto bytes = [&](std::uint64_t values) {
    return static_cast<std::size_t>(RowBytes(storage, values));
  };
  NUMCAST_ASSIGN_OR_RETURN(
      const ArrayView packed,
      element_reader_.ReadItems(
          {inputs_[place.file], place.offset, {bytes(stack.row_length), stack.height}, true},
          Type::kU8, {row, row + chunk.rows, bytes(column), bytes(column + chunk.columns)}));
  return ArrayView(storage.encoding, packed.bytes, chunk.count());
}

absl::StatusOr<ArrayView> ChunkReader::ReadZeroPoints(const Storage& storage, const Stack& stack,
                                                      const Chunk& chunk) {
  const Coding& coding = *storage.coding;
  const StoredMatrices part = TileMatrices(inputs_, storage, kZeroPoints, stack);
  const Region tiles = TilesOf(coding, stack, chunk);
  return coding.zero_point_words.bits != 0
             ? zero_point_reader_.ReadCodes(part, coding.zero_point_words, tiles)
             : zero_point_reader_.ReadItems(part, coding.zero_points(), tiles);
}

absl::StatusOr<QuantizedMatrix> ChunkReader::ReadQuantized(const Storage& storage, Stack stack,
                                                           Chunk chunk, float tensor_scale) {
  const Coding& coding = *storage.coding;
  if (coding.scheme.tile.crosses_rows) {
    // The chunk is contiguous, and so a part of one long row.
    chunk = {0, chunk.row * stack.row_length + chunk.column, 1, chunk.count()};
    stack = {chunk.column + chunk.columns, 1};
  }
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView elements, ReadElements(storage, stack, chunk));
  QuantizedMatrix matrix = {ChunkScheme(coding), {elements}, {chunk.rows, chunk.columns}};
  if (!HasScales(coding.scheme)) return matrix;
  QuantizedView& parts = matrix.parts;
  if (elements.count != chunk.count()) {
    const MutableArrayView repadded = repadded_.View(storage.encoding, chunk.count());
    NUMCAST_RETURN_IF_ERROR(Repad(elements, repadded, chunk.rows, padded_, tight_));
    parts.elements = repadded;
  }
  if (coding.element_words.bits != 0) matrix.scheme.element = Type::kU8;  // They are unpacked.
  // With group indices, any of a row's groups may be needed.
  const Chunk scaled =
      storage.Has(kGroupIndices)
          ? Chunk{chunk.row, 0, chunk.rows, static_cast<std::size_t>(stack.row_length)}
          : chunk;
  NUMCAST_ASSIGN_OR_RETURN(parts.scales, ReadScales(storage, stack, scaled));
  if (storage.Has(kZeroPoints)) {
    NUMCAST_ASSIGN_OR_RETURN(parts.zero_points, ReadZeroPoints(storage, stack, scaled));
  }
  if (coding.scheme.has_tensor_scale)
    parts.tensor_scale = coding.inverts_tensor_scale ? 1 : tensor_scale;
  return matrix;
}

absl::StatusOr<ArrayView> ChunkReader::ReadAsStored(const Job& job, const Stack& stack,
                                                    const Chunk& chunk, float tensor_scale,
                                                    Rounding rounding) {
  const Storage& from = job.from;
  if (!from.coding) {
    NUMCAST_ASSIGN_OR_RETURN(
        const ArrayView values,
        Read(values_, from.encoding, from.At(kElements).file, ElementRuns(from, stack, chunk)));
    return ArrayView(values.encoding, values.bytes, chunk.count());
  }
  NUMCAST_ASSIGN_OR_RETURN(const QuantizedMatrix matrix,
                           ReadQuantized(from, stack, chunk, tensor_scale));
  if (from.Has(kGroupIndices)) return ApplyGroupIndices(job, chunk, matrix);
  NUMCAST_ASSIGN_OR_RETURN(Type type, ExactValueType(matrix));
  const bool divides = from.coding->inverts_tensor_scale;
  const Type target = PartType(job.to.encoding.type);
  if (divides && (job.to.coding || BitWidth(target) > 16)) type = Type::kF64;
  const MutableArrayView values = values_.View(type, chunk.count());
  NUMCAST_RETURN_IF_ERROR(Dequantize(matrix.scheme, matrix.parts, matrix.shape, values));
  if (divides) {
    const MutableArrayView divisor = extra_.View(type, 1);
    NUMCAST_RETURN_IF_ERROR(Cast(absl::MakeConstSpan(&tensor_scale, 1), divisor));
    const bool is_final = target == type && rounding != Rounding::kStochastic;
    NUMCAST_RETURN_IF_ERROR(
        Divide(values, divisor, values, is_final ? rounding : Rounding::kToOdd));
  }
  return ArrayView(values);
}

absl::StatusOr<ArrayView> ChunkReader::ApplyGroupIndices(const Job& job, const Chunk& chunk,
                                                         const QuantizedMatrix& matrix) {
  const Place place = job.from.At(kGroupIndices);
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView stored,
                           Read(extra_, {Type::kU32, ByteOrder::kLittle}, place.file,
                                {place.offset + 4 * chunk.column, 0, 1, 4 * chunk.columns}));
  std::vector<std::uint32_t> groups(chunk.columns);
  NUMCAST_RETURN_IF_ERROR(Cast(stored, groups));
  // They were checked once, but the file may have changed since.
  if (*std::max_element(groups.begin(), groups.end()) >= matrix.parts.scales->count / chunk.rows)
    return BadInput(inputs_[place.file].name(), ": a group index of ", Quote(job.name),
                    " is out of range");
  return DequantizeByGroups(matrix, groups, values_);
}

// Both the values and the factor are of f32, so f64 holds each product.
absl::StatusOr<ArrayView> ChunkReader::ApplyFactor(const Job& job, const Chunk& chunk,
                                                   ArrayView values) {
  const Storage& from = job.from;
  const std::uint64_t number = from.factors == Storage::kOneFactor ? 0 : chunk.row / job.height;
  NUMCAST_ASSIGN_OR_RETURN(const ArrayView stored,
                           Read(extra_, {Type::kF32, ByteOrder::kLittle}, from.At(kFactors).file,
                                {from.At(kFactors).offset + 4 * number, 0, 1, 4}));
  double factor = 0;
  NUMCAST_RETURN_IF_ERROR(Cast(stored, absl::MakeSpan(&factor, 1)));
  if (!std::isfinite(factor)) {
    return BadInput(inputs_[from.At(kFactors).file].name(), ": the scale of ", Quote(job.name),
                    " is not finite");
  }
  const MutableArrayView products = products_.View(Type::kF64, values.count);
  NUMCAST_RETURN_IF_ERROR(Cast(values, products));
  NUMCAST_RETURN_IF_ERROR(Multiply(products, absl::MakeConstSpan(&factor, 1), products));
  return ArrayView(products);
}

absl::StatusOr<ArrayView> ChunkReader::ReadValues(const Job& job, const Chunk& chunk,
                                                  float tensor_scale, Rounding rounding) {
  const Stack stack = StackOf(job);
  if (job.from.factors != Storage::kNoFactor) {
    NUMCAST_ASSIGN_OR_RETURN(const ArrayView values,
                             ReadAsStored(job, stack, chunk, tensor_scale, rounding));
    return ApplyFactor(job, chunk, values);
  }
  if (!job.from.is_transposed) return ReadAsStored(job, stack, chunk, tensor_scale, rounding);
  const Chunk mirrored = {chunk.row / stack.height * stack.row_length + chunk.column,
                          chunk.row % stack.height, chunk.columns, chunk.rows};
  NUMCAST_ASSIGN_OR_RETURN(
      const ArrayView stored,
      ReadAsStored(job, {stack.height, stack.row_length}, mirrored, tensor_scale, rounding));
  const MutableArrayView values = transposed_.View(stored.encoding, stored.count);
  const auto rows = static_cast<std::int64_t>(chunk.rows),
             columns = static_cast<std::int64_t>(chunk.columns);
  NUMCAST_RETURN_IF_ERROR(Cast(TensorView(stored, {rows, columns}, {1, rows}),
                               MutableTensorView(values, {rows, columns})));
  return ArrayView(values);
}

}  // namespace numcast::checkpoint
