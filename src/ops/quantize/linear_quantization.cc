#include "numcast/linear_quantization.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "engine/chunks.h"
#include "numcast/shape.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/call.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;
using Type = PrimitiveType;

bool HasZeroPoint(Type element) { return IsInteger(element) && BitWidth(element) <= 16; }

absl::Status CheckNumbers(const Argument& argument) {
  if (IsInteger(argument.view.encoding.type)) return CheckView(argument.role, argument.view);
  return CheckFloats(argument);
}

absl::Status CheckOptions(const LinearOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  NUMCAST_RETURN_IF_ERROR(CheckSlice(options.slice));
  if (IsFloat(options.precision) && BitWidth(options.precision) >= 16) return absl::OkStatus();
  return InvalidArgument("the precision must be f16, bf16, f32 or f64, not ", options.precision);
}

absl::Status CheckElements(const ArrayView& elements, std::size_t count) {
  const Type type = elements.encoding.type;
  NUMCAST_RETURN_IF_ERROR(CheckMatches({"elements", elements}, type, count, "`values`"));
  const bool is_small_float = IsFloat(type) && BitWidth(type) <= 8 && FormatOf(type).has_sign();
  if (HasZeroPoint(type) || type == Type::kS32 || is_small_float) return absl::OkStatus();
  return InvalidArgument("elements: ", type,
                         " is not an integer of up to 16 bits, s32, or a signed float of up to 8");
}

absl::Status CheckAllZero(const ArrayView& zero_points) {
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(zero_points, Type::kPred));
  absl::Status status;
  reader.ForEach([&](const std::byte* is_nonzero, std::size_t first, std::size_t count) {
    const std::byte* found = std::find(is_nonzero, is_nonzero + count, std::byte{1});
    if (found == is_nonzero + count || !status.ok()) return;
    status = InvalidArgument("zero points: those of ", zero_points.encoding.type,
                             " must be zero, and the one at index ",
                             first + static_cast<std::size_t>(found - is_nonzero), " is not");
  });
  return status;
}

// A tensor as a matrix of tiles. Its elements keep the order of its values.
struct Grid {
  MatrixShape shape;
  Tile tile;
};

// A call's checked arguments.
struct LinearCall {
  ArrayView values, elements, scales;
  std::optional<ArrayView> zero_points;  // Only of integers of up to 16 bits.
  Grid grid;
};

// For a shape that ElementCount accepts, and one of its axes.
Grid GridAlong(absl::Span<const std::int64_t> sizes, int axis, std::size_t block) {
  const MatrixShape along = ShapeAlong(sizes.data(), sizes.size(), axis).value_or(MatrixShape{});
  const std::size_t length = along.columns, inner = along.column_step;
  if (along.rows == 0) return {};
  const std::size_t outer = along.rows / inner;
  if (block == 0) return {{outer, length * inner}, {Tile::kAll, inner}};
  if (inner == 1) return {{outer, length}, {1, block}};
  return {{outer * length, inner, 0, 0, length}, {block, 1}};
}

std::size_t ScalesAlong(absl::Span<const std::int64_t> sizes, int axis, std::size_t block) {
  if (block == 0) return static_cast<std::size_t>(sizes[static_cast<std::size_t>(axis)]);
  const Grid grid = GridAlong(sizes, axis, block);
  return Geometry({Type::kU8, grid.tile}, grid.shape).scale_count();
}

absl::StatusOr<Grid> GridOf(const ArrayView& values, std::size_t scales,
                            const LinearOptions& options) {
  const std::size_t count = values.count, block = options.block_size;
  const auto flat = static_cast<std::int64_t>(count);
  const absl::Span<const std::int64_t> shape =
      options.shape.empty() ? absl::MakeConstSpan(&flat, 1) : options.shape;
  const auto refuse = [shape](const auto&... why) {
    return InvalidArgument("shape [", absl::StrJoin(shape, ", "), "] ", why...);
  };
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t size, ElementCount(values.encoding, shape));
  if (size != count) return refuse("has ", size, " values, but the count is ", count);
  if (scales == 1 && block == 0) return Grid{{1, count}, {}};

  const auto rank = static_cast<int>(shape.size());
  const bool has_axis = options.axis != LinearOptions::kNoAxis;
  if (has_axis && (options.axis < -rank || options.axis >= rank)) {
    return refuse("has no axis ", options.axis);
  }
  int axis = has_axis ? (options.axis + rank) % rank : rank - 1;
  // Frameworks disagree on the default axis, so the number of scales must leave no choice.
  for (int other = 0, fitting = 0; !has_axis && other < rank; ++other) {
    if (ScalesAlong(shape, other, block) != scales) continue;
    if (++fitting > 1 && scales != count && scales > 1 && count != 0) {
      return refuse("can have ", scales, " scales along axis ", axis, " or ", other,
                    "; give the axis");
    }
    axis = other;
  }
  const std::size_t needed = ScalesAlong(shape, axis, block);
  if (scales == needed) return GridAlong(shape, axis, block);
  const int shown = has_axis ? options.axis : -1;
  if (block == 0)
    return refuse("needs 1 scale, or ", needed, " along axis ", shown, ", not ", scales);
  return refuse("needs ", needed, " scales for blocks of ", block, " along axis ", shown, ", not ",
                scales);
}

