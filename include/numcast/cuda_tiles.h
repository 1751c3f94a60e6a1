// Quantizes the values that the threads of your own CUDA kernel hold in registers, with the CPU's
// bits. It is header-only, and numcast::cuda's fast kernels are built from it.
// examples/cuda/rms_norm_fp8.cu is a whole program.
//
//   using Quantizer = cuda::TileQuantizer<kBF16, kF8E4M3FN, kF32>;
//   Quantizer quantizer;  // On the host. The kernel takes it as an argument.
//   cuda::Status status = Quantizer::Create(*SchemeFromName("fp8-g128"), {}, quantizer);
//
//   // In the kernel, where eight adjacent lanes hold a tile:
//   const auto values = cuda::Packed<kBF16, 16>::Load(in + first);
//   const float largest = cuda::LargestAmongLanes(cuda::LargestMagnitude(values), 8);
//   const float scale = quantizer.ScaleFor(largest);
//   quantizer.Elements(values, largest, scale).Store(elements + first);
//
// Geometry::ScaleIndex tells where the scale goes, and works in kernels too.
#ifndef NUMCAST_CUDA_TILES_H_
#define NUMCAST_CUDA_TILES_H_

#include <cuda_runtime.h>

#include <cstdint>
#include <optional>
#include <string>

#include "numcast/cuda.h"
#include "numcast/internal/device_tiles.h"

namespace numcast::cuda {

// kCount values in registers, as they lie in memory. kCount is a power of two, and at least 8.
template <PrimitiveType kType, int kCount>
struct Packed {
  static_assert(kCount >= 8 && (kCount & (kCount - 1)) == 0);
  static constexpr int kBits = BitWidth(kType);

  // The place is aligned to the size of all the values, or to 16 bytes if that is less.
  NUMCAST_DEVICE static Packed Load(const void* place) {
    return {internal::device::Load<kCount * kBits>(place)};
  }
  NUMCAST_DEVICE void Store(void* place) const { internal::device::Store(place, codes); }

  NUMCAST_DEVICE static Packed Of(const NativeType<kType> (&values)[kCount]) {
    Packed packed = {};
    NUMCAST_UNROLL
    for (int i = 0; i < kCount; ++i) packed.codes.template Put<kBits>(i, ToBits(values[i]));
    return packed;
  }
  NUMCAST_DEVICE NativeType<kType> operator[](int index) const {
    return FromBits<NativeType<kType>>(codes.template Get<kBits>(index));
  }

  internal::device::Codes<kCount * kBits> codes;
};

// Here and below, a magnitude is a float without a sign, and a NaN is the largest of all.
template <PrimitiveType kValues, int kCount>
NUMCAST_DEVICE float LargestMagnitude(const Packed<kValues, kCount>& values) {
  return FromBits<float>(internal::device::LargestCode<kValues>(values.codes));
}

// Unlike fmaxf, it keeps a NaN.
NUMCAST_DEVICE float Larger(float a, float b) {
  return FromBits<float>(internal::device::Max(ToBits(a), ToBits(b)));
}

// The largest in each group of `lanes` adjacent lanes, a power of two. The whole warp calls it.
NUMCAST_DEVICE float LargestAmongLanes(float own, unsigned lanes) {
  NUMCAST_UNROLL
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    if (distance >= lanes) break;
    own = Larger(own, __shfl_xor_sync(~0u, own, static_cast<int>(distance)));
  }
  return own;
}

NUMCAST_DEVICE float LargestInWarp(float own) {
#if NUMCAST_DEVICE_ARCH >= 800
  return FromBits<float>(__reduce_max_sync(~0u, ToBits(own)));
#else
  return LargestAmongLanes(own, 32);
#endif
}

// Every thread of the block calls it. The block has one dimension, and whole warps.
NUMCAST_DEVICE float LargestInBlock(float own) {
  __shared__ float of_warps[32];
  const unsigned lane = threadIdx.x % 32;
  own = LargestInWarp(own);
  if (lane == 0) of_warps[threadIdx.x / 32] = own;
  __syncthreads();
  own = of_warps[lane < blockDim.x / 32 ? lane : 0];
  __syncthreads();  // The next call may write again.
  return LargestInWarp(own);
}

// How a value becomes an element. It picks the code that a kernel has, so it is a constant.
enum class TileRounding : std::uint8_t {
  kExact,       // QuotientRule::kExact, to nearest-even.
  kInF32,       // QuotientRule::kOnnx or kReciprocal, to nearest-even.
  kStochastic,  // QuotientRule::kExact, with Rounding::kStochastic.
};

