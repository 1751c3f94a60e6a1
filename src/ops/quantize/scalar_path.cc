// Applies the rules of numcast::core to one value at a time, in integer arithmetic.
#include <cstring>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "numcast/internal/cast_rules.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/convert.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

// Steps through a run, and keeps the scale and zero point of the value that it is at.
class Cursor {
 public:
  Cursor(const Formats& formats, const Matrix& matrix, const Run& run)
      : formats_(formats), matrix_(matrix), row_(run.row), column_(run.column) {}

  void Settle() {
    if (column_ == matrix_.columns) {
      ++row_;
      column_ = tile_end_ = 0;
    }
    if (column_ < tile_end_) return;
    const std::size_t scale_row = matrix_.ScaleRow(row_), tile = column_ / matrix_.tile_columns;
    tile_end_ = (tile + 1) * matrix_.tile_columns;
    quantum_ = QuantumOf(
        formats_.rules,
        ElementAccess(formats_.scales).Read(matrix_.scales, matrix_.ScaleIndex(scale_row, tile)));
    if (!formats_.has_zero_points()) return;
    zero_point_ =
        ZeroPointOf(formats_.rules,
                    ElementAccess(formats_.zero_points)
                        .Read(matrix_.zero_points, scale_row * matrix_.zero_point_stride + tile));
  }
  void Advance() { ++column_; }

  std::size_t value_index() const { return matrix_.ValueIndex(row_, column_); }
  std::size_t element_index() const { return matrix_.ElementIndex(row_, column_); }
  const Unpacked& quantum() const { return quantum_; }
  const Unpacked& zero_point() const { return zero_point_; }

 private:
  const Formats& formats_;
  const Matrix& matrix_;
  std::size_t row_, column_, tile_end_ = 0;
  Unpacked quantum_, zero_point_;
};

// Calls visit(value, its index for ColumnWeights, whether it ends a piece of the search).
template <typename Visit>
void ForEachValue(const Encoder& encoder, const Matrix& matrix, const Region& tile,
                  const Visit& visit) {
  const ElementAccess access(encoder.values);
  std::size_t in_piece = 0;
  for (std::size_t row = tile.row; row < tile.end_row; ++row) {
    for (std::size_t column = tile.column; column < tile.end_column; ++column) {
      const bool is_last = column + 1 == tile.end_column && row + 1 == tile.end_row;
      in_piece = is_last ? 0 : (in_piece + 1) % kSearchPieceValues;
      const std::uint64_t code = access.Read(matrix.values, matrix.ValueIndex(row, column));
      visit(ValueOfCode(encoder.values.type, code), row * matrix.columns + column, in_piece == 0);
    }
  }
}

TileCodes CodesOfTile(const Encoder& encoder, const Matrix& matrix, const Region& tile) {
  Unpacked least = {Category::kInfinity}, greatest = Negated(least);
  ForEachValue(encoder, matrix, tile, [&](Unpacked value, std::size_t, bool) {
    // The rules take operands of up to 53 bits.
    if (encoder.value_bits == 64) value = RoundedTo(PrimitiveType::kF64, value);
    if (IsBelow(value, least)) least = value;
    if (IsBelow(greatest, value) || value.category == Category::kNaN) greatest = value;
  });
  TileCodes codes = ChooseScale(encoder.rules, least, greatest);
  if (encoder.rules.scale_rule != ScaleRule::kSearch) return codes;
  codes.scale = SearchScale(encoder.rules, codes, [&](Candidate& candidate) {
    ForEachValue(encoder, matrix, tile,
                 [&](const Unpacked& value, std::size_t index, bool ends_piece) {
                   const float weight = matrix.weights.empty() ? 1 : *matrix.weights.At(index);
                   candidate.Add(value, ValueOfCode(PrimitiveType::kF32, ToBits(weight)));
                   if (ends_piece) candidate.EndPiece();
                 });
  });
  return codes;
}

}  // namespace

void ComputeScalesScalar(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  for (std::size_t row = region.row; row < region.end_row; row = matrix.EndOfTiles(row)) {
    for (std::size_t column = region.column; column < region.end_column;
         column += matrix.tile_columns) {
      const Region tile = {row, matrix.EndOfTiles(row), column,
                           std::min(column + matrix.tile_columns, region.end_column)};
      StoreTile(encoder, matrix, matrix.ScaleRow(row), column / matrix.tile_columns,
                CodesOfTile(encoder, matrix, tile));
    }
  }
}

void EncodeScalar(const Encoder& encoder, const Matrix& matrix, const Run& run) {
  const TileRules& rules = encoder.rules;
  const ElementAccess values(encoder.values), elements(encoder.elements);
  const std::uint64_t first_index =
      encoder.random.first_index + run.row * matrix.columns + run.column;
  Cursor at(encoder, matrix, run);
  for (std::size_t i = 0; i < run.count; ++i, at.Advance()) {
    at.Settle();
    const RoundingRule rule = RuleAt(encoder.rounding, encoder.random.seed, first_index + i);
    Unpacked value = ValueOfCode(encoder.values.type, values.Read(matrix.values, at.value_index()));
    if (encoder.value_bits == 64 && rules.precision == PrimitiveType{}) {
      value = RoundedTo(PrimitiveType::kF64, value);
    }
    elements.Write(matrix.elements, at.element_index(),
                   QuantizeValue(rules, value, at.quantum(), at.zero_point(), rule));
  }
  ClearSpareBits(matrix.elements, at.element_index(), encoder.element_bits,
                 encoder.elements.packing);
}

// Rounded to odd, an f64 stands for the exact value in the cast to any narrower type.
absl::Status DecodeScalar(const Decoder& decoder, const Matrix& matrix, const Run& run,
                          std::byte* out) {
  const TileRules& rules = decoder.rules;
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(OpenValues(decoder, matrix, run, out, PrimitiveType::kF64, writer));
  const bool to_f64 = PartType(decoder.values.type) == PrimitiveType::kF64;
  const Rounding mode = to_f64
                            ? ResolveRounding(FormatOf(PrimitiveType::kF64), decoder.value_rounding)
                            : Rounding::kToOdd;
  const std::uint64_t first_index =
      decoder.random.first_index + run.row * matrix.columns + run.column;
  const ElementAccess elements(decoder.elements);
  Cursor at(decoder, matrix, run);
  writer.Fill([&](std::byte* doubles, std::size_t first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i, at.Advance()) {
      at.Settle();
      Unpacked element = ElementOfCode(rules, elements.Read(matrix.elements, at.element_index()));
      if (rules.rounds_elements_to_f32) element = RoundedToF32(element);
      const RoundingRule rule = RuleAt(mode, decoder.random.seed, first_index + first + i);
      const std::uint64_t code =
          CodeOfValue(PrimitiveType::kF64,
                      DequantizeValue(rules, element, at.quantum(), at.zero_point()), rule);
      std::memcpy(doubles + i * sizeof code, &code, sizeof code);
    }
  });
  return absl::OkStatus();
}

}  // namespace numcast::internal
