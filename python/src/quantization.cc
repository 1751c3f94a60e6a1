// Schemes, and linear quantization.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <vector>

#include "arrays.h"
#include "matrix.h"
#include "numcast/linear_quantization.h"
#include "numcast/reduction.h"
#include "numcast/relational.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

// From a numcast.Scheme.
Scheme SchemeOf(nb::handle row) {
  const checkpoint::Format format = *Parsed(row.attr("name"), "scheme", cli::ParseTarget);
  if (!format.scheme) Raise(PyExc_ValueError, format.type, " is a type and not a scheme; use cast");
  Scheme scheme = *format.scheme;
  const auto change = [&](const char* name, auto& member, auto parse) {
    member = Parsed(row.attr(name), name, parse).value_or(member);
  };
  change("scale_type", scheme.scale, cli::ParseType);
  change("zero_point", scheme.zero_point, cli::ParseZeroPoint);
  change("zero_point_type", scheme.zero_point_type, cli::ParseType);
  change("quotient", scheme.quotient, cli::ParseQuotientRule);
  change("packing", scheme.layout.packing, cli::ParsePacking);
  change("scale_order", scheme.layout.scale_order, cli::ParseScaleOrder);
  const auto is_set = [&](const char* name) { return bool(nb::bool_(row.attr(name))); };
  scheme.layout.offset_binary = is_set("offset_binary");
  scheme.layout.pads_zero_point_rows = is_set("pads_zero_point_rows");
  scheme.layout.transposed = is_set("transposed");
  if (const nb::object range = row.attr("element_range"); !range.is_none()) {
    std::pair<std::int32_t, std::int32_t> ends;
    if (!nb::try_cast(range, ends)) Raise(PyExc_TypeError, "element_range takes two integers");
    scheme.range = {ends.first, ends.second};
  }
  // The default rule of one kind of scale is no rule for the other.
  const bool has_powers = scheme.scale == PrimitiveType::kF8E8M0FNU;
  if (has_powers != (format.scheme->scale == PrimitiveType::kF8E8M0FNU)) {
    scheme.scale_rule = has_powers ? ScaleRule::kFiniteRceil : ScaleRule::kNearest;
  }
  return scheme;
}

// Each part's type, whether it is packed, its count and its bytes; and the rows of scales.
nb::tuple Layout(const Scheme* scheme, std::size_t rows, std::size_t columns) {
  const QuantizedSize size = ValueOf(QuantizedSizes(*scheme, {rows, columns}));
  const auto describe = [](const ArraySize& part) {
    return nb::make_tuple(Name(part.encoding.type), IsPacked(part.encoding), part.count,
                          part.bytes);
  };
  return nb::make_tuple(
      nb::make_tuple(describe(size.elements), describe(size.scales), describe(size.zero_points)),
      size.scale_rows);
}

void CheckParts(nb::handle parts) { ValueOf(ExactValueType(MatrixOf(parts).ToRead())); }

// The same as all the values to a scale that they share, and only two for each thread. It is empty
// unless they are all finite.
class Extremes {
 public:
  Extremes(const ArrayView& values, bool keeps_signs, std::size_t threads)
      : encoding_(values.encoding.type) {
    if (!IsFloat(encoding_.type) || BitWidth(encoding_.type) < 8) return;
    const std::size_t share = EvenShare(values.count, kGranule, threads);
    count_ = 2 * ((values.count - 1) / share + 1);
    bytes_.resize(*ByteSize(encoding_, count_));
    const MutableArrayView ends(encoding_, absl::MakeSpan(bytes_), count_);
    absl::Status status =
        InPieces(values.count, share, threads, [&](std::size_t start, std::size_t size) {
          const ArrayView piece = Piece(values, start, size);
          const MutableArrayView low = Piece(ends, start / share * 2, 1),
                                 high = Piece(ends, start / share * 2 + 1, 1);
          absl::Status own = keeps_signs ? ReduceMax(piece, high) : ReduceMaxMagnitude(piece, high);
          own.Update(keeps_signs ? ReduceMin(piece, low) : Cast(high, low));
          return own;
        });
    std::vector<std::byte> flags(count_);
    const MutableArrayView is_finite(PrimitiveType::kPred, absl::MakeSpan(flags), count_);
    status.Update(IsFinite(ends, is_finite));
    if (!status.ok() || !All(is_finite).value_or(false)) count_ = 0;
  }

