// The rules of tile_rules.h for scales and elements, in the GPU's float arithmetic. The tests hold
// the results to those rules.
#ifndef NUMCAST_INTERNAL_DEVICE_TILES_H_
#define NUMCAST_INTERNAL_DEVICE_TILES_H_

#include <cstdint>

#include "numcast/internal/device_elements.h"
#include "numcast/internal/device_schemes.h"

namespace numcast::internal::device {

// For f32, bf16 or f16. Any NaN gives a code above that of infinity.
template <Type kValues, int kBits>
NUMCAST_DEVICE std::uint32_t LargestCode(const Codes<kBits>& values) {
  std::uint32_t largest = values.words[0];
  if constexpr (kValues == Type::kF32) {
    largest <<= 1;
    NUMCAST_UNROLL
    for (int i = 1; i < kBits / 32; ++i) largest = Max(largest, values.words[i] << 1);
    return largest >> 1;
  } else {
    NUMCAST_UNROLL
    for (int i = 1; i < kBits / 32; ++i) largest = LargerSizes<kValues>(largest, values.words[i]);
    largest = LargerSizes<kValues>(largest, Permute(largest, largest, 0x1032));
    return ToBits(FloatOf<kValues>(largest)) & kMagnitudeMask;
  }
}

struct TensorScale {
  NUMCAST_DEVICE TensorScale(float scale) : value(scale), by_highest_fp4(6, scale) {}

  float value;
  Divisor<true> by_highest_fp4;
};

NUMCAST_DEVICE std::uint32_t HeldToBounds(const TileConstants& constants, int code) {
  return static_cast<std::uint32_t>(Min(Max(code, static_cast<int>(constants.least_scale)),
                                        static_cast<int>(constants.largest_scale)));
}

// NVFP4's scale before its bounds, for any finite amax. If the highest element would overflow the
// values' type, the scale steps down until it is in range.
template <Type kValues, Type kElement>
NUMCAST_DEVICE std::uint32_t FiniteScaleUnder(float tensor_scale, float amax) {
  constexpr Type kScale = Type::kF8E4M3FN;
  constexpr std::uint32_t kHighest = LargestValue(kElement), kLargest = LargestValue(kValues);
  const auto highest = FromBits<float>(kHighest);
  std::uint32_t code = Max(CvtPair<kScale>(QuotientInF64(amax, highest, tensor_scale), 0), 1u);
  const auto top_less = [&](std::uint32_t limit) {
    return static_cast<int>(ToBits(TimesPlus(Times(highest, FloatOf<kScale>(code)), tensor_scale,
                                             Minus(FromBits<float>(limit)))));
  };
  if constexpr (kValues == Type::kF32) {
    if (top_less(0) != kF32Infinity) return code;
  } else {
    constexpr std::uint32_t kOverflows = LargestThatFits(kValues) + 1;
    if (top_less(kOverflows) < 0) return code;
  }
  NUMCAST_KEEP_LOOP
  while (code > 1 && top_less(kLargest) > 0) --code;
  return code;
}

template <Type kValues, Type kElement>
NUMCAST_RARE std::uint32_t AnyScaleUnder(TileConstants constants, float tensor_scale, float amax) {
  constexpr auto kNan = static_cast<std::uint32_t>(FormatOf(Type::kF8E4M3FN).nan_code());
  if (ToBits(amax) >= kF32Infinity) return kNan;
  return HeldToBounds(constants,
                      static_cast<int>(FiniteScaleUnder<kValues, kElement>(tensor_scale, amax)));
}

// ChooseScale, from the f32 code of amax.
template <Type kValues, Type kElement, Type kScale>
NUMCAST_DEVICE std::uint32_t ScaleCode(const TileConstants& constants, std::uint32_t amax,
                                       [[maybe_unused]] const TensorScale& tensor_scale) {
  constexpr std::uint32_t kHighest = LargestValue(kElement);
  constexpr auto kNan = static_cast<std::uint32_t>(FormatOf(kScale).nan_code());
  const auto size = FromBits<float>(amax);
  int code = 0;
  if constexpr (kScale == Type::kF8E8M0FNU) {
    code =
        static_cast<int>((amax + constants.carry) >> 23) - (static_cast<int>(kHighest >> 23) - 127);
  } else if constexpr (kScale == Type::kF32) {
    // The divisor has at most 7 bits, so no quotient lies within 2^-8 of a step from a tie. One
    // correction comes far closer than that.
    constexpr float kReciprocal = 1 / FromBits<float>(kHighest);
    const float estimate = Times(size, kReciprocal);
    const float remainder = TimesPlus(Minus(estimate), FromBits<float>(kHighest), size);
    code = static_cast<int>(ToBits(TimesPlus(remainder, kReciprocal, estimate)));
  } else {
    constexpr std::uint32_t kHalfOfLargest = LargestValue(kValues) - (1 << 23);
    const Divisor<true>& divisor = tensor_scale.by_highest_fp4;
    const std::uint32_t quotient = kValues == Type::kF32
                                       ? divisor.WithSticky(size)
                                       : ToBits(divisor.Estimate(size)) | divisor.ShortSticky();
    const bool holds = kValues == Type::kF32 ? divisor.CanCorrect(size) : divisor.CanEstimate();
    return amax < (holds ? kHalfOfLargest : 0)
               ? HeldToBounds(constants, static_cast<int>(CvtPair<kScale>(quotient, 0)))
               : AnyScaleUnder<kValues, kElement>(constants, tensor_scale.value, size);
  }
  return amax < kF32Infinity ? HeldToBounds(constants, code) : kNan;
}

// Rounds kCount values to elements. kInF32 is for the quotients that are rounded to f32, and
// kIsRandom for stochastic rounding.
template <Type kValues, Type kElement, Type kScale, int kCount, bool kInF32, bool kIsRandom>
class ElementRounder {
 public:
  static constexpr int kValueBits = BitWidth(kValues), kElementBits = BitWidth(kElement);
  using Values = Codes<kCount * kValueBits>;
  using Elements = Codes<kCount * kElementBits>;
  using Random = Codes<kIsRandom ? 16 * kCount : 32>;

