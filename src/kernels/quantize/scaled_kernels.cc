#include "kernels/quantize/scaled_kernels.h"

#include "kernels/cast/float_loaders.h"
#include "kernels/quantize/block_quantizers.h"
#include "kernels/quantize/linear_quantizers.h"
#include "kernels/quantize/mx_encoders.h"
#include "kernels/quantize/scaled_arithmetic.h"
#include "numcast/scalar/convert.h"
#include "simd/nibbles.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::BlockProduct;
using internal::kMxProduct;
using internal::kNvProduct;
using internal::kNvProductToOdd;

struct Fp4Values {
  constexpr Fp4Values() {
    for (u32 code = 0; code < 16; ++code) {
      codes[code] =
          static_cast<u32>(ConvertBits(PrimitiveType::kF4E2M1FN, PrimitiveType::kF32, code));
    }
  }
  u32 codes[16] = {};
};
constexpr Fp4Values kFp4Values;

template <bool kFromFp4, BlockProduct kProduct>
void MultiplyByBlock(const std::byte* elements, const std::byte* scales, std::size_t blocks,
                     const BlockParameters& parameters, std::byte* out) {
  constexpr std::size_t kBlock = kProduct == kMxProduct ? kMxBlockValues : kNvBlockValues;
  const Vec<float> tensor_scale = Splat<float>(parameters.tensor_scale);
  const u32* scale_values = parameters.scale_values;
  for (std::size_t block = 0; block < blocks; ++block) {
    PrefetchAhead<kBlock * sizeof(float)>(out + block * kBlock * sizeof(float));
    const u32 scale_code = scale_values[static_cast<u8>(scales[block])];
    const Vec<float> scale = As<float>(Splat<u32>(scale_code));
    const auto multiply = [=](Vec<float> values) NUMCAST_INLINE_LAMBDA {
      if constexpr (kProduct == kMxProduct) return values * scale;
      if constexpr (kProduct == kNvProduct) return values * scale * tensor_scale;
      if constexpr (kProduct == kNvProductToOdd) return ProductToOdd(values * scale, tensor_scale);
    };
    const auto store_block = [=](const auto& product) NUMCAST_INLINE_LAMBDA {
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < kBlock; lane += kLanes<u32>) {
        Store(product(lane), out, block * kBlock + lane);
      }
    };
    if constexpr (!kFromFp4) {
      store_block([=](std::size_t lane) NUMCAST_INLINE_LAMBDA {
        return WithCanonicalNaN(multiply(Load<float>(elements, block * kBlock + lane)));
      });
    } else if (__builtin_expect(scale_code == (F32::kInfinity | F32::kQuietBit), 0)) {
      store_block([=](std::size_t) NUMCAST_INLINE_LAMBDA { return scale; });
    } else {
      const NibbleTable products(kFp4Values.codes, multiply);
      store_block([&](std::size_t lane) NUMCAST_INLINE_LAMBDA {
        return products(elements + block * (kBlock / 2) + lane / 2);
      });
    }
  }
}

void MultiplyBF16(const std::byte* scales, const BlockParameters& parameters, std::byte* codes) {
  constexpr u32 kOne = BF16::kBias << BF16::kMantissaBits;
  const u32* scale_values = parameters.scale_values;
  for (std::size_t block = 0; block < kChunkValues / kMxBlockValues; ++block) {
    const Vec<u16> exponent =
        Splat<u16>((scale_values[static_cast<u8>(scales[block])] >> 16) - kOne);
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kMxBlockValues; lane += kLanes<u16>) {
      const std::size_t i = block * kMxBlockValues + lane;
      const Vec<u16> elements = Load<u16>(codes, i);
      const Vec<s16> magnitude = AsSigned(elements & BF16::kMagnitudeMask);
      const auto moves = (magnitude > 0) & (magnitude < s16{BF16::kInfinity});
      Store(magnitude > s16{BF16::kInfinity} ? Splat<u16>(BF16::kInfinity | BF16::kQuietBit)
                                             : elements + (exponent & AsUnsigned(moves)),
            codes, i);
    }
  }
}