  bool empty() const { return count_ == 0; }
  ArrayView view() const { return {encoding_, bytes_, count_}; }
  MatrixShape shape() const { return {1, count_}; }

 private:
  Encoding encoding_;
  std::vector<std::byte> bytes_;
  std::size_t count_ = 0;
};

absl::StatusOr<float> TensorScaleOf(const ArrayView& values, const Matrix& matrix,
                                    const QuantizeOptions& options, std::size_t threads) {
  if (threads > 1) {
    const Extremes ends(values, /*keeps_signs=*/false, threads);
    if (!ends.empty()) return ComputeTensorScale(matrix.scheme, ends.view(), ends.shape(), options);
  }
  return ComputeTensorScale(matrix.scheme, values, matrix.shape, options);
}

// Whether the scales that all pieces share are now known. A value that is not finite makes a whole
// tile mean zero, which only one call can do.
bool ComputeSharedScales(const ArrayView& values, const Matrix& matrix,
                         const QuantizeOptions& options, std::size_t threads) {
  const Extremes ends(values, matrix.zero_points.count != 0, threads);
  if (ends.empty()) return false;
  const bool ends_suffice = matrix.scheme.tile.columns == Tile::kAll &&
                            options.scale_rule != ScaleRule::kSearch && matrix.scales.count == 1;
  return ComputeScales(matrix.scheme, ends_suffice ? ends.view() : values,
                       ends_suffice ? ends.shape() : matrix.shape, matrix.scales,
                       matrix.zero_points, options)
      .ok();
}

absl::Status QuantizeInPieces(const ArrayView& values, Matrix& matrix, bool has_scales,
                              QuantizeOptions options, std::size_t threads) {
  if (matrix.scheme.has_tensor_scale && !matrix.tensor_scale) {
    const absl::StatusOr<float> scale = TensorScaleOf(values, matrix, options, threads);
    if (!scale.ok()) return scale.status();
    matrix.tensor_scale = *scale;
  }
  options.tensor_scale = matrix.tensor_scale;
  if (threads > 1 && !has_scales && matrix.SharesScales()) {
    has_scales = ComputeSharedScales(values, matrix, options, threads);
    if (!has_scales) threads = 1;
  }
  return InPieces(values.count, EvenShare(values.count, matrix.Granule(), threads), threads,
                  [&](std::size_t start, std::size_t size) {
                    const Matrix to = matrix.PieceAt(start, size);
                    const ArrayView from = Piece(values, start, size);
                    QuantizeOptions own = options;
                    own.first_index = start;
                    return has_scales ? Quantize(to.scheme, from, to.shape, to.scales,
                                                 to.zero_points, to.elements, own)
                                      : Quantize(to.scheme, from, to.shape,
                                                 {to.elements, to.scales, to.zero_points}, own);
                  });
}

// Returns the tensor scale.
std::optional<float> QuantizeInto(nb::handle x, nb::handle parts, nb::handle given,
                                  nb::handle scale_rule, nb::handle rounding, nb::handle seed,
                                  nb::handle most_threads) {
  const bool has_scales = nb::cast<bool>(given);
  Matrix matrix = MatrixOf(parts, /*writes_elements=*/true, /*writes_scales=*/!has_scales);
  const ArrayView values = Array::ToRead(x).Flat();
  CheckCount(values, matrix.count());
  QuantizeOptions options;
  options.scale_rule = Parsed(scale_rule, "scale_rule", cli::ParseScaleRule);
  options.rounding = RoundingOf(rounding);
  options.seed = WholeNumberOf(seed, "seed", 0);
  // What a value costs, as the bytes that could be moved in the time.
  const bool searches =
      options.scale_rule == ScaleRule::kSearch || matrix.scheme.tile.columns == 256;
  const std::size_t threads =
      ThreadsFor(values.count * (searches ? 64 : 8), ThreadsOf(most_threads));
  RunFreely(values.count,
            [&] { return QuantizeInPieces(values, matrix, has_scales, options, threads); });
  return matrix.tensor_scale;
}