  NUMCAST_DEVICE static Elements Round(const Values& values, std::uint32_t largest,
                                       std::uint32_t scale, float tensor_scale, bool by_reciprocal,
                                       const Random& random) {
    if constexpr (kScale == Type::kF8E8M0FNU) {
      // The products are exact, or too small to matter.
      const std::uint32_t reciprocal = (254 - scale) << 23;
      if ((scale < 254) & (largest < kF32Infinity)) {
        if constexpr (kValueBits == 16 && kElement == Type::kF4E2M1FN && !kIsRandom &&
                      !HasCvtPair(kElement)) {
          return Fp4InPairs(values, 127 - static_cast<int>(scale));
        } else {
          return RoundAll(values, 0, random,
                          [=](float x) { return ToBits(Times(x, FromBits<float>(reciprocal))); });
        }
      }
    } else {
      const Divisor<kHasFactor> divisor(FactorOf(scale), LongPartOf(scale, tensor_scale));
      constexpr bool kCorrects = kIsRandom || kInF32 || kValues == Type::kF32;
      if (kCorrects ? divisor.CanCorrect(FromBits<float>(largest))
                    : divisor.CanEstimate() & (largest < kF32Infinity)) {
        return RoundQuotients(values, divisor, by_reciprocal, random);
      }
    }
    return RoundAny(values, scale, tensor_scale, by_reciprocal, random);
  }

 private:
  static constexpr bool kHasFactor = kScale == Type::kF8E4M3FN;
  static constexpr int kOctetWords = Octet<kElement>::kWords;

  NUMCAST_DEVICE static float FactorOf(std::uint32_t scale) {
    return kHasFactor ? FloatOf<kScale>(scale) : 1;
  }
  NUMCAST_DEVICE static float LongPartOf(std::uint32_t scale, float tensor_scale) {
    return kHasFactor ? tensor_scale : FloatOf<kScale>(scale);
  }

  NUMCAST_DEVICE static Elements RoundQuotients(const Values& values,
                                                const Divisor<kHasFactor>& divisor,
                                                [[maybe_unused]] bool by_reciprocal,
                                                const Random& random) {
    if constexpr (kIsRandom) {
      return RoundAll(values, 0, random, [&](float x) { return divisor.Truncated(x); });
    } else if constexpr (kInF32) {
      const float reciprocal = divisor.Reciprocal();
      if (by_reciprocal) {
        return RoundAll(values, 0, random, [&](float x) { return ToBits(Times(x, reciprocal)); });
      }
      return RoundAll(values, 0, random, [&](float x) { return divisor.Nearest(x, reciprocal); });
    } else if constexpr (kValues == Type::kF32) {
      return RoundAll(values, 0, random, [&](float x) { return divisor.WithSticky(x); });
    } else {
      return RoundAll(values, divisor.ShortSticky(), random,
                      [&](float x) { return ToBits(divisor.Estimate(x)); });
    }
  }

