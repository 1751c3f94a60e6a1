// Conversions between f32 or f64 lanes and the codes of any FloatFormat whose normal values are
// normal in those lanes. They need the processor's default mode.
#ifndef NUMCAST_KERNELS_CAST_FORMAT_KERNELS_H_
#define NUMCAST_KERNELS_CAST_FORMAT_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/cast/cast_kernel.h"
#include "numcast/internal/format_rules.h"
#include "platform/isa.h"

namespace numcast::internal {

struct FormatParameters {
  RoundingRule rule;
  EdgeCodes edges[2];  // For positive and for negative values.
  int mantissa_bits, min_exponent;
  bool has_subnormals, has_zero, has_infinity, has_nan_for_negative_zero;
  std::uint32_t sign_bit, magnitude_mask;
  std::uint32_t payload_mask,
      read_payload_mask;  // Of the NaNs that are written, and that are read.
};

// For the kernel that rounds values where they are, as codes of its lanes.
struct RoundParameters {
  RoundingRule rule;
  int dropped_bits;
  std::uint64_t least_normal, max;
  std::uint64_t magic;        // Its last place is the format's least positive value.
  std::uint64_t overflow[2];  // What a positive and a negative value past the largest become.
  bool has_sign, has_negative_zero, has_parity_of_lanes;
};

// Each takes whole batches, in arrays that do not overlap. Codes beside f32 lanes are indexed by
// their WidthIndex, and those beside f64 lanes have 32 bits.
struct FormatKernels {
  using Encode = void (*)(const std::byte* in, std::byte* out, std::size_t count,
                          const FormatParameters& format, const std::uint16_t* random);
  // False if a value is left to the general kernel, since it is not finite or has a sign that the
  // format lacks.
  using EncodeBySums = bool (*)(const std::byte* in, std::byte* out, std::size_t count,
                                const FormatParameters& format);
  using Decode = void (*)(const std::byte* in, std::byte* out, std::size_t count,
                          const FormatParameters& format);

  Encode from_f32[3][2], from_f64[2];  // The last index is 1 for stochastic rounding.
  // In the processor's mode, for a format with a zero, fewer mantissa bits than f32, and a least
  // positive value of at most 2^104. The last index is 1 for a directed mode.
  EncodeBySums by_sums[3][2];
  Decode to_f32[3], to_f64;

  // A round trip without codes, for such formats, in the processor's mode. Its arrays may be the
  // same. It stops before a batch that EncodeBySums would refuse, and returns the count so far.
  using Round = std::size_t (*)(const std::byte* in, std::byte* out, std::size_t count,
                                const RoundParameters& format);
  Round round[2][2];  // For f32 and f64 lanes; to nearest-even and in a directed mode.

  template <Isa kIsa>
  static const FormatKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_FORMAT_KERNELS_H_
