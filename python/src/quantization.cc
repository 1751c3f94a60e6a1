// Schemes, and linear quantization.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "arrays.h"
#include "matrix.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/linear_quantization.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

Tile TileOf(nb::handle pair) {
  const auto side = [](nb::handle size) {
    if (size.is_none()) return Tile::kAll;
    return static_cast<std::size_t>(
        std::min<std::uint64_t>(WholeNumberOf(size, "a side of tile", 1), Tile::kAll));
  };
  return {side(pair[0]), side(pair[1])};
}

// Those of the scheme ELEMENT-row, or of a numcast.FloatFormat.
void ChangeElements(nb::handle element, Scheme& scheme) {
  Scheme model = {};
  if (nb::isinstance<nb::str>(element)) {
    const absl::StatusOr<Scheme> named = ParseScheme(nb::cast<std::string>(element) + "-row");
    if (!named.ok()) {
      Raise(PyExc_ValueError, "element is a FloatFormat or a name such as 'int3', 'fp4' or ",
            "'binary8p4se', not ", nb::repr(element).c_str());
    }
    model = *named;
  } else {
    model = WithElements(model, FloatFormatFrom(element));
  }
  scheme.element = model.element;
  scheme.integer_bits = model.integer_bits;
  scheme.element_format = model.element_format;
  scheme.zero_point = model.zero_point;
  scheme.range = {};
  scheme.unit_bits = 0;
  scheme.codebook = nullptr;
}

void ChangeCodebook(nb::handle codebook, Scheme& scheme) {
  const ArrayView entries = Array::ToRead(codebook).Flat();
  if (entries.count != kCodebookSize || entries.encoding != PrimitiveType::kF32) {
    Raise(PyExc_ValueError, "a codebook has ", kCodebookSize, " entries, not ", entries.count);
  }
  scheme = WithElements(scheme, 4, /*is_signed=*/false);
  scheme.codebook = reinterpret_cast<const float*>(entries.bytes.data());
  scheme.zero_point = ZeroPoint::kNone;
  if (scheme.quotient == QuotientRule::kExact) scheme.quotient = QuotientRule::kOnnx;
}

