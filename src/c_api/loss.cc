// The C functions that measure loss.
#include "numcast/loss.h"

#include "c_api/arguments.h"
#include "engine/errors.h"

namespace numcast::c_api {
namespace {

numcast_loss LossToC(const Loss& loss) {
  return {loss.overflowed,
          loss.lost_infinities,
          loss.lost_nans,
          loss.became_nan,
          loss.clipped,
          loss.lost_imaginary,
          loss.became_zero,
          {loss.error_squares.fraction, loss.error_squares.exponent},
          {loss.source_squares.fraction, loss.source_squares.exponent},
          loss.screened ? 1 : 0,
          loss.error_norm(),
          loss.source_norm(),
          loss.relative_error()};
}

Loss LossFromC(const numcast_loss& loss) {
  return {loss.overflowed,
          loss.lost_infinities,
          loss.lost_nans,
          loss.became_nan,
          loss.clipped,
          loss.lost_imaginary,
          loss.became_zero,
          {loss.error_squares.fraction, loss.error_squares.exponent},
          {loss.source_squares.fraction, loss.source_squares.exponent},
          loss.screened != 0};
}

constexpr auto kMeasure = [](const auto&... arguments) -> absl::StatusOr<numcast_loss> {
  NUMCAST_ASSIGN_OR_RETURN(const Loss loss, MeasureLoss(arguments...));
  return LossToC(loss);
};

constexpr auto kScreen = [](const auto&... arguments) -> absl::StatusOr<numcast_loss> {
  NUMCAST_ASSIGN_OR_RETURN(const Loss loss, ScreenLoss(arguments...));
  return LossToC(loss);
};

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

numcast_status numcast_measure_cast_loss(const numcast_array* source, const numcast_array* result,
                                         const numcast_cast_options* options, numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kMeasure, in.Array("source", source), in.Array("result", result),
                    Options(in, options));
  });
}

numcast_status numcast_measure_dequantize_loss(const numcast_quantized_matrix* source,
                                               const numcast_array* result,
                                               const numcast_cast_options* options,
                                               numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kMeasure, MatrixOf(in, "source", source),
                    in.Array("result", result), Options(in, options));
  });
}

numcast_status numcast_measure_quantize_loss(const numcast_array* source,
                                             const numcast_quantized_matrix* result,
                                             numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kMeasure, in.Array("source", source),
                    MatrixOf(in, "result", result));
  });
}

numcast_status numcast_screen_cast_loss(const numcast_array* source, const numcast_array* result,
                                        const numcast_cast_options* options, numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kScreen, in.Array("source", source), in.Array("result", result),
                    Options(in, options));
  });
}

numcast_status numcast_screen_dequantize_loss(const numcast_quantized_matrix* source,
                                              const numcast_array* result,
                                              const numcast_cast_options* options,
                                              numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kScreen, MatrixOf(in, "source", source),
                    in.Array("result", result), Options(in, options));
  });
}

numcast_status numcast_screen_quantize_loss(const numcast_array* source,
                                            const numcast_quantized_matrix* result,
                                            const numcast_quantize_options* options,
                                            numcast_loss* loss) {
  return Call([&](Arguments& in) {
    return in.Store("loss", loss, kScreen, in.Array("source", source),
                    MatrixOf(in, "result", result), Options(in, options));
  });
}

numcast_status numcast_add_loss(numcast_loss* total, const numcast_loss* more) {
  return Call([&](Arguments& in) {
    in.Present("more", more);
    return in.Store("total", total, [&] { return LossToC(LossFromC(*total) += LossFromC(*more)); });
  });
}
