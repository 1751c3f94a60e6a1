#include "numcast/loss.h"

#include <vector>

#include "arrays.h"
#include "matrix.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

// The sums of a loss depend on where the slices end, so their size must not depend on the threads.
constexpr std::size_t kValuesInASliceOfLoss = 1 << 18;

// `values` is the result if `is_result`, and `other` an array or the parts of a matrix.
nb::dict Measure(nb::handle x, nb::handle other, nb::handle is_result, nb::handle rounding,
                 nb::handle overflow, nb::handle most_threads) {
  const CastOptions options = CastOptionsOf(rounding, overflow, nb::int_(0));
  const bool decodes = nb::cast<bool>(is_result);
  const ArrayView values = Array::ToRead(x).Flat();
  std::optional<Matrix> matrix;
  if (nb::isinstance<nb::list>(other)) matrix = MatrixOf(other);
  const ArrayView result = matrix ? values : ArrayView(Array::ToRead(other).Flat());
  CheckCount(values, matrix ? matrix->count() : result.count);

  std::vector<Loss> losses(values.count / kValuesInASliceOfLoss + 1);
  const auto measure = [&](const Slice& slice) {
    const absl::StatusOr<Loss> loss = !matrix ? MeasureLoss(values, result, options, slice)
                                      : decodes
                                          ? MeasureLoss(matrix->ToRead(), values, options, slice)
                                          : MeasureLoss(values, matrix->ToRead(), slice);
    losses[slice.index] = loss.value_or(Loss());
    return loss.status();
  };
  const std::size_t threads = ThreadsFor(16 * values.count, ThreadsOf(most_threads));
  RunFreely(values.count, [&] { return InSlices(losses.size(), threads, measure); });
  Loss total;
  for (const Loss& loss : losses) total += loss;

  nb::dict fields;
  fields["relative_error"] = total.relative_error();
  fields["error_norm"] = total.error_norm();
  fields["source_norm"] = total.source_norm();
  fields["overflowed"] = total.overflowed;
  fields["clipped"] = total.clipped;
  fields["became_zero"] = total.became_zero;
  fields["became_nan"] = total.became_nan;
  fields["lost_nans"] = total.lost_nans;
  fields["lost_infinities"] = total.lost_infinities;
  fields["lost_imaginary"] = total.lost_imaginary;
  return fields;
}

}  // namespace

void DefineLoss(nb::module_& module) { Define(module, "measure_loss", Measure); }

}  // namespace numcast::python
