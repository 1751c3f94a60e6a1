#include "numcast/linear_quantization.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "absl/strings/str_join.h"
#include "engine/chunks.h"
#include "numcast/shape.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/quantizer.h"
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

// A tensor as a matrix of tiles. New tiles start after every `slab_rows` rows.
struct Grid {
  MatrixShape shape;
  Tile tile;
  std::size_t slab_rows = 0;  // 0 if the matrix is one slab.
};

// A call's checked arguments.
struct LinearCall {
  ArrayView values, elements, scales;
  std::optional<ArrayView> zero_points;  // Only of integers of up to 16 bits.
  Grid grid;
};

// For a shape that has elements, and that ElementCount accepts.
std::size_t SizeOf(absl::Span<const std::int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

absl::StatusOr<Grid> GridOf(const ArrayView& values, std::size_t scales,
                            const LinearOptions& options) {
  const std::size_t count = values.count;
  const auto flat = static_cast<std::int64_t>(count);
  const absl::Span<const std::int64_t> shape =
      options.shape.empty() ? absl::MakeConstSpan(&flat, 1) : options.shape;
  const auto refuse = [shape](const auto&... why) {
    return InvalidArgument("shape [", absl::StrJoin(shape, ", "), "] ", why...);
  };
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t size, ElementCount(values.encoding, shape));
  if (size != count) return refuse("has ", size, " values, but the count is ", count);
  if (scales == 1 && options.block_size == 0) return Grid{{1, count}, {}};

  const auto rank = static_cast<int>(shape.size());
  if (options.axis < -rank || options.axis >= rank) return refuse("has no axis ", options.axis);
  const auto axis = static_cast<std::size_t>((options.axis + rank) % rank);
  const auto length = static_cast<std::size_t>(shape[axis]);
  const std::size_t inner = count == 0 ? 0 : SizeOf(shape.subspan(axis + 1));

  const std::size_t block = options.block_size;
  if (block == 0 && scales != length) {
    return refuse("needs 1 scale, or ", length, " along axis ", options.axis, ", not ", scales);
  }
  const std::size_t needed =
      block == 0 || count == 0 ? 0 : count / length * ((length - 1) / block + 1);
  if (block != 0 && scales != needed) {
    return refuse("needs ", needed, " scales for blocks of ", block, " along axis ", options.axis,
                  ", not ", scales);
  }
  if (count == 0) return Grid{};
  if (block == 0) return Grid{{count / (length * inner), length * inner}, {Tile::kAll, inner}};
  if (inner == 1) return Grid{{count / length, length}, {1, block}};
  const std::size_t tile_rows = std::min(block, length);
  return Grid{{count / inner, inner}, {tile_rows, 1}, length % tile_rows == 0 ? 0 : length};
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

// ONNX uses all of an integer's range, and keeps the NaN quotients of a NaN scale.
Quantizer QuantizerOf(const LinearCall& call) {
  Scheme scheme = {call.elements.encoding.type, call.grid.tile, call.scales.encoding.type};
  scheme.zero_point = call.zero_points ? ZeroPoint::kElement : ZeroPoint::kNone;
  if (IsSignedInteger(scheme.element)) {
    const auto max = static_cast<std::int32_t>(MaxBits(scheme.element));
    scheme.range = {-max - 1, max};
  }
  const Encoding zero_points = call.zero_points.value_or(call.elements).encoding;
  Quantizer quantizer(scheme, call.values.encoding,
                      {call.elements.encoding, call.scales.encoding, zero_points});
  quantizer.rules.clears_nan_tiles = false;
  return quantizer;
}

Matrix MatrixOf(const Quantizer& quantizer, const LinearCall& call) {
  Matrix matrix(quantizer, call.grid.shape, call.values.bytes.data(), call.elements.bytes.data(),
                call.scales.bytes.data(),
                call.zero_points ? call.zero_points->bytes.data() : nullptr);
  if (call.grid.slab_rows != 0) matrix.slab_rows = call.grid.slab_rows;
  return matrix;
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

  Quantizer quantizer = QuantizerOf(call);
  quantizer.rules.precision = options.precision;
  if (!options.saturate) quantizer.rules.overflow = Overflow::kDefault;
  if (options.rounding != Rounding::kDefault) quantizer.rounding = options.rounding;
  quantizer.random = {options.seed, options.first_index};
  quantizer.PrepareToEncode();
  const Matrix matrix = MatrixOf(quantizer, call);
  const FloatEnvironment environment;
  EncodeRegion(quantizer, matrix, matrix.all());
  return absl::OkStatus();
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

  Quantizer quantizer = QuantizerOf(call);
  quantizer.rounds_elements_to_f32 =
      elements.encoding.type == Type::kS32 && values.encoding.type != Type::kF64;
  quantizer.PrepareToDecode();
  const FloatEnvironment environment;
  return DecodeMatrix(quantizer, MatrixOf(quantizer, call));
}

}  // namespace numcast