void DequantizeInto(nb::handle parts, nb::handle out, nb::handle rounding, nb::handle overflow,
                    nb::handle seed, nb::handle most_threads) {
  const Matrix matrix = MatrixOf(parts);
  const MutableArrayView values = Array::ToWrite(out).Flat();
  CheckCount(values, matrix.count());
  const CastOptions options = CastOptionsOf(rounding, overflow, seed);
  bool can_split = true;
  for (const MutableArrayView& part : {matrix.elements, matrix.scales, matrix.zero_points}) {
    can_split &= !Overlap(part.bytes, values.bytes);
  }
  const std::size_t threads = ThreadsFor(can_split ? 6 * values.count : 0, ThreadsOf(most_threads));
  RunFreely(values.count, [&] {
    return InPieces(values.count, EvenShare(values.count, matrix.Granule(), threads), threads,
                    [&](std::size_t start, std::size_t size) {
                      const QuantizedMatrix from = matrix.PieceAt(start, size).ToRead();
                      CastOptions own = options;
                      own.first_index = start;
                      return Dequantize(from.scheme, from.parts, from.shape,
                                        Piece(values, start, size), own);
                    });
  });
}

void Linear(nb::handle quantizes, nb::handle x, nb::handle scales, nb::handle zero_points,
            nb::handle out, nb::handle settings) {
  const Array from = Array::ToRead(x);
  const ArrayView source = from.Flat(), scale_view = Array::ToRead(scales).Flat();
  std::optional<ArrayView> zero_view;
  if (!zero_points.is_none()) zero_view = Array::ToRead(zero_points).Flat();
  const MutableArrayView target = Array::ToWrite(out).Flat();
  const LinearOptions options = {{from.shape.begin(), from.shape.end()},
                                 nb::cast<int>(settings[0]),
                                 WholeNumberOf(settings[1], "block_size", 0),
                                 *Parsed(settings[2], "precision", cli::ParseType),
                                 Rounding::kDefault,
                                 nb::cast<bool>(settings[3])};
  const auto call = nb::cast<bool>(quantizes) ? QuantizeLinear : DequantizeLinear;
  RunFreely(source.count, [&] { return call(source, scale_view, zero_view, target, options); });
}

}  // namespace

void DefineQuantization(nb::module_& module) {
  nb::class_<Scheme>(module, "Scheme")
      .def("__init__", [](Scheme* self, nb::handle row) { new (self) Scheme(SchemeOf(row)); })
      .def("layout", Layout)
      .def_prop_ro(
          "parts",
          [](const Scheme& scheme) {
            return scheme.ggml_type != 0 ? 1 : scheme.zero_point == ZeroPoint::kNone ? 2 : 3;
          })
      .def_prop_ro("has_offset",
                   [](const Scheme& scheme) { return scheme.zero_point == ZeroPoint::kOffset; })
      .def_prop_ro("is_transposed", [](const Scheme& scheme) { return scheme.layout.transposed; })
      .def_prop_ro(
          "has_scales_for_each_row",
          [](const Scheme& scheme) { return scheme.tile.rows == 1 && !scheme.tile.crosses_rows; })
      .def_prop_ro("has_scales_in_rows", [](const Scheme& scheme) {
        return scheme.layout.scale_order == ScaleOrder::kRowMajor;
      });
  Define(module, "check_parts", CheckParts);
  Define(module, "quantize_into", QuantizeInto);
  Define(module, "dequantize_into", DequantizeInto);
  Define(module, "linear", Linear);
}

}  // namespace numcast::python
