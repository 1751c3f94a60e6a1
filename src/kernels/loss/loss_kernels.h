// Kernels that compare a result with its source, and that sum up an array's magnitudes.
#ifndef NUMCAST_KERNELS_LOSS_LOSS_KERNELS_H_
#define NUMCAST_KERNELS_LOSS_LOSS_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "platform/isa.h"

namespace numcast::internal {

// The square of value i goes into partial sum i % kSquareSums, on every back end.
inline constexpr std::size_t kSquareSums = 8;

// How one side of a comparison holds its values. Only a source is complex.
enum LossLanes : std::uint8_t { kF32Lanes, kF64Lanes, kScaledLanes, kC128Lanes, kLossLanes };

struct LossOperand {
  const std::byte* values;
  // With kScaledLanes, value i is values[i] * scales[i] * tensor_scale. Both arrays are f32.
  const std::byte* scales = nullptr;
  double tensor_scale = 1;
};

// Squares of numbers between these two, and of their differences, are normal doubles.
inline constexpr double kLeastSquared = 0x1p-400;
inline constexpr double kMostSquared = 0x1p400;

struct LossLimits {
  double low, high;    // Values from `low` down and from `high` up overflow.
  double max_element;  // For a result in kScaledLanes.
  double most;         // At most kMostSquared. An f64 lane from here up may have been rounded.
};

// The members are those of Loss.
struct ChunkLoss {
  std::uint64_t overflowed, lost_infinities, lost_nans, became_nan, clipped;
  std::uint64_t lost_imaginary, became_zero;
  double error_squares, source_squares;
};

// `count` is a multiple of kSquareSums. Returns false if a finite f64 lane other than zero is below
// kLeastSquared, or not below limits.most. It needs a FloatEnvironment.
using CompareKernel = bool (*)(const LossOperand& source, const LossOperand& result,
                               std::size_t count, const LossLimits& limits, ChunkLoss& loss);

// A summary of float codes without their signs.
struct Magnitudes {
  std::uint64_t max = 0;
  std::uint64_t above_threshold = 0;
  bool any_negative = false;
};

// Adds `count` codes to `magnitudes`. They are whole batches, and fewer than 2^15.
using MagnitudesKernel = void (*)(const std::byte* in, std::size_t count, std::uint64_t threshold,
                                  Magnitudes& magnitudes);

struct LossKernels {
  CompareKernel compare[kLossLanes][kLossLanes];  // [source][result]
  MagnitudesKernel scan_16_bits, scan_32_bits, scan_64_bits;

  template <Isa kIsa>
  static const LossKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_LOSS_LOSS_KERNELS_H_
