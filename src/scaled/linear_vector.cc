// Linear quantization on the vector back ends. Each chunk is cast to f32, scaled by a kernel and
// cast to its target, all in the first-level cache.
#include <algorithm>
#include <optional>

#include "kernels/scaled_kernels.h"
#include "scaled/linear.h"
#include "scaled/scale_spreader.h"
#include "scaled/streams.h"
#include "simd/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// One chunk's operands as f32. `zero_points` may be null.
struct Operands {
  const std::byte *in, *scales, *zero_points;
  std::size_t first;
  std::size_t count;  // Padded to a multiple of kBlockValues.
};

// Calls kernel(operands, out) for each chunk, unless `find` has failed or fails here.
template <typename Kernel>
absl::Status ForEachChunk(const ScaledKernels& kernels, RouteFinder& find, const LinearCall& call,
                          ChunkWriter& writer, const Kernel& kernel) {
  ChunkReader reader(find(call.in.encoding, Type::kF32), call.in);
  ScaleSpreader scales(kernels, call, find(call.scales.encoding, Type::kF32), call.scales);
  std::optional<ScaleSpreader> zero_points;
  if (call.zero_points) {
    zero_points.emplace(kernels, call, find(call.zero_points->encoding, Type::kF32),
                        *call.zero_points);
  }
  if (!find.status().ok()) return find.status();

  const FloatEnvironment environment;
  for (std::size_t first = 0; first < call.in.count; first += kChunkValues) {
    const std::size_t count = std::min(kChunkValues, call.in.count - first);
    const std::size_t padded = RoundUp(count, kBlockValues);
    kernel(Operands{reader.Read(first, count, padded), scales.Read(first, count),
                    zero_points ? zero_points->Read(first, count) : nullptr, first, padded},
           writer.Reserve(padded));
    writer.Commit(count);
  }
  return absl::OkStatus();
}

// Divides in any of the four precisions.
class Divider {
 public:
  Divider(const ScaledKernels& kernels, RouteFinder& find, Type precision)
      : divide_(precision == Type::kF64 ? kernels.divide_to_f64 : kernels.divide_to_f32) {
    if (BitWidth(precision) == 16) {
      narrow_ = find(Type::kF32, precision);
      widen_ = find(precision, Type::kF32);
    }
  }

  // The quotients have the precision's type.
  void Run(const Operands& operands, std::byte* out) {
    if (narrow_ == nullptr) return divide_(operands.in, operands.scales, operands.count, out);
    // f32 has more than twice the precision of either, so rounding through it changes nothing.
    const auto round = [&](const std::byte* in, std::byte* rounded) {
      RunRoute(*narrow_, in, out, operands.count);
      RunRoute(*widen_, out, rounded, operands.count);
    };
    round(operands.in, values_);
    round(operands.scales, scales_);
    divide_(values_, scales_, operands.count, values_);
    RunRoute(*narrow_, values_, out, operands.count);
  }

 private:
  DivideValues divide_;
  const Route* narrow_ = nullptr;
  const Route* widen_ = nullptr;
  alignas(64) std::byte values_[kChunkValues * kLaneBytes];
  alignas(64) std::byte scales_[kChunkValues * kLaneBytes];
};

}  // namespace

absl::Status QuantizeLinearVector(Isa isa, const LinearCall& call, const QuotientRule& rule) {
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  RouteFinder find(isa);
  Divider divider(kernels, find, rule.precision);
  if (!call.zero_points) {
    ChunkWriter writer(find(rule.precision, call.out.encoding, rule.rounding, rule.overflow),
                       call.out, rule.random);
    return ForEachChunk(kernels, find, call, writer,
                        [&](const Operands& chunk, std::byte* out) { divider.Run(chunk, out); });
  }

  ChunkWriter writer(find(Type::kS32, call.out.encoding, Rounding::kNearestEven, rule.overflow),
                     call.out);
  const Route* round = find(rule.precision, Type::kS32, rule.rounding);
  const bool is_fused = rule.precision == Type::kF32 && rule.rounding == Rounding::kNearestEven;
  return ForEachChunk(kernels, find, call, writer, [&](const Operands& chunk, std::byte* out) {
    if (is_fused) {
      return kernels.divide_and_shift(chunk.in, chunk.scales, chunk.zero_points, chunk.count, out);
    }
    alignas(64) std::byte quotients[kChunkValues * sizeof(double)];
    divider.Run(chunk, quotients);
    RunRoute(*round, quotients, out, chunk.count,
             {rule.random.seed, rule.random.first_index + chunk.first});
    kernels.add_zero_points(out, chunk.zero_points, chunk.count);
  });
}

absl::Status DequantizeLinearVector(Isa isa, const LinearCall& call) {
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  const Type element = call.in.encoding.type;
  const bool is_exact =
      IsInteger(element) && BitWidth(element) <= 8 && BitWidth(call.scales.encoding.type) <= 16;
  const ScaleValues multiply = is_exact || call.out.encoding.type == Type::kF32
                                   ? kernels.multiply_to_nearest
                                   : kernels.multiply_to_odd;
  RouteFinder find(isa);
  ChunkWriter writer(find(Type::kF32, call.out.encoding), call.out);
  return ForEachChunk(kernels, find, call, writer, [&](const Operands& chunk, std::byte* out) {
    multiply(chunk.in, chunk.scales, chunk.zero_points, chunk.count, out);
  });
}

}  // namespace numcast::internal
