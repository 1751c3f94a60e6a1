#include "numcast/linear_quantization.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "absl/strings/str_join.h"
#include "engine/chunks.h"
#include "numcast/shape.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/linear.h"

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

// For a shape that has elements, and that ElementCount accepts.
std::size_t SizeOf(absl::Span<const std::int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

absl::StatusOr<ScaleGrid> GridOf(const ArrayView& values, std::size_t scales,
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
  if (scales == 1 && options.block_size == 0) return ScaleGrid{1, count, count, 1};

  const auto rank = static_cast<int>(shape.size());
  if (options.axis < -rank || options.axis >= rank) return refuse("has no axis ", options.axis);
  const auto axis = static_cast<std::size_t>((options.axis + rank) % rank);
  const auto length = static_cast<std::size_t>(shape[axis]);
  const std::size_t inner = count == 0 ? 0 : SizeOf(shape.subspan(axis + 1));

  ScaleGrid grid = {1, inner, length * inner, length * inner};
  if (options.block_size == 0) {
    if (scales != length) {
      return refuse("needs 1 scale, or ", length, " along axis ", options.axis, ", not ", scales);
    }
  } else {
    const std::size_t needed =
        count == 0 ? 0 : count / length * ((length - 1) / options.block_size + 1);
    if (scales != needed) {
      return refuse("needs ", needed, " scales for blocks of ", options.block_size, " along axis ",
                    options.axis, ", not ", scales);
    }
    grid = {inner, options.block_size, length, count};
  }
  // If no two neighbours share a scale, one long line is quicker to walk.
  if (grid.period == scales) grid = {scales, count, count, scales};
  return grid;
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
  NUMCAST_ASSIGN_OR_RETURN(const ScaleGrid grid, GridOf(values, scales.count, options));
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
  return LinearCall{in.view, out, scales, zero_points, grid};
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

  // Without kSaturate, fp4 and fp6 saturate all the same, and NaN gives them 0 as it does integers.
  const Type type = elements.encoding.type;
  const bool saturates = IsInteger(type) || (options.saturate && BitWidth(type) == 8);
  const QuotientRule rule = {
      options.precision,
      options.rounding == Rounding::kDefault ? Rounding::kNearestEven : options.rounding,
      saturates ? Overflow::kSaturate : Overflow::kDefault,
      {options.seed, options.first_index}};
  const bool fits_lanes = options.precision == Type::kF32 ||
                          (FitsF32(values.encoding.type) && FitsF32(scales.encoding.type));
  if (const Isa isa = ActiveIsa(); fits_lanes && isa != Isa::kScalar) {
    return QuantizeLinearVector(isa, call, rule);
  }
  QuantizeLinearScalar(call, rule);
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

  const bool fits_lanes = FitsF32(values.encoding.type) && FitsF32(scales.encoding.type);
  if (const Isa isa = ActiveIsa(); fits_lanes && isa != Isa::kScalar) {
    return DequantizeLinearVector(isa, call);
  }
  DequantizeLinearScalar(call);
  return absl::OkStatus();
}

}  // namespace numcast
