// MeasureLoss and ScreenLoss behind their argument checks.
#ifndef NUMCAST_OPS_LOSS_MEASURE_H_
#define NUMCAST_OPS_LOSS_MEASURE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "numcast/loss.h"
#include "ops/quantize/call.h"

namespace numcast::internal {

// A checked matrix that has values.
struct Quantized {
  Quantized(const ReadableMatrix& readable, const QuantizedView& parts)
      : decoder(readable.decoder),
        matrix(readable.geometry,
               Parts{{}, parts.elements, parts.scales, parts.zero_points}.addresses()) {}

  const Decoder& decoder;
  Matrix matrix;
};

// Partial sums start anew with each chunk, so its size is part of the result's last bits.
inline constexpr std::size_t kComparedValues = 1024;

struct Value {
  Unpacked real;
  Unpacked imaginary = {};
};

// Which values are compared.
struct Coverage {
  std::size_t slice = 0, slices = 1;
  // A sample is a few hundred values from the start, from the end, and from every 32 Ki in between.
  // Its count of overflows may leave out the values that were clamped.
  bool is_sample = false;
};

// For checked arguments, of which at most one is complex. They fail only if memory runs out.
absl::StatusOr<Loss> Measure(const ArrayView& source, const ArrayView& result, Rounding rounding,
                             Coverage coverage);
absl::StatusOr<Loss> Measure(const Quantized& source, const ArrayView& result, Rounding rounding,
                             Coverage coverage);
absl::StatusOr<Loss> Measure(const ArrayView& source, const Quantized& result, Coverage coverage);

// The screening functions return nothing if the loss has to be measured.
using Screened = absl::StatusOr<std::optional<Loss>>;
Screened ScreenCast(const ArrayView& source, PrimitiveType target, Rounding rounding);
Screened ScreenDequantized(const ArrayView& result, Rounding rounding);
Screened ScreenQuantized(const ArrayView& source, const Quantized& result, const ArrayView& scales,
                         Rounding rounding);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_LOSS_MEASURE_H_
