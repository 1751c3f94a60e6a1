#include "numcast/loss.h"

#include "absl/base/attributes.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "ops/loss/measure.h"
#include "ops/quantize/call.h"

namespace numcast {
namespace {

using namespace internal;

absl::Status CheckCounts(std::size_t source, std::size_t result) {
  if (source == result) return absl::OkStatus();
  return InvalidArgument("the source has ", source, " elements, but the result has ", result);
}

absl::Status CheckResult(std::size_t count, const ArrayView& result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckView("result", result));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(result.encoding.type, options));
  return CheckCounts(count, result.count);
}

absl::Status Check(const ArrayView& source, const ArrayView& result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckView("source", source));
  return CheckResult(source.count, result, options);
}

absl::StatusOr<ReadableMatrix> CheckDense(const QuantizedMatrix& matrix) {
  const MatrixShape& shape = matrix.shape;
  if (matrix.scheme.layout.transposed || shape.column_step > 1 || shape.value_stride != 0 ||
      shape.element_stride != 0) {
    return InvalidArgument(
        "loss is measured on matrices that have no stride and are not transposed");
  }
  return CheckToRead(matrix);
}

ABSL_ATTRIBUTE_NOINLINE absl::StatusOr<ReadableMatrix> Check(const QuantizedMatrix& source,
                                                             const ArrayView& result,
                                                             const CastOptions& options) {
  NUMCAST_ASSIGN_OR_RETURN(const ReadableMatrix readable, CheckDense(source));
  NUMCAST_RETURN_IF_ERROR(CheckResult(source.shape.rows * source.shape.columns, result, options));
  return readable;
}

ABSL_ATTRIBUTE_NOINLINE absl::StatusOr<ReadableMatrix> Check(const ArrayView& source,
                                                             const QuantizedMatrix& result) {
  NUMCAST_RETURN_IF_ERROR(CheckView("source", source));
  if (IsComplex(source.encoding.type)) {
    return InvalidArgument("source: ", source.encoding.type, " is not a real type");
  }
  NUMCAST_ASSIGN_OR_RETURN(const ReadableMatrix readable, CheckDense(result));
  NUMCAST_RETURN_IF_ERROR(CheckCounts(source.count, result.shape.rows * result.shape.columns));
  return readable;
}

// Between complex types a cast works part by part.
void SplitIfBothComplex(ArrayView& source, ArrayView& result) {
  if (!IsComplex(source.encoding.type) || !IsComplex(result.encoding.type)) return;
  for (ArrayView* view : {&source, &result}) {
    view->encoding.type = PartType(view->encoding.type);
    view->count *= 2;
  }
}

// A screen's proof holds only if the conversion did what it is defined to do. So a sample of the
// result is compared too, and all of it if the sample is worse than the proof allows.
template <typename MeasureAs>
absl::StatusOr<Loss> Confirmed(const Screened& screened, const MeasureAs& measure) {
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<Loss> proven, screened);
  if (proven) {
    NUMCAST_ASSIGN_OR_RETURN(const Loss sample, measure({0, 1, /*is_sample=*/true}));
    if (sample.overflowed + sample.became_nan + sample.lost_infinities + sample.lost_nans == 0 &&
        sample.relative_error() <= kScreenedRelativeError) {
      return *proven;
    }
  }
  return measure({});
}

}  // namespace

absl::StatusOr<Loss> MeasureLoss(ArrayView source, ArrayView result, const CastOptions& options,
                                 const Slice& slice) {
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  SplitIfBothComplex(source, result);
  return Measure(source, result, options.rounding, {slice.index, slice.count});
}

absl::StatusOr<Loss> MeasureLoss(const QuantizedMatrix& source, ArrayView result,
                                 const CastOptions& options, const Slice& slice) {
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  const absl::StatusOr<ReadableMatrix> readable = Check(source, result, options);
  if (!readable.ok()) return readable.status();
  if (result.count == 0) return Loss();
  return Measure(Quantized(*readable, source.parts), result, options.rounding,
                 {slice.index, slice.count});
}

absl::StatusOr<Loss> MeasureLoss(ArrayView source, const QuantizedMatrix& result,
                                 const Slice& slice) {
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  const absl::StatusOr<ReadableMatrix> readable = Check(source, result);
  if (!readable.ok()) return readable.status();
  if (source.count == 0) return Loss();
  return Measure(source, Quantized(*readable, result.parts), {slice.index, slice.count});
}

absl::StatusOr<Loss> ScreenLoss(ArrayView source, ArrayView result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  SplitIfBothComplex(source, result);
  return Confirmed(
      ScreenCast(source, result.encoding.type, options.rounding),
      [&](Coverage coverage) { return Measure(source, result, options.rounding, coverage); });
}

absl::StatusOr<Loss> ScreenLoss(const QuantizedMatrix& source, ArrayView result,
                                const CastOptions& options) {
  const absl::StatusOr<ReadableMatrix> readable = Check(source, result, options);
  if (!readable.ok()) return readable.status();
  if (result.count == 0) return Loss();
  const Quantized quantized(*readable, source.parts);
  return Confirmed(ScreenDequantized(result, options.rounding), [&](Coverage coverage) {
    return Measure(quantized, result, options.rounding, coverage);
  });
}

absl::StatusOr<Loss> ScreenLoss(ArrayView source, const QuantizedMatrix& result,
                                const QuantizeOptions& options) {
  QuantizedMatrix ruled = result;
  ruled.scheme.scale_rule = options.scale_rule.value_or(result.scheme.scale_rule);
  const absl::StatusOr<ReadableMatrix> readable = Check(source, ruled);
  if (!readable.ok()) return readable.status();
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  if (source.count == 0) return Loss();
  const Quantized quantized(*readable, ruled.parts);
  return Confirmed(
      ScreenQuantized(source, quantized, Part(result.parts.scales).view(), options.rounding),
      [&](Coverage coverage) { return Measure(source, quantized, coverage); });
}

}  // namespace numcast