// Nothing for other roundings. Under scales that are powers of two, all quotients are exact.
constexpr std::optional<TileRounding> TileRoundingOf(const Scheme& scheme,
                                                     const numcast::QuantizeOptions& options) {
  const bool is_exact = options.quotient.value_or(scheme.quotient) == QuotientRule::kExact ||
                        scheme.scale == PrimitiveType::kF8E8M0FNU;
  if (options.rounding == Rounding::kDefault || options.rounding == Rounding::kNearestEven) {
    return is_exact ? TileRounding::kExact : TileRounding::kInF32;
  }
  if (options.rounding == Rounding::kStochastic && is_exact) return TileRounding::kStochastic;
  return std::nullopt;
}

// For scales of f8e4m3fn. It is positive and finite. Make it once for all of a thread's tiles,
// since that takes a division.
using TensorScale = internal::device::TensorScale;

// For kStochastic. `index` is that of the first of the values among the matrix's elements, plus any
// first_index. An odd one is slow.
struct RandomPlace {
  std::uint64_t seed = 0;
  std::uint64_t index = 0;
};

// Values are of f32, bf16 or f16. Elements are of s8, fp8 or fp4, under scales of f32 or f8e8m0fnu.
// Those of fp4 can also have scales of f8e4m3fn, with a tensor scale.
template <PrimitiveType kValues, PrimitiveType kElement, PrimitiveType kScale,
          TileRounding kRounding = TileRounding::kExact>
class TileQuantizer {
 public:
  static_assert(kValues == PrimitiveType::kF32 || kValues == PrimitiveType::kBF16 ||
                kValues == PrimitiveType::kF16);
  static_assert(kScale != PrimitiveType::kF8E4M3FN || kElement == PrimitiveType::kF4E2M1FN);
  using Scale = NativeType<kScale>;

  TileQuantizer() = default;
  NUMCAST_HOST_DEVICE explicit TileQuantizer(const internal::device::TileConstants& constants)
      : constants_(constants) {}

  // On the host. It takes the options' scale rule, quotient, rounding and bounds, and refuses a
  // scheme or options that are not those of this type. The tile and the layout are up to the
  // kernel.
  static Status Create(const Scheme& scheme, const numcast::QuantizeOptions& options,
                       TileQuantizer& quantizer) {
    const Scheme resolved = internal::device::Resolved(scheme, options);
    std::optional<std::string> error = internal::device::SchemeError(resolved);
    if (!error) error = internal::device::ComputingError(resolved, options);
    if (!error && (EncodingsOf(scheme).elements != kElement || scheme.scale != kScale ||
                   TileRoundingOf(scheme, options) != kRounding)) {
      error =
          internal::Concat(ToString(scheme), " with these options is not for a TileQuantizer of ",
                           kElement, " under ", kScale, " with this TileRounding");
    }
    if (error) return {cudaErrorInvalidValue, *error};
    internal::TileRules rules = internal::RulesOf(resolved, kValues);
    internal::SetScaleBounds(options, rules);
    quantizer.constants_ = internal::device::TileConstants(rules);
    return {};
  }

  // The scale of a tile, from the largest magnitude among its values.
  NUMCAST_DEVICE Scale ScaleFor(float largest, const TensorScale& tensor_scale = 1) const {
    return FromBits<Scale>(internal::device::ScaleCode<kValues, kElement, kScale>(
        constants_, ToBits(largest), tensor_scale));
  }

  // The elements for some of a tile's values, under any scale at all. `largest` is the largest
  // magnitude among them, or among more values that include them.
  template <int kCount>
  NUMCAST_DEVICE Packed<kElement, kCount> Elements(
      const Packed<kValues, kCount>& values, float largest, Scale scale,
      const TensorScale& tensor_scale = 1, [[maybe_unused]] const RandomPlace& place = {}) const {
    constexpr bool kIsRandom = kRounding == TileRounding::kStochastic;
    using Rounder = internal::device::ElementRounder<kValues, kElement, kScale, kCount,
                                                     kRounding == TileRounding::kInF32, kIsRandom>;
    typename Rounder::Random random = {};
    if constexpr (kIsRandom) {
      random = internal::device::RandomSource(place.seed, place.index, kCount).At<kCount>(0);
    }
    return {Rounder::Round(values.codes, ToBits(largest), ToBits(scale), tensor_scale.value,
                           constants_.by_reciprocal, random)};
  }

 private:
  internal::device::TileConstants constants_;
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_TILES_H_