  NUMCAST_DEVICE static Octet<kElement> RoundOctet(const WideOctet& quotients,
                                                   [[maybe_unused]] std::uint32_t sticky,
                                                   [[maybe_unused]] const Random& random,
                                                   [[maybe_unused]] int octet) {
    if constexpr (kIsRandom) {
      const std::uint32_t* own = random.words + 4 * octet;
      return RandomElements<kElement>(quotients, {{own[0], own[1], own[2], own[3]}});
    } else {
      return NearestElements<kElement>(quotients, sticky);
    }
  }

  template <typename Divide>
  NUMCAST_DEVICE static Elements RoundAll(const Values& values, std::uint32_t sticky,
                                          const Random& random, const Divide& divide) {
    Elements elements;
    NUMCAST_UNROLL
    for (int octet = 0; octet < kCount / kOctet; ++octet) {
      WideOctet quotients;
      NUMCAST_UNROLL
      for (int i = 0; i < kOctet; ++i) {
        quotients.words[i] =
            divide(FloatOf<kValues>(values.template Get<kValueBits>(kOctet * octet + i)));
      }
      const Octet<kElement> rounded = RoundOctet(quotients, sticky, random, octet);
      NUMCAST_UNROLL
      for (int i = 0; i < kOctetWords; ++i)
        elements.words[octet * kOctetWords + i] = rounded.words[i];
    }
    return elements;
  }

  // Of the values times 2^exponent. In f16 that takes two factors, and exponents beyond their reach
  // give the same elements.
  NUMCAST_DEVICE static Elements Fp4InPairs(const Values& values, int exponent) {
    constexpr bool kIsF16 = kValues == Type::kF16;
    if (kIsF16) exponent = Min(Max(exponent, -28), 28);
    const int first = kIsF16 ? exponent >> 1 : exponent;
    const auto times = [](std::uint32_t pair, int power) {
      const auto field = static_cast<std::uint32_t>(power + ExponentBias(kValues));
      // Adding -0 keeps the sign of a zero.
      return TimesPlusInPairs<kValues>(pair, field * (kBothHalves << MantissaBits(kValues)),
                                       ~kPairMagnitudeMask);
    };
    Elements elements;
    NUMCAST_UNROLL
    for (int octet = 0; octet < kCount / kOctet; ++octet) {
      Codes<128> products;
      NUMCAST_UNROLL
      for (int i = 0; i < 4; ++i) {
        products.words[i] = times(values.words[4 * octet + i], first);
        if (kIsF16) products.words[i] = times(products.words[i], exponent - first);
      }
      elements.words[octet] = Fp4OfPairs<kValues>(products).words[0];
    }
    return elements;
  }

  // For values that are not finite, and scales that are extreme or not positive.
  NUMCAST_RARE static Elements RoundAny(Values values, std::uint32_t scale, float tensor_scale,
                                        bool by_reciprocal, Random random) {
    constexpr auto kNan =
        static_cast<std::uint32_t>(HasNaN(kElement) ? FormatOf(kElement).nan_code() : 0);
    const float factor = FactorOf(scale), long_part = LongPartOf(scale, tensor_scale);
    const float divisor = Times(factor, long_part);
    Elements elements = {};
    if (Exceeds(ToBits(divisor), kF32Infinity)) return elements;
    NUMCAST_KEEP_LOOP
    for (int i = 0; i < kCount; ++i) {
      const float x = FloatOf<kValues>(values.template Shift<kValueBits>());
      std::uint32_t quotient = 0;
      if constexpr (kInF32) {
        quotient = ToBits(Times(Over(by_reciprocal ? 1 : x, divisor), by_reciprocal ? x : 1));
      } else {
        quotient = QuotientInF64(x, factor, long_part);
      }
      const std::uint32_t code =
          RoundOctet({{quotient}}, 0, random, 0).template Get<kElementBits>(0);
      elements.template Shift<kElementBits>(Exceeds(quotient, kF32Infinity) ? kNan : code);
      random.template Shift<16>();
    }
    return elements;
  }
};

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_TILES_H_
