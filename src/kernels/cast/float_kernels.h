// Conversions that pass through f32 lanes: a source, which fills them, fused with a sink, which
// empties them.
#ifndef NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_
#define NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/cast/cast_kernel.h"
#include "kernels/rows.h"
#include "platform/isa.h"

namespace numcast::internal {

// The ToOdd sources keep enough bits for a target of 16 bits or fewer. The other wide ones round in
// the processor's mode.
enum class F32Source : std::uint8_t {
  kF32,
  kF16,
  kBF16,
  kS8,
  kU8,
  kS16,
  kU16,
  kS32,
  kU32,
  kS64,
  kU64,
  kF64,
  kS32ToOdd,
  kU32ToOdd,
  kS64ToOdd,
  kU64ToOdd,
  kF64ToOdd,
  kF64ToOddNeverZero,  // Also keeps values below f32's range from becoming zero.
};

// The integer results round in the processor's mode and clamp.
enum class SinkResult : std::uint8_t {
  kF32,
  kF64,
  kF16,
  kBF16,
  kSmallFloat,
  kByte,
  kInt16,
  kS32,
  kU32,
  kTruncatedS32,  // Toward zero in any mode, where the processor has that.
};

struct F32Sink {
  SinkResult result;
  bool saturates = false;    // For a float of 16 bits or more. A small one reads its parameters.
  RuleKind rule = kAnyRule;  // For f16, kAnyRule is the processor's mode.
  int mantissa_bits = 0;     // Of a small float.

  constexpr bool operator==(const F32Sink& other) const {
    return result == other.result && saturates == other.saturates && rule == other.rule &&
           mantissa_bits == other.mantissa_bits;
  }
};

// The sinks that are built.
inline constexpr F32Sink kF32Sinks[] = {
    {SinkResult::kF32},
    {SinkResult::kF32, true},
    {SinkResult::kF64},
    {SinkResult::kF16, false, kNearestEvenRule},
    {SinkResult::kF16, false, kAnyRule},
    {SinkResult::kF16, true, kAnyRule},
    {SinkResult::kBF16, false, kNearestEvenRule},
    {SinkResult::kBF16, false, kAnyRule},
    {SinkResult::kBF16, false, kStochasticRule},
    {SinkResult::kBF16, true, kNearestEvenRule},
    {SinkResult::kBF16, true, kAnyRule},
    {SinkResult::kBF16, true, kStochasticRule},
    {SinkResult::kSmallFloat, false, kNearestEvenRule, 1},
    {SinkResult::kSmallFloat, false, kNearestEvenRule, 2},
    {SinkResult::kSmallFloat, false, kNearestEvenRule, 3},
    {SinkResult::kSmallFloat, false, kNearestEvenRule, 4},
    {SinkResult::kSmallFloat, false, kAnyRule, 1},
    {SinkResult::kSmallFloat, false, kAnyRule, 2},
    {SinkResult::kSmallFloat, false, kAnyRule, 3},
    {SinkResult::kSmallFloat, false, kAnyRule, 4},
    {SinkResult::kByte},
    {SinkResult::kInt16},
    {SinkResult::kS32},
    {SinkResult::kU32},
    {SinkResult::kTruncatedS32},
};

// The sinks that a source has a kernel with, beside plain f32. Only hot pairs are worth their size.
enum Fusions : unsigned {
  kWithSaturatedF32 = 1 << 0,
  kWithF64 = 1 << 1,
  kWithF16 = 1 << 2,  // In the processor's mode.
  kWithSaturatedF16 = 1 << 3,
  kWithBF16 = 1 << 4,  // To nearest-even.
  kWithSmallFloats = 1 << 5,
  kWithIntegers = 1 << 6,  // Of up to 16 bits, and s32.
  kWithTheRest = 1 << 7,
};

struct F32SourceRow {
  F32Source source;
  std::size_t bytes;
  unsigned fusions;
};

inline constexpr F32SourceRow kF32Sources[] = {
    {F32Source::kF32, 4, ~0u},
    {F32Source::kF16, 2, kWithSaturatedF32 | kWithF64 | kWithBF16 | kWithIntegers},
    {F32Source::kBF16, 2,
     kWithSaturatedF32 | kWithF64 | kWithF16 | kWithSaturatedF16 | kWithSmallFloats |
         kWithIntegers},
    {F32Source::kS8, 1, kWithF64 | kWithF16 | kWithBF16},
    {F32Source::kU8, 1, kWithF64 | kWithF16 | kWithBF16},
    {F32Source::kS16, 2, kWithF64 | kWithF16 | kWithBF16},
    {F32Source::kU16, 2, kWithF64 | kWithF16 | kWithBF16},
    {F32Source::kS32, 4, 0},
    {F32Source::kU32, 4, 0},
    {F32Source::kS64, 8, 0},
    {F32Source::kU64, 8, 0},
    {F32Source::kF64, 8, kWithSaturatedF32},
    {F32Source::kS32ToOdd, 4, kWithF16 | kWithBF16},
    {F32Source::kU32ToOdd, 4, kWithF16 | kWithBF16},
    {F32Source::kS64ToOdd, 8, kWithF16 | kWithBF16},
    {F32Source::kU64ToOdd, 8, kWithF16 | kWithBF16},
    {F32Source::kF64ToOdd, 8, kWithF16 | kWithBF16},
    {F32Source::kF64ToOddNeverZero, 8, 0},
};

// The hottest pairs are built a second time, with stores that bypass the cache.
struct StreamedPair {
  F32Source source;
  F32Sink sink;
};

inline constexpr StreamedPair kStreamedPairs[] = {
    {F32Source::kF16, {SinkResult::kF32}},
    {F32Source::kBF16, {SinkResult::kF32}},
    {F32Source::kS8, {SinkResult::kF32}},
    {F32Source::kU8, {SinkResult::kF32}},
    {F32Source::kS64, {SinkResult::kF32}},
    {F32Source::kF64, {SinkResult::kF32}},
    {F32Source::kF32, {SinkResult::kF16, false, kNearestEvenRule}},
    {F32Source::kBF16, {SinkResult::kF16}},
    {F32Source::kF32, {SinkResult::kBF16, false, kNearestEvenRule}},
    {F32Source::kF16, {SinkResult::kBF16, false, kNearestEvenRule}},
    {F32Source::kF64ToOdd, {SinkResult::kBF16, false, kNearestEvenRule}},
    {F32Source::kF32, {SinkResult::kByte}},
    {F32Source::kF32, {SinkResult::kSmallFloat, false, kNearestEvenRule, 2}},
    {F32Source::kF32, {SinkResult::kSmallFloat, false, kNearestEvenRule, 3}},
    {F32Source::kBF16, {SinkResult::kSmallFloat, false, kNearestEvenRule, 3}},
};

struct FusedKernel : KernelPair {
  FloatUse float_use = FloatUse::kNone;
};

struct FloatKernels {
  // Every source has plain f32, and f32 has every sink but those that the processor lacks for f16.
  // For any other pair that is not fused, `run` is null.
  FusedKernel Find(F32Source source, const F32Sink& sink) const {
    for (std::size_t row = 0; row < std::size(kF32Sources); ++row) {
      if (kF32Sources[row].source == source && Contains(kF32Sinks, sink)) {
        return fused[row][IndexOf(kF32Sinks, sink)];
      }
    }
    return {};
  }

  FusedKernel fused[std::size(kF32Sources)][std::size(kF32Sinks)];

  template <Isa kIsa>
  static const FloatKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_
