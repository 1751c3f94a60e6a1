// The kernels that first find the quotients and then round them; encode_kernels.h describes them.
#ifndef NUMCAST_KERNELS_QUANTIZE_STEPWISE_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_STEPWISE_ENCODERS_H_

#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::ElementKind;
using internal::kByRule;
using internal::kRandom;
using internal::kToNearest;
using internal::RoundKind;

// Stores make(tile)(i) for each vector.
template <ValueLanes kValues, typename Make>
NUMCAST_ALWAYS_INLINE void StoreQuotients(const Stretch stretch, std::size_t ahead,
                                          const Make& make) {
  ForEachTile(stretch,
              [&](std::size_t tile, std::size_t first, std::size_t end) NUMCAST_INLINE_LAMBDA {
                const auto quotients = make(tile);
                for (std::size_t i = first; i < end; i += kFloatLanes) {
                  PrefetchAhead<kFloatLanes * kValueBytes<kValues>>(
                      stretch.in + i * kValueBytes<kValues>, ahead);
                  Store(quotients(i), stretch.out, i);
                }
              });
}

// f64 holds each product of a scale and a number at which the rounding changes. So a value that is
// not that product is at least a last place from it, and its f64 quotient is not that number.
template <ValueLanes kValues, bool kKeepsTiny>
NUMCAST_ALWAYS_INLINE void DivideInF64(const Stretch& stretch, const Factors& factors, bool sticky,
                                       std::size_t ahead) {
  const std::byte* const in = stretch.in;
  StoreQuotients<kValues>(stretch, ahead, [&](std::size_t tile) NUMCAST_INLINE_LAMBDA {
    const double exact = double{factors.high[tile]} + factors.low[tile];
    const auto divide = [scale = Splat<double>(exact),
                         reciprocal = Splat<double>(kHasFma ? 1 / exact : 0)](
                            Vec<double> values) NUMCAST_INLINE_LAMBDA {
      if constexpr (kKeepsTiny) {
        // All quotients of such values round alike, as long as they are not zero.
        const Vec<double> least = Abs(scale) * 0x1p-100;
        values = ((Abs(values) < least) & (values != 0)) ? (values < 0 ? -least : least) : values;
      }
      return kHasFma ? RefinedQuotient(values, scale, reciprocal) : values / scale;
    };
    return [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      return NarrowedToOdd<24>(Each(divide, LoadExactly<kValues>(in, i)), sticky);
    };
  });
}

template <ValueLanes kValues>
void Divide(const Stretch& stretch, const Factors& factors, const ElementParameters& element,
            RoundKind kind, std::size_t ahead) {
  const std::byte* const in = stretch.in;
  const bool sticky = kind != kRandom;
  // make(values, scale, reciprocal) gives the quotients.
  const auto in_f32 = [&](const auto& make) NUMCAST_INLINE_LAMBDA {
    StoreQuotients<kValues>(stretch, ahead, [&](std::size_t tile) NUMCAST_INLINE_LAMBDA {
      const Vec<float> scale = Splat<float>(factors.high[tile] + factors.low[tile]);
      const Vec<float> reciprocal = Splat<float>(factors.reciprocal[tile]);
      return [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
        return make(LoadValues<kValues>(in, i), scale, reciprocal);
      };
    });
  };
  using V = Vec<float>;
  if (element.division == internal::kByReciprocal) {
    return in_f32([](V values, V, V reciprocal)
                      NUMCAST_INLINE_LAMBDA { return values * reciprocal; });
  }
  if (element.division == internal::kInF32) {
    return in_f32([](V values, V scale, V) NUMCAST_INLINE_LAMBDA { return values / scale; });
  }
  if constexpr (kHasFma && !kIsWide<kValues>) {
    if (!element.has_tensor_scale) {
      return in_f32([sticky](V values, V scale, V reciprocal) NUMCAST_INLINE_LAMBDA {
        return QuotientToOdd(values, scale, reciprocal, sticky);
      });
    }
  }
  if (kIsWide<kValues> && element.has_powers_of_two) {
    return StoreQuotients<kValues>(stretch, ahead, [&](std::size_t tile) NUMCAST_INLINE_LAMBDA {
      return [=, reciprocal = factors.reciprocal[tile]](std::size_t i)
                 NUMCAST_INLINE_LAMBDA { return LoadToOdd<kValues>(in, i, sticky) * reciprocal; };
    });
  }
  if (kind == kByRule) return DivideInF64<kValues, true>(stretch, factors, sticky, ahead);
  DivideInF64<kValues, false>(stretch, factors, sticky, ahead);
}

// Rounds quotients to the codes of integers or small floats, in their own lanes.
template <ElementKind kKind, RoundKind kRound>
class ElementRounder {
 public:
  NUMCAST_ALWAYS_INLINE explicit ElementRounder(const ElementParameters& element)
      : nearest_(element.mantissa_bits, element.least_normal),
        ceiling_(Splat<float>(kKind == internal::kFloats ? element.highest : 0x1p14f)),
        least_normal_(Splat<float>(element.least_normal)),
        mantissa_bits_(element.mantissa_bits),
        positive_addend_(Splat<s32>(element.addends[0])),
        negative_addend_(Splat<s32>(element.addends[1])),
        odd_flip_(Splat<s32>(element.odd_flip)),
        sign_bit_(Splat<s32>(element.sign_bit)),
        least_signed_(Splat<s32>(element.least_signed)),
        range_(Splat<s32>(element.max - element.min)),
        least_(Splat<s32>(element.min + element.bias)) {}

