// The fused kernels that quantize MX floats to nearest-even; encode_kernels.h describes each. They
// never multiply: a block's scale moves the point from which the encoder counts binades.
#ifndef NUMCAST_KERNELS_QUANTIZE_MX_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_MX_ENCODERS_H_

#include "kernels/cast/bit_packing.h"
#include "kernels/cast/float_encoders.h"
#include "kernels/cast/float_loaders.h"
#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/value_lanes.h"
#include "simd/nibbles.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::kMxBlockValues;
using internal::kMxChunkValues;

template <ValueLanes kValues>
bool ScanMx(const std::byte* in, const internal::ScaleParameters& scale,
            const ElementParameters& element, std::byte* scales, internal::MxChunk& chunk) {
  constexpr std::size_t kBlocks = kMxChunkValues / kMxBlockValues;
  constexpr s16 kBinade = 1 << BF16::kMantissaBits;
  u16 origins[kBlocks];
#pragma GCC unroll 1
  for (std::size_t first = 0; first < kBlocks; first += kLanes<u16>) {
    const std::byte* values = in + first * kMxBlockValues * kValueBytes<kValues>;
    std::byte* narrowed = chunk.codes + first * kMxBlockValues * sizeof(u16);
    const Vec<s16> maxima =
        BlockMaxima<u16, kMxBlockValues>([&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          if constexpr (kValues == kBF16Values) {
            return Load<u16>(values, i);
          } else {
            const Vec<u16> codes =
                ToOddBF16(PackHalves(As<u32>(LoadToOdd<kValues>(values, i)),
                                     As<u32>(LoadToOdd<kValues>(values, i + kFloatLanes))));
            Store(codes, narrowed, i);
            return codes;
          }
        });
    const Vec<s16> codes = PowerOfTwoCodes(Min(maxima, Splat<s16>(BF16::kInfinity - 1)), scale);
    const Vec<s16> origin = Splat<s16>(element.origin) + (codes - s16{BF16::kBias}) * kBinade;
    if (AnyBitSet(origin < kBinade || maxima >= s16{BF16::kInfinity} ? maxima : Vec<s16>{})) {
      return false;
    }
    StoreNarrowed<u8>(codes, scales, first);
    Store(Max(origin, Splat<s16>(kBinade)), origins, first);
  }
  // A load can fill a vector with 32 bits, but with 16 only through a shuffle.
  for (std::size_t first = 0; first < kBlocks; first += kLanes<u32>) {
    const Vec<u32> origin = LoadWidened<u32, u16>(origins, first);
    Store(origin << 16 | origin, chunk.origins, first);
  }
  return true;
}

// SmallFloatEncoder::Scaled for fp4 magnitudes below 8, in two thirds of the instructions. All of
// fp4's midpoints lie on quarters of a binade, so the quarter that a value has passed decides.
template <int kIndexBits = 4>
class Fp4Encoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit Fp4Encoder(const CastParameters&) : find_(kCodesLessOne) {}

  NUMCAST_ALWAYS_INLINE Vec<u8> Scaled(const SignedSizes& a, Vec<u16> a_origin,
                                       const SignedSizes& b, Vec<u16> b_origin) const {
    const Vec<u8> quarters =
        PackSaturatedUnsigned(Quarters(a.sizes, a_origin), Quarters(b.sizes, b_origin));
    const Vec<u8> sign = As<u8>(PackSaturated(a.signs, b.signs) < 0) & 8;
    return find_(Max(quarters, Splat<u8>(5))) + Min(quarters, Splat<u8>(1)) + sign;
  }

 private:
  // By the count modulo 16, for counts from 5 to 20. The midpoints 0.75, 1.25, 1.75, 2.5, 3.5 and 5
  // start the counts 7, 10, 12, 14, 16 and 18.
  static constexpr u8 kCodesLessOne[] = {5, 5, 6, 6, 6, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4};

  // How many quarters of a binade a magnitude lies above 0.25, rounded up.
  NUMCAST_ALWAYS_INLINE static Vec<s16> Quarters(Vec<u16> codes, Vec<u16> origin) {
    constexpr u16 kQuarter = 1 << (BF16::kMantissaBits - 2);
    // The ties that go up, 0.75, 1.75 and 3.5, are those whose mantissa starts with a 1.
    const auto is_upper = As<u16>((codes & u16{2 * kQuarter}) == u16{2 * kQuarter});
    const Vec<u16> magnitude = codes - is_upper;
    return AsSigned(SubtractSaturated(magnitude, origin + u16{3 * kQuarter + 1}) / kQuarter);
  }

  ByteTable<kIndexBits> find_;
};

template <int kBits, int kMantissaBits>
using SmallEncoder = std::conditional_t<kBits == 4 && kHasByteTables, Fp4Encoder<>,
                                        SmallFloatEncoder<kMantissaBits, kNearestEvenRule>>;

NUMCAST_ALWAYS_INLINE SignedSizes SplitSigns(Vec<u16> codes) {
  return {codes & BF16::kMagnitudeMask, AsSigned(codes)};
}

template <int kBits, int kMantissaBits, bool kInPackOrder>
void EncodeMx(const std::byte* codes, const u32* origins, const ElementParameters& element,
              std::byte* elements, std::uintptr_t upcoming) {
  constexpr std::size_t kSources = kInPackOrder ? 4 : 2;
  const SmallEncoder<kBits, kMantissaBits> encoder(*element.cast);
  const auto encode = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
#pragma GCC unroll 4
    for (std::size_t line = 0; line < kLanes<u8>; line += 16) {
      // NOLINTNEXTLINE(*-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming + (i + line) * sizeof(float)));
    }
    const u32* origin = origins + i / kMxBlockValues;
    return encoder.Scaled(SplitSigns(Load<u16>(codes, i)), As<u16>(Splat<u32>(origin[0])),
                          SplitSigns(Load<u16>(codes, i + kLanes<u16>)),
                          As<u16>(Splat<u32>(origin[kLanes<u16> / kMxBlockValues])));
  };
  for (std::size_t i = 0; i < kMxChunkValues; i += 2 * kLanes<u8>) {
    const Vec<u8> first = encode(i);
    const Vec<u8> second = encode(i + kLanes<u8>);
    if constexpr (kBits == 4) {
      Store(FromPackOrder<2 * kSources>(PackNibbles(first, second)), elements, i / 2);
    } else if constexpr (kBits == 6) {
      StorePacked<kBits>(FromPackOrder<kSources>(first), elements, i);
      StorePacked<kBits>(FromPackOrder<kSources>(second), elements, i + kLanes<u8>);
    } else {
      Store(FromPackOrder<kSources>(first), elements, i);
      Store(FromPackOrder<kSources>(second), elements, i + kLanes<u8>);
    }
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_MX_ENCODERS_H_
