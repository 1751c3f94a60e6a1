// Linear quantization on the vector back ends. Each chunk is cast to f32, scaled by a kernel and
// cast to its target, all in the first-level cache.
#include <algorithm>
#include <cstdint>

#include "engine/chunks.h"
#include "engine/errors.h"
#include "kernels/quantize/scaled_kernels.h"
#include "ops/quantize/linear.h"
#include "ops/quantize/scale_spreader.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// Quotients in another precision than f32 need buffers of their own. Short chunks keep those within
// the limit on the stack.
constexpr std::size_t kShortChunkValues = 256;

// Calls kernel(operands, out, first index) for each chunk of up to `chunk` values.
template <typename Kernel>
absl::Status ForEachChunk(const ScaledKernels& kernels, const LinearCall& call, std::size_t chunk,
                          ChunkWriter& writer, const Kernel& kernel) {
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(call.in, Type::kF32));
  ScaleSpreader scales(kernels, call, chunk), zero_points(kernels, call, chunk);
  NUMCAST_RETURN_IF_ERROR(scales.Open(call.scales));
  if (call.zero_points) NUMCAST_RETURN_IF_ERROR(zero_points.Open(*call.zero_points));

  const FloatEnvironment environment;
  const std::size_t scale_mask = scales.is_uniform() ? kBatchValues - 1 : SIZE_MAX;
  for (std::size_t first = 0, count = 0; first < call.in.count; first += count) {
    count = std::min(scales.Room(), call.in.count - first);
    const std::size_t padded = RoundUp(count, kBatchValues);
    kernel({reader.Read(first, count, padded), scales.Read(first, count),
            call.zero_points ? zero_points.Read(first, count) : nullptr, scale_mask, padded},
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
  alignas(64) std::byte values_[kShortChunkValues * kLaneBytes];
  alignas(64) std::byte scales_[kShortChunkValues * kLaneBytes];
};

}  // namespace

absl::Status QuantizeLinearVector(Isa isa, const LinearCall& call, const QuotientRule& rule) {
  const ScaledKernels& kernels = *VectorKernels<ScaledKernels>(isa);
  RouteFinder find(isa);
  Divider divider(kernels, find, rule.precision);
  const Route* round = call.zero_points ? find(rule.precision, Type::kS32, rule.rounding) : nullptr;
  NUMCAST_RETURN_IF_ERROR(find.status());
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(
      call.zero_points
          ? writer.Open(Type::kS32, call.out, Rounding::kNearestEven, rule.overflow)
          : writer.Open(rule.precision, call.out, rule.rounding, rule.overflow, rule.random));

  const bool in_f32 = rule.precision == Type::kF32;
  const bool is_fused = in_f32 && rule.rounding == Rounding::kNearestEven;
  return ForEachChunk(kernels, call, in_f32 ? kChunkValues : kShortChunkValues, writer,
                      [&](const LinearOperands& chunk, std::byte* out, std::size_t first) {
                        if (round == nullptr) return divider.Run(chunk, out);
                        if (is_fused) return kernels.divide_and_shift(chunk, out);
                        alignas(64) std::byte buffer[kShortChunkValues * sizeof(double)];
                        std::byte* quotients = in_f32 ? out : buffer;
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
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(writer.Open(Type::kF32, call.out));
  return ForEachChunk(
      kernels, call, kChunkValues, writer,
      [&](const LinearOperands& chunk, std::byte* out, std::size_t) { multiply(chunk, out); });
}

}  // namespace numcast::internal
