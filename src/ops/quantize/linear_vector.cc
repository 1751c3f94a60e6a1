// Linear quantization on the vector back ends. Each chunk is cast to f32, scaled by a kernel and
// cast to its target, all in the first-level cache.
#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/quantize/scaled_kernels.h"
#include "ops/quantize/linear.h"
#include "ops/quantize/scale_spreader.h"
#include "ops/quantize/streams.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// Calls kernel(operands, out, first index) for each chunk, unless `find` has failed or fails here.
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
  const std::size_t scale_mask = scales.is_uniform() ? kBlockValues - 1 : SIZE_MAX;
  for (std::size_t first = 0, count = 0; first < call.in.count; first += count) {
    count = std::min(scales.Room(), call.in.count - first);
    const std::size_t padded = RoundUp(count, kBlockValues);
    kernel({reader.Read(first, count, padded), scales.Read(first, count),
            zero_points ? zero_points->Read(first, count) : nullptr, scale_mask, padded},
           writer.Reserve(padded), first);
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
  void Run(const LinearOperands& operands, std::byte* out) {
    if (narrow_ == nullptr) return divide_(operands, out);
    // f32 has more than twice the precision of either, so rounding through it changes nothing.
    const auto round = [&](const std::byte* in, std::size_t count, std::byte* rounded) {
      RunRoute(*narrow_, in, out, count);
      RunRoute(*widen_, out, rounded, count);
    };
    round(operands.in, operands.count, values_);
    round(operands.scales, std::min(operands.count - 1, operands.scale_mask) + 1, scales_);
    divide_({values_, scales_, nullptr, operands.scale_mask, operands.count}, values_);
    RunRoute(*narrow_, values_, out, operands.count);
  }

 private:
  LinearKernel divide_;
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
    return ForEachChunk(
        kernels, find, call, writer,
        [&](const LinearOperands& chunk, std::byte* out, std::size_t) { divider.Run(chunk, out); });
  }

  ChunkWriter writer(find(Type::kS32, call.out.encoding, Rounding::kNearestEven, rule.overflow),
                     call.out);
  const Route* round = find(rule.precision, Type::kS32, rule.rounding);
  const bool is_fused = rule.precision == Type::kF32 && rule.rounding == Rounding::kNearestEven;
  return ForEachChunk(kernels, find, call, writer,
                      [&](const LinearOperands& chunk, std::byte* out, std::size_t first) {
                        if (is_fused) return kernels.divide_and_shift(chunk, out);
                        alignas(64) std::byte quotients[kChunkValues * sizeof(double)];
                        divider.Run(chunk, quotients);
                        RunRoute(*round, quotients, out, chunk.count,
                                 {rule.random.seed, rule.random.first_index + first});
                        kernels.add_zero_points(chunk, out);
                      });
}

absl::Status DequantizeLinearVector(Isa isa, const LinearCall& call) {
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  const Type element = call.in.encoding.type;
  const bool is_exact =
      IsInteger(element) && BitWidth(element) <= 8 && BitWidth(call.scales.encoding.type) <= 16;
  const LinearKernel multiply = is_exact || call.out.encoding.type == Type::kF32
                                    ? kernels.multiply_to_nearest
                                    : kernels.multiply_to_odd;
  RouteFinder find(isa);
  ChunkWriter writer(find(Type::kF32, call.out.encoding), call.out);
  return ForEachChunk(
      kernels, find, call, writer,
      [&](const LinearOperands& chunk, std::byte* out, std::size_t) { multiply(chunk, out); });
}

}  // namespace numcast::internal
