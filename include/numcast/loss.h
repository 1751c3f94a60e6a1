// Measures what a cast or a quantization lost.
//
//   absl::Status status = Cast(floats, halves);
//   absl::StatusOr<Loss> loss = MeasureLoss(floats, halves);
//   if (loss.ok() && loss->overflowed != 0) ...
//
// Each function takes the source, the result that was made from it, and the options that made it.
// The record does not depend on the CPU or on the caller's floating-point mode. They all return
// InvalidArgument for unequal counts, and for a view or an option that the conversion would refuse.
#ifndef NUMCAST_LOSS_H_
#define NUMCAST_LOSS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/cast.h"
#include "numcast/internal/api.h"
#include "numcast/quantize.h"

namespace numcast {

// fraction * 2^exponent. A double alone would overflow or underflow on the squares of f64 values.
struct SumOfSquares {
  double fraction = 0;  // 0, or from 1 to below 2.
  std::int32_t exponent = 0;
};

// Between complex types, each part counts as a value.
struct NUMCAST_API Loss {
  // A value is in at most one of these five.
  //
  // Finite values that round past the target's range, whether they then became infinite or NaN, or
  // were clamped or wrapped. Under kStochastic, all that lie past it. In a scheme, those that
  // reach the power of two above the largest element, times the largest scale.
  std::uint64_t overflowed = 0;
  std::uint64_t lost_infinities = 0;  // Infinities that became a number or NaN.
  std::uint64_t lost_nans = 0;        // NaNs that became a number.
  // Other finite values that became NaN: with their tile, below zero in a type without a sign, or
  // as zero in f8e8m0fnu.
  std::uint64_t became_nan = 0;
  // Other values larger in size than any that their tile's scale allows. It is 0 for ggml's types,
  // and with zero points or scales of f64.
  std::uint64_t clipped = 0;

  std::uint64_t lost_imaginary = 0;  // Imaginary parts other than zero that a real target dropped.
  std::uint64_t became_zero = 0;     // Finite values that were not zero.

  // Of result - source, and of the source, over the values that are finite in both. A finite
  // imaginary part that was dropped is in both sums.
  SumOfSquares error_squares;
  SumOfSquares source_squares;

  // Whether ScreenLoss left some values unmeasured.
  bool screened = false;

  // The Euclidean norms. One that no double holds gives the largest double.
  double error_norm() const;
  double source_norm() const;
  // Their quotient, whatever their size. It is 0 without an error, and infinite if there is one but
  // the source is all zeros.
  double relative_error() const;

  // Adds the loss of more values. The sums are rounded, so add in a fixed order for fixed bits.
  Loss& operator+=(const Loss& other);
};

// The loss of Cast, of Dequantize and of Quantize. A matrix has no gaps and is not transposed. The
// losses of all slices add up to that of the whole.
NUMCAST_API absl::StatusOr<Loss> MeasureLoss(ArrayView source, ArrayView result,
                                             const CastOptions& options = {},
                                             const Slice& slice = {});
NUMCAST_API absl::StatusOr<Loss> MeasureLoss(const QuantizedMatrix& source, ArrayView result,
                                             const CastOptions& options = {},
                                             const Slice& slice = {});
NUMCAST_API absl::StatusOr<Loss> MeasureLoss(ArrayView source, const QuantizedMatrix& result,
                                             const Slice& slice = {});

// The relative error that ScreenLoss rules out.
inline constexpr double kScreenedRelativeError = 0.5;

// A check that is cheap enough for every conversion. It looks at magnitudes or at scales, and if
// they prove the loss harmless, and a sample of the result bears that out, it returns a record that
// is `screened`. Otherwise it returns what MeasureLoss does. Add up the records of a tensor's
// chunks, and in that total:
//
// - overflowed, lost_infinities, lost_nans, became_nan and lost_imaginary are exact.
// - If it is not `screened`, so is everything else.
// - If it is, became_zero and clipped may be too low, and the norms answer only one question: if
//   relative_error() is at most kScreenedRelativeError, so is the true one. Above that, only
//   MeasureLoss of the whole tensor can tell. This happens only if some chunk truly is above it.
//
// So a caller that cannot read the tensor again uses MeasureLoss from the start.
//
// The sample is 256 values in every 32 Ki, and the last ones. Some cases are always measured: a
// chunk with a NaN or an infinity, a complex source with a real target, a target of pred or
// f8e8m0fnu, dequantizing to a type without a NaN, fp4 in a mode other than the two nearest ones,
// MXFP4 under kCeil, searched scales, integers in tiles that are long for their width, and schemes
// with zero points, a codebook or ggml's blocks.
NUMCAST_API absl::StatusOr<Loss> ScreenLoss(ArrayView source, ArrayView result,
                                            const CastOptions& options = {});
NUMCAST_API absl::StatusOr<Loss> ScreenLoss(const QuantizedMatrix& source, ArrayView result,
                                            const CastOptions& options = {});
// Of the options, only scale_rule and rounding have an effect.
NUMCAST_API absl::StatusOr<Loss> ScreenLoss(ArrayView source, const QuantizedMatrix& result,
                                            const QuantizeOptions& options);

}  // namespace numcast

#endif  // NUMCAST_LOSS_H_