// From a numcast.Scheme, and its codebook as an array of f32 that outlives the result.
Scheme SchemeOf(nb::handle row, nb::handle codebook) {
  const checkpoint::Format format = *Parsed(row.attr("name"), "scheme", checkpoint::ParseFormat);
  if (!format.scheme) Raise(PyExc_ValueError, format.type, " is a type and not a scheme; use cast");
  Scheme scheme = *format.scheme;
  if (const nb::object tile = row.attr("tile"); !tile.is_none()) scheme.tile = TileOf(tile);
  if (const nb::object element = row.attr("element"); !element.is_none()) {
    ChangeElements(element, scheme);
  }
  if (!codebook.is_none()) ChangeCodebook(codebook, scheme);
  const auto change = [&](const char* name, auto& member, auto parse) {
    member = Parsed(row.attr(name), name, parse).value_or(member);
  };
  change("scale_type", scheme.scale, ParseType);
  change("zero_point", scheme.zero_point, ParseZeroPoint);
  change("zero_point_type", scheme.zero_point_type, ParseType);
  change("quotient", scheme.quotient, ParseQuotientRule);
  change("packing", scheme.layout.packing, ParsePacking);
  change("scale_order", scheme.layout.scale_order, ParseScaleOrder);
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

// Each part's type, whether it is packed, its count and its bytes; the rows of scales; and whether
// one tall matrix would have other tiles than the stack.
nb::tuple Layout(const Scheme* scheme, nb::handle sizes, nb::handle axis) {
  const MatrixShape shape = ShapeOf(sizes, axis);
  const QuantizedSize size = ValueOf(QuantizedSizes(*scheme, shape));
  const auto describe = [](const ArraySize& part) {
    return nb::make_tuple(Name(part.encoding.type), IsPacked(part.encoding), part.count,
                          part.bytes);
  };
  const Geometry stack(*scheme, shape), flat(*scheme, {shape.rows, shape.columns});
  return nb::make_tuple(
      nb::make_tuple(describe(size.elements), describe(size.scales), describe(size.zero_points)),
      size.scale_rows, stack.height != flat.height || stack.tile_rows != flat.tile_rows);
}

// The names of the scale rule and of the scale type, which ggml's types lack.
std::optional<std::pair<std::string, std::string>> AsConverted(const Scheme* scheme,
                                                               nb::handle layout,
                                                               nb::handle dense) {
  if (!HasScales(*scheme)) return std::nullopt;
  const Scheme written = ValueOf(checkpoint::SchemeAsConverted(
      *scheme, *Parsed(layout, "like_convert", checkpoint::ParseLayout),
      *Parsed(dense, "dtype", ParseType)));
  return std::pair(std::string(Name(written.scale_rule)), std::string(Name(written.scale)));
}

// The step below the highest element, as a fraction of the elements' range.
double TopStep(const Scheme* given, nb::handle scale_rule) {
  Scheme scheme = *given;
  scheme.scale_rule = Parsed(scale_rule, "scale_rule", ParseScaleRule).value_or(scheme.scale_rule);
  const internal::TileRules rules = internal::RulesOf(scheme, PrimitiveType::kF32);
  const auto number = [](const internal::Unpacked& value) {
    return FromBits<double>(internal::CodeOfValue(PrimitiveType::kF64, value));
  };
  double step = 1;
  if (rules.has_codebook) {
    step = scheme.codebook[kCodebookSize - 1] - scheme.codebook[kCodebookSize - 2];
  } else if (rules.is_float) {
    const std::uint64_t top = CodeOfElement(rules, rules.highest, internal::RuleFor({}));
    step = number(rules.highest) - number(ElementOfCode(rules, top - 1));
  }
  return step / (number(rules.highest) - number(rules.lowest));
}

void CheckParts(nb::handle parts) { Check(CheckQuantized(MatrixOf(parts).ToRead())); }

absl::Status QuantizeOnThreads(const ArrayView& values, Matrix& to, bool has_scales,
                               const QuantizeOptions& options, std::size_t threads) {
  std::optional<Statistics> statistics;
  if (NeedsStatistics(to.scheme, options) &&
      (to.scheme.has_tensor_scale || (threads > 1 && !has_scales))) {
    std::vector<Statistics> gathered(threads);
    absl::Status status = InSlices(threads, threads, [&](const Slice& slice) {
      const absl::StatusOr<Statistics> own = GatherStatistics(to.scheme, values, to.shape, slice);
      gathered[slice.index] = own.value_or(Statistics());
      return own.status();
    });
    if (!status.ok()) return status;
    statistics = std::accumulate(gathered.begin(), gathered.end(), Statistics(), Merged);
  }
  QuantizeOptions completed = options;
  if (statistics && to.scheme.has_tensor_scale && !options.tensor_scale) {
    const absl::StatusOr<float> scale = ComputeTensorScale(to.scheme, *statistics, options);
    if (!scale.ok()) return scale.status();
    to.tensor_scale = completed.tensor_scale = *scale;
  }
  return InSlices(threads, threads, [&](Slice slice) {
    slice.statistics = statistics;
    return has_scales ? Quantize(to.scheme, values, to.shape, to.scales, to.zero_points,
                                 to.elements, completed, slice)
                      : Quantize(to.scheme, values, to.shape,
                                 {to.elements, to.scales, to.zero_points}, completed, slice);
  });
}

// Returns the tensor scale.
std::optional<float> QuantizeInto(nb::handle x, nb::handle parts, nb::handle given,
                                  nb::handle scale_rule, nb::handle rounding, nb::handle seed,
                                  nb::handle ggml_encoder, nb::handle importance,
                                  nb::handle scale_bounds, nb::handle most_threads) {
  const bool has_scales = nb::cast<bool>(given);
  Matrix matrix = MatrixOf(parts, /*writes_elements=*/true, /*writes_scales=*/!has_scales);
  const ArrayView values = Array::ToRead(x).Flat();
  CheckCount(values, matrix.count());
  QuantizeOptions options;
  options.scale_rule = Parsed(scale_rule, "scale_rule", ParseScaleRule);
  options.rounding = RoundingOf(rounding);
  options.seed = WholeNumberOf(seed, "seed", 0);
  options.ggml_encoder =
      Parsed(ggml_encoder, "ggml_encoder", ParseGgmlEncoder).value_or(GgmlEncoder::kFile);
  options.tensor_scale = matrix.tensor_scale;
  options.min_scale = nb::cast<std::optional<float>>(scale_bounds[0]);
  options.max_scale = nb::cast<std::optional<float>>(scale_bounds[1]);
  if (!importance.is_none()) {
    const ArrayView weights = Array::ToRead(importance).Flat();
    options.importance = {reinterpret_cast<const float*>(weights.bytes.data()),
                          weights.bytes.size() / sizeof(float)};
  }
  // What a value costs, as the bytes that could be moved in the time.
  const bool searches = options.scale_rule == ScaleRule::kSearch || !options.importance.empty() ||
                        matrix.scheme.tile.columns == 256;
  const std::size_t threads =
      ThreadsFor(values.count * (searches ? 64 : 8), ThreadsOf(most_threads));
  RunFreely(values.count,
            [&] { return QuantizeOnThreads(values, matrix, has_scales, options, threads); });
  return matrix.scheme.has_tensor_scale ? matrix.tensor_scale : std::nullopt;
}

void DequantizeInto(nb::handle parts, nb::handle out, nb::handle rounding, nb::handle overflow,
                    nb::handle seed, nb::handle most_threads) {
  const Matrix matrix = MatrixOf(parts);
  const MutableArrayView values = Array::ToWrite(out).Flat();
  CheckCount(values, matrix.count());
  const CastOptions options = CastOptionsOf(rounding, overflow, seed);
  const std::size_t threads = ThreadsFor(6 * values.count, ThreadsOf(most_threads));
  const QuantizedMatrix from = matrix.ToRead();
  RunFreely(values.count, [&] {
    return InSlices(threads, threads, [&](const Slice& slice) {
      return Dequantize(from.scheme, from.parts, from.shape, values, options, slice);
    });
  });
}

void Linear(nb::handle quantizes, nb::handle x, nb::handle scales, nb::handle zero_points,
            nb::handle out, nb::handle settings, nb::handle most_threads) {
  const Array from = Array::ToRead(x);
  const ArrayView source = from.Flat(), scale_view = Array::ToRead(scales).Flat();
  std::optional<ArrayView> zero_view;
  if (!zero_points.is_none()) zero_view = Array::ToRead(zero_points).Flat();
  const MutableArrayView target = Array::ToWrite(out).Flat();
  const LinearOptions options = {
      {from.shape.begin(), from.shape.end()},
      nb::cast<std::optional<int>>(settings[0]).value_or(LinearOptions::kNoAxis),
      WholeNumberOf(settings[1], "block_size", 0),
      *Parsed(settings[2], "precision", ParseType),
      Rounding::kDefault,
      nb::cast<bool>(settings[3])};
  const auto call = nb::cast<bool>(quantizes) ? QuantizeLinear : DequantizeLinear;
  const std::size_t threads = ThreadsFor(6 * source.count, ThreadsOf(most_threads));
  RunFreely(source.count, [&] {
    return InSlices(threads, threads, [&](const Slice& slice) {
      LinearOptions own = options;
      own.slice = slice;
      return call(source, scale_view, zero_view, target, own);
    });
  });
}

}  // namespace

void DefineQuantization(nb::module_& module) {
  nb::class_<Scheme>(module, "Scheme")
      .def(
          "__init__",
          [](Scheme* self, nb::handle row, nb::handle codebook) {
            new (self) Scheme(SchemeOf(row, codebook));
          },
          nb::arg(), nb::arg().none(), nb::keep_alive<1, 3>())
      .def("as_converted", AsConverted)
      .def("top_step", TopStep, nb::arg().none())
      .def("layout", Layout)
      .def_prop_ro("parts",
                   [](const Scheme& scheme) {
                     return !HasScales(scheme) ? 1 : scheme.zero_point == ZeroPoint::kNone ? 2 : 3;
                   })
      .def_prop_ro("has_offset",
                   [](const Scheme& scheme) { return scheme.zero_point == ZeroPoint::kOffset; })
      .def_prop_ro(
          "has_tiles_in_each_matrix",
          [](const Scheme& scheme) { return !HasOneTile(scheme) && !scheme.tile.crosses_rows; })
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