  // `above_least` is the zero point less the least element.
  NUMCAST_ALWAYS_INLINE Vec<s32> operator()(Vec<float> quotients, Vec<s32> above_least,
                                            const u16* random, std::size_t i) const {
    const Vec<s32> negative = As<s32>(quotients) >> 31;
    const Vec<float> sizes = MinOfFloats(Abs(quotients), ceiling_);
    if constexpr (kKind == internal::kFloats) {
      const Vec<s32> codes = FloatCodes(sizes, negative, random, i);
      return codes | (codes >= least_signed_ ? negative & sign_bit_ : Vec<s32>{});
    } else {
      const Vec<s32> whole =
          kRound == kToNearest
              ? NearestS32(MaxOfFloats(MinOfFloats(quotients, ceiling_), -ceiling_))
              : (Rounded(sizes * 0x1p16f, negative, random, i) ^ negative) - negative;
      return Min(Max(whole + above_least, Vec<s32>{}), range_) + least_;
    }
  }

 private:
  // From a magnitude in units of 2^-16.
  NUMCAST_ALWAYS_INLINE Vec<s32> Rounded(Vec<float> scaled, Vec<s32> negative, const u16* random,
                                         std::size_t i) const {
    const Vec<s32> fixed = TruncateToS32(scaled);
    if constexpr (kRound == kRandom)
      return (fixed + AsSigned(LoadWidened<u32, u16>(random, i))) >> 16;
    const Vec<s32> addend = positive_addend_ ^ ((positive_addend_ ^ negative_addend_) & negative);
    const Vec<s32> odd = fixed | (IntegerToFloat(fixed) < scaled ? Splat<s32>(1) : Vec<s32>{});
    return (odd + (addend ^ (odd_flip_ & -(fixed >> 16 & 1)))) >> 16;
  }

  NUMCAST_ALWAYS_INLINE Vec<s32> FloatCodes(Vec<float> sizes, Vec<s32> negative, const u16* random,
                                            std::size_t i) const {
    if constexpr (kRound == kToNearest) return AsSigned(nearest_(sizes).codes);
    const Vec<u32> binade = As<u32>(MaxOfFloats(sizes, least_normal_)) & F32::kInfinity;
    // 2^16 over the last place of the binade's elements.
    const auto inverse = static_cast<u32>(2 * F32::kBias + 16 + mantissa_bits_)
                         << F32::kMantissaBits;
    return Rounded(sizes * As<float>(inverse - binade), negative, random, i) +
           AsSigned((binade - As<u32>(least_normal_)) >> (F32::kMantissaBits - mantissa_bits_));
  }

  MagnitudeRounder nearest_;
  Vec<float> ceiling_, least_normal_;
  int mantissa_bits_;
  Vec<s32> positive_addend_, negative_addend_, odd_flip_, sign_bit_, least_signed_, range_, least_;
};

NUMCAST_ALWAYS_INLINE void StoreAsBytes(const std::byte* codes, const Stretch stretch, u8 mask) {
  for (std::size_t i = 0; i < stretch.count; i += kLanes<u8>) {
    const auto vector = [&](std::size_t j)
                            NUMCAST_INLINE_LAMBDA { return Load<u32>(codes, i + j * kFloatLanes); };
    Store(static_cast<Vec<u8>>(Narrow<u8>(vector) & mask), stretch.out, i);
  }
}

template <ElementKind kKind, RoundKind kRound>
bool RoundQuotients(std::byte* quotients, const Stretch& stretch, const Factors& factors,
                    const ElementParameters& element, const u16* random) {
  const ElementRounder<kKind, kRound> round(element);
  Vec<s32> largest{};
  const auto run = [&](std::size_t tile, std::size_t first, std::size_t end) NUMCAST_INLINE_LAMBDA {
    const Vec<s32> above_least = Splat<s32>(factors.zero_point[tile]);
    for (std::size_t i = first; i < end; i += kFloatLanes) {
      const Vec<float> values = Load<float>(quotients, i);
      largest = Max(largest, As<s32>(Abs(values)));
      Store(round(values, above_least, random, i), quotients, i);
    }
  };
  if (element.has_zero_points) {
    ForEachTile(stretch, run);
  } else {
    run(stretch.first_tile, 0, stretch.count);
  }
  StoreAsBytes(quotients, stretch, element.code_mask);
  return !AnyBitSet(largest >= s32{F32::kInfinity});
}

inline bool FindCodebookEntries(std::byte* quotients, const Stretch& stretch, const Factors&,
                                const ElementParameters& element, const u16*) {
  float midpoints[kCodebookSize];
  for (std::size_t i = 0; i < kCodebookSize; ++i) midpoints[i] = element.midpoints[i];
  for (std::size_t i = 0, count = stretch.count; i < count; i += kFloatLanes) {
    Store(FindEntries(Load<float>(quotients, i), midpoints), quotients, i);
  }
  StoreAsBytes(quotients, stretch, element.code_mask);
  return true;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_STEPWISE_ENCODERS_H_
