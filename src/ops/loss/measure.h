// MeasureLoss and ScreenLoss behind their argument checks.
#ifndef NUMCAST_OPS_LOSS_MEASURE_H_
#define NUMCAST_OPS_LOSS_MEASURE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "numcast/loss.h"

namespace numcast::internal {

// For checked arguments, of which at most one is complex. They fail only if memory runs out.
absl::StatusOr<Loss> Measure(const ArrayView& source, const ArrayView& result, Rounding rounding);
absl::StatusOr<Loss> Measure(const BlockView& source, const ArrayView& result, Rounding rounding);
absl::StatusOr<Loss> Measure(const ArrayView& source, const BlockView& result);
absl::StatusOr<Loss> Measure(const BlockView& source, const BlockView& result);

// These give nothing if the loss has to be measured.
using Screened = absl::StatusOr<std::optional<Loss>>;
Screened ScreenCast(const ArrayView& source, PrimitiveType target, Rounding rounding);
Screened ScreenDequantized(const ArrayView& result, Rounding rounding);
Screened ScreenQuantized(const ArrayView& source, const BlockView& result,
                         const BlockOptions& options);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_LOSS_MEASURE_H_
