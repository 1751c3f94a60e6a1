// Fused kernels for 16-bit values under the f32 scales that they themselves gave.
//
// Such a scale is length / steps, rounded. A value x has the ideal quotient x * steps / length. If
// x * steps, and length times a midpoint between two elements, each have at most 20 bits, then that
// quotient is either the midpoint or more than 2^-20 of itself away from it. Rounding the scale
// moves all those ties to one side, which the sign of length - steps * scale tells. So a product
// with 1 / scale, moved by 2^-21 toward that side, rounds as the exact quotient does. If the scale
// is exact, ties stay ties, and a reciprocal in two parts is precise enough to hit them.
#ifndef NUMCAST_KERNELS_QUANTIZE_SHORT_QUOTIENT_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_SHORT_QUOTIENT_ENCODERS_H_

#include "kernels/quantize/fused_encoders.h"

namespace numcast::simd {
namespace {

// Two vectors of f32 from one of 16-bit values. Those of bf16 are in pack order.
template <ValueLanes kValues, bool kSizes>
NUMCAST_ALWAYS_INLINE Halves<Vec<float>> ShortQuotients(const std::byte* in, std::size_t i,
                                                        const TileVectors& tile) {
  const auto times = [&](Vec<float> values) NUMCAST_INLINE_LAMBDA {
    return Fma(values, tile.leading, values * tile.trailing);
  };
  if constexpr (kValues == kBF16Values) {
    const Vec<u16> codes = Load<u16>(in, i) & Splat<u16>(kSizes ? BF16::kMagnitudeMask : 0xffff);
    return {times(As<float>(Join<0>(Vec<u16>{}, codes))),
            times(As<float>(Join<1>(Vec<u16>{}, codes)))};
  } else {
    const Vec<float> a = LoadValues<kValues>(in, i), b = LoadValues<kValues>(in, i + kFloatLanes);
    return {times(kSizes ? Abs(a) : a), times(kSizes ? Abs(b) : b)};
  }
}

template <ValueLanes kValues>
inline constexpr std::size_t kPackedSources = kValues == kBF16Values ? 2 : 4;

template <ValueLanes kValues>
bool EncodeShortIntegers(const Stretch& stretch, const Factors& factors,
                         const ElementParameters& element, std::size_t ahead) {
  const IntegerPacker pack(element);
  const std::byte* in = stretch.in;
  EncodeBatches<kValues>(stretch, factors, element, ahead,
                         [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
                           const auto integers = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
                             const TileVectors tile = tile_of(j);
                             const auto q =
                                 ShortQuotients<kValues, false>(in, i + j * kFloatLanes, tile);
                             return PackSaturated(NearestS32(q.low), NearestS32(q.high)) +
                                    PackSaturated(tile.zero_point, tile.zero_point);
                           };
                           return pack.Codes<kPackedSources<kValues>>(integers(0), integers(2));
                         });
  return true;
}

template <ValueLanes kValues>
bool EncodeShortFloats(const Stretch& stretch, const Factors& factors,
                       const ElementParameters& element, std::size_t ahead) {
  const AddingEncoder encoder(element.mantissa_bits, element.least_normal);
  const Vec<u8> sign_bit = Splat<u8>(element.sign_bit),
                least_signed = Splat<u8>(element.least_signed);
  const std::byte* in = stretch.in;
  EncodeBatches<kValues>(
      stretch, factors, element, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto codes = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const auto q = ShortQuotients<kValues, true>(in, i + j * kFloatLanes, tile_of(j));
          return encoder(q.low, q.high);
        };
        const auto with_signs = [&](Vec<u8> sizes, Vec<s8> signs) NUMCAST_INLINE_LAMBDA {
          return sizes |
                 (As<u8>((signs < 0) & (AsSigned(sizes) >= AsSigned(least_signed))) & sign_bit);
        };
        const Vec<u8> sizes = PackSaturatedUnsigned(codes(0), codes(2));
        const Vec<s8> signs = PackSigns(Load<u16>(in, i), Load<u16>(in, i + kLanes<u16>));
        return kValues == kBF16Values ? FromPackOrder(with_signs(sizes, signs))
                                      : with_signs(FromPackOrder<4>(sizes), FromPackOrder(signs));
      });
  return true;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SHORT_QUOTIENT_ENCODERS_H_
