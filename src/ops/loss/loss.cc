#include "numcast/loss.h"

#include "engine/checks.h"
#include "engine/errors.h"
#include "ops/loss/measure.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/blocks.h"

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

absl::Status Check(const BlockView& source, const ArrayView& result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(source));
  return CheckResult(source.elements.count, result, options);
}

absl::Status Check(const ArrayView& source, const BlockView& result) {
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"source", source}));
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(result));
  return CheckCounts(source.count, result.elements.count);
}

// Between complex types a cast works part by part.
void SplitIfBothComplex(ArrayView& source, ArrayView& result) {
  if (!IsComplex(source.encoding.type) || !IsComplex(result.encoding.type)) return;
  for (ArrayView* view : {&source, &result}) {
    view->encoding.type = PartType(view->encoding.type);
    view->count *= 2;
  }
}

}  // namespace

absl::StatusOr<Loss> MeasureLoss(ArrayView source, ArrayView result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  SplitIfBothComplex(source, result);
  return Measure(source, result, options.rounding);
}

absl::StatusOr<Loss> MeasureLoss(const BlockView& source, ArrayView result,
                                 const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  return Measure(source, result, options.rounding);
}

absl::StatusOr<Loss> MeasureLoss(ArrayView source, const BlockView& result) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result));
  return Measure(source, result);
}

absl::StatusOr<Loss> MeasureLoss(const BlockView& source, const BlockView& result) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(source));
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(result));
  NUMCAST_RETURN_IF_ERROR(CheckCounts(source.elements.count, result.elements.count));
  return Measure(source, result);
}

absl::StatusOr<Loss> ScreenLoss(ArrayView source, ArrayView result, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  SplitIfBothComplex(source, result);
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<Loss> loss,
                           ScreenCast(source, result.encoding.type, options.rounding));
  return loss ? *loss : Measure(source, result, options.rounding);
}

absl::StatusOr<Loss> ScreenLoss(const BlockView& source, ArrayView result,
                                const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result, options));
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<Loss> loss,
                           ScreenDequantized(result, options.rounding));
  return loss ? *loss : Measure(source, result, options.rounding);
}

absl::StatusOr<Loss> ScreenLoss(ArrayView source, const BlockView& result,
                                const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(Check(source, result));
  NUMCAST_RETURN_IF_ERROR(CheckBlockOptions(result.format, options));
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<Loss> loss,
                           ScreenQuantized(source, result, options));
  return loss ? *loss : Measure(source, result);
}

}  // namespace numcast