// The checks that both directions share. One of `in` and `out` is `values`, and the other
// `elements`.
absl::StatusOr<LinearCall> MakeCall(const Argument& in, std::string_view out_role,
                                    const MutableArrayView& out, const ArrayView& values,
                                    const ArrayView& elements, const ArrayView& scales,
                                    std::optional<ArrayView> zero_points,
                                    const LinearOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckOptions(options));
  NUMCAST_RETURN_IF_ERROR(CheckElements(elements, values.count));
  NUMCAST_ASSIGN_OR_RETURN(const Grid grid, GridOf(values, scales.count, options));
  NUMCAST_RETURN_IF_ERROR(CheckApart({out_role, out}, {in, {"scales", scales}}));
  if (zero_points) {
    const Argument argument = {"zero points", *zero_points};
    NUMCAST_RETURN_IF_ERROR(
        CheckMatches(argument, elements.encoding.type, scales.count, "this quantization"));
    NUMCAST_RETURN_IF_ERROR(CheckApart({out_role, out}, {argument}));
    if (!HasZeroPoint(elements.encoding.type)) {
      NUMCAST_RETURN_IF_ERROR(CheckAllZero(*zero_points));
      zero_points.reset();
    }
  }
  return LinearCall{values, elements, scales, zero_points, grid};
}

// ONNX uses all of an integer's range.
Scheme SchemeFor(const LinearCall& call) {
  Scheme scheme = {call.elements.encoding.type, call.grid.tile, call.scales.encoding.type};
  scheme.zero_point = call.zero_points ? ZeroPoint::kElement : ZeroPoint::kNone;
  if (IsSignedInteger(scheme.element)) {
    const auto max = static_cast<std::int32_t>(MaxBits(scheme.element));
    scheme.range = {-max - 1, max};
  }
  return scheme;
}

FormatChoices ChoicesFor(const Scheme& scheme, const LinearCall& call, const OnnxRules& onnx) {
  const Encoding zero_points = call.zero_points.value_or(call.elements).encoding;
  return {scheme, call.values.encoding, {call.elements.encoding, call.scales.encoding, zero_points},
          1,      ActiveIsa(),          &onnx};
}

Addresses AddressesOf(const LinearCall& call) {
  return {call.values.bytes.data(), call.elements.bytes.data(), call.scales.bytes.data(),
          call.zero_points ? call.zero_points->bytes.data() : nullptr};
}

}  // namespace

absl::Status QuantizeLinear(ArrayView values, ArrayView scales,
                            std::optional<ArrayView> zero_points, MutableArrayView elements,
                            const LinearOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckNumbers({"values", values}));
  NUMCAST_RETURN_IF_ERROR(CheckNumbers({"scales", scales}));
  NUMCAST_ASSIGN_OR_RETURN(const LinearCall call,
                           MakeCall({"values", values}, "elements", elements, values, elements,
                                    scales, zero_points, options));
  if (values.count == 0) return absl::OkStatus();

  const Scheme scheme = SchemeFor(call);
  const OnnxRules onnx = {options.precision, options.saturate, false};
  const Encoder encoder(ChoicesFor(scheme, call, onnx),
                        {{}, {}, options.rounding, {}, options.seed, options.first_index});
  const FloatEnvironment environment;
  return Encode(Work::kEncode, encoder, {scheme, call.grid.shape, encoder.bits()},
                AddressesOf(call), options.slice);
}

absl::Status DequantizeLinear(ArrayView elements, ArrayView scales,
                              std::optional<ArrayView> zero_points, MutableArrayView values,
                              const LinearOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"values", values}));
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"scales", scales}));
  NUMCAST_ASSIGN_OR_RETURN(const LinearCall call,
                           MakeCall({"elements", elements}, "values", values, values, elements,
                                    scales, zero_points, options));
  if (values.count == 0) return absl::OkStatus();

  const Scheme scheme = SchemeFor(call);
  const OnnxRules onnx = {
      Type{}, true, elements.encoding.type == Type::kS32 && values.encoding.type != Type::kF64};
  const Decoder decoder(ChoicesFor(scheme, call, onnx), {Rounding::kNearestEven});
  const FloatEnvironment environment;
  return Decode(decoder, {scheme, call.grid.shape, decoder.bits()}, AddressesOf(call),
                options.slice);
}

}  // namespace numcast