template <std::size_t kBlock>
NUMCAST_ALWAYS_INLINE void SpreadScalesOver(internal::ScaleRun run, std::size_t count,
                                            std::byte* out) {
  // Each turn writes a whole block, and the next one overwrites what a short block had too much.
  std::size_t left_in_row = run.row_length - run.column;
  std::size_t left_in_block = kBlock - run.column % kBlock;
  for (std::size_t i = 0; i < count; left_in_block = kBlock) {
    const Vec<u32> scale = Splat<u32>(run.values[static_cast<u8>(*run.codes++)]);
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kBlock; lane += kLanes<u32>) Store(scale, out, i + lane);
    const std::size_t length = Min(left_in_block, left_in_row);
    i += length;
    left_in_row = left_in_row == length ? run.row_length : left_in_row - length;
  }
}

void SpreadScales(const internal::ScaleRun& run, std::size_t count, std::byte* out) {
  if (run.block_size == kMxBlockValues) return SpreadScalesOver<kMxBlockValues>(run, count, out);
  SpreadScalesOver<kNvBlockValues>(run, count, out);
}

void MultiplyToF64(const std::byte* elements, const std::byte* scales, float tensor_scale,
                   std::size_t count, std::byte* out) {
  const Vec<double> factor = Splat<double>(tensor_scale);
  for (std::size_t i = 0; i < count; i += kLanes<double>) {
    const Vec<double> element = F32ToF64(Load<float, kLanes<double>>(elements, i));
    const Vec<double> scale = F32ToF64(Load<float, kLanes<double>>(scales, i));
    Store(WithCanonicalNaN(element * scale * factor), out, i);
  }
}

template <std::size_t kRow, int kBits = internal::kMxElements[kRow].bits,
          int kMantissaBits = internal::kMxElements[kRow].mantissa_bits>
constexpr internal::MxEncoders kMxEncoders = {EncodeMx<kBits, kMantissaBits, false>,
                                              EncodeMx<kBits, kMantissaBits, true>};
static_assert(std::size(internal::kMxElements) == 5, "list the new row's encoders below");

u32 MaxFinite(const std::byte* in, std::size_t count) {
  Vec<s32> max{};
  for (std::size_t i = 0; i < count; i += kLanes<u32>) {
    const Vec<s32> magnitude = As<s32>(Abs(Load<float>(in, i)));
    max = Max(max, magnitude < s32{F32::kInfinity} ? magnitude : Vec<s32>{});
  }
  return static_cast<u32>(MaxOfEach([max](std::size_t) NUMCAST_INLINE_LAMBDA { return max; })[0]);
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const ScaledKernels& ScaledKernels::For<simd::kIsa>() {
  using namespace simd;
  static constexpr ScaledKernels kKernels = {
      DivideMx,
      DivideNv<false>,
      DivideNv<true>,
      ScanMx<PrimitiveType::kF32>,
      ScanMx<PrimitiveType::kF16>,
      ScanMx<PrimitiveType::kBF16>,
      {kMxEncoders<0>, kMxEncoders<1>, kMxEncoders<2>, kMxEncoders<3>, kMxEncoders<4>},
      {{MultiplyByBlock<false, kMxProduct>, MultiplyByBlock<false, kNvProduct>,
        MultiplyByBlock<false, kNvProductToOdd>},
       {MultiplyByBlock<true, kMxProduct>, MultiplyByBlock<true, kNvProduct>,
        MultiplyByBlock<true, kNvProductToOdd>}},
      MultiplyBF16,
      SpreadScales,
      MultiplyToF64,
      MaxFinite,
      Repeat,
      Divide<float>,
      Divide<double>,
      AddZeroPoints,
      DivideAndShift,
      ShiftAndMultiply<false>,
      ShiftAndMultiply<true>};
  return kKernels;
}

}  // namespace numcast::internal
