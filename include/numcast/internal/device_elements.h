// Eight codes of f32 to eight elements of fp8, fp4 or s8, and back. Rounding saturates, s8 leaves
// out -128, and a NaN gives anything.
#ifndef NUMCAST_INTERNAL_DEVICE_ELEMENTS_H_
#define NUMCAST_INTERNAL_DEVICE_ELEMENTS_H_

#include <cstdint>

#include "numcast/internal/device_quotients.h"
#include "numcast/internal/random_bits.h"
#include "numcast/internal/tile_rules.h"

namespace numcast::internal::device {

inline constexpr int kOctet = 8;
using WideOctet = Codes<32 * kOctet>;
template <Type kElement>
using Octet = Codes<BitWidth(kElement) * kOctet>;

NUMCAST_SCALAR bool IsFnuz(Type type) {
  return type == Type::kF8E4M3FNUZ || type == Type::kF8E5M2FNUZ;
}

// The f32 codes of 2^exponent, and of a type's largest value.
NUMCAST_SCALAR std::uint32_t PowerOfTwo(int exponent) {
  return exponent > -127 ? static_cast<std::uint32_t>(exponent + 127) << 23
                         : 1u << (exponent + 149);
}
NUMCAST_SCALAR std::uint32_t LargestValue(Type type) {
  return static_cast<std::uint32_t>(
      CodeOfValue(Type::kF32, ValueOfCode(type, FormatOf(type).max_code())));
}

// Whether the target has an instruction for CvtPair. The host runs what Hopper does.
NUMCAST_SCALAR bool HasCvtPair(Type type) {
  if (type == Type::kF4E2M1FN) return NUMCAST_DEVICE_HAS_FP4 != 0;
  return IsOcpFloat(type) && (NUMCAST_DEVICE_ARCH == 0 || NUMCAST_DEVICE_ARCH >= 890);
}

// Byte kByte of four words, which lie `step` apart.
template <std::uint32_t kByte>
NUMCAST_DEVICE std::uint32_t GatherBytes(const WideOctet& octet, int first, int step = 1) {
  const auto two = [&](int i) {
    return Permute(octet.words[i], octet.words[i + step], 0x40 + 0x11 * kByte);
  };
  return Permute(two(first), two(first + 2 * step), 0x5410);
}

// Each of the sizes has the code of a magnitude in byte kByte, and the signs are those of `wide`.
template <Type kElement, std::uint32_t kByte>
NUMCAST_DEVICE Octet<kElement> WithSigns(const WideOctet& sizes, const WideOctet& wide) {
  constexpr std::uint32_t kTopBits = 0x80808080;
  Octet<kElement> elements;
  if constexpr (BitWidth(kElement) == 4) {
    const auto high_nibbles = [&](int first) {
      return Blend(kTopBits, GatherBytes<3>(wide, first, 2),
                   GatherBytes<kByte>(sizes, first, 2) << 4);
    };
    elements.words[0] = Blend(0xf0f0f0f0, high_nibbles(1), high_nibbles(0) >> 4);
  } else {
    NUMCAST_UNROLL
    for (int i = 0; i < 2; ++i) {
      const std::uint32_t codes = GatherBytes<kByte>(sizes, 4 * i);
      std::uint32_t signs = GatherBytes<3>(wide, 4 * i) & kTopBits;
      // Adding 0x7f carries into the top bit of each byte that is not 0.
      if (!IsOcpFloat(kElement)) signs &= codes + ~kTopBits;
      const std::uint32_t ones = signs >> 7;
      elements.words[i] = IsFloat(kElement) ? codes | signs : (codes ^ (ones * 0xff)) + ones;
    }
  }
  return elements;
}

// Without an instruction. For a magnitude x whose binade starts at u, or at the least normal value,
// the last bit of x + u * 2^(23 - mantissa bits) is worth one step between elements. So the sum's
// mantissa counts x's steps, and its exponent the binades below. A constant in that mantissa makes
// up for the two biases.
template <Type kElement>
NUMCAST_DEVICE Octet<kElement> NearestByAdding(const WideOctet& wide) {
  constexpr Format kFormat = FormatOf(kElement);
  constexpr int kDropped = 23 - kFormat.mantissa_bits;
  constexpr std::uint32_t kLargest = LargestValue(kElement);
  constexpr std::uint32_t kLeastNormal = PowerOfTwo(kFormat.min_exponent());
  constexpr std::uint32_t kLeastSum = PowerOfTwo(kFormat.min_exponent() + kDropped);
  constexpr std::uint32_t kFactor = PowerOfTwo(kDropped) + (0 - (kLeastSum >> kDropped)) % 256;
  WideOctet sizes;
  NUMCAST_UNROLL
  for (int i = 0; i < kOctet; ++i) {
    const std::uint32_t size = HeldToSize(wide.words[i], kLargest);
    const auto binade = FromBits<float>(Max(size & kF32Infinity, kLeastNormal));
    const std::uint32_t sum =
        ToBits(TimesPlus(binade, FromBits<float>(kFactor), Abs(FromBits<float>(size))));
    sizes.words[i] = sum + (sum >> kDropped);
  }
  return WithSigns<kElement, 0>(sizes, wide);
}

// As NearestByAdding, on four pairs of bf16 or f16. Above the least sum, the low bits plus the
// doubled exponent are the code. One integer product adds those two up in bits 12 to 14, and what
// else it leaves in either half stays below them. In bf16 there is room for it to keep the sign
// too.
template <Type kType>
NUMCAST_DEVICE Octet<Type::kF4E2M1FN> Fp4OfPairs(const Codes<128>& pairs) {
  constexpr int kMantissaBits = MantissaBits(kType), kBias = ExponentBias(kType);
  constexpr std::uint32_t kBinade = 1u << kMantissaBits, kOne = kBias * kBinade;
  constexpr std::uint32_t kSix = kOne + 5 * kBinade / 2,
                          kFactor = kOne + (kMantissaBits - 1) * kBinade;
  constexpr std::uint32_t kMover = 1 << 12 | 1 << (13 - kMantissaBits);
  std::uint32_t codes[4];
  NUMCAST_UNROLL
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t held = HeldToSizes<kType>(pairs.words[i], kSix * kBothHalves);
    const std::uint32_t binades =
        LargerSizes<kType>(held, kOne * kBothHalves) & ~((kBinade - 1) * kBothHalves);
    const std::uint32_t sums = TimesPlusInPairs<kType>(binades, kFactor * kBothHalves, held);
    const std::uint32_t above = sums - kFactor * kBothHalves;
    codes[i] = kType == Type::kBF16 ? above * (kMover + 1)
                                    : Blend(kPairMagnitudeMask, above * kMover, held);
  }
  const std::uint32_t front = Permute(codes[0], codes[1], 0x7351);
  const std::uint32_t back = Permute(codes[2], codes[3], 0x7351);
  return {{Blend(0xf0f0f0f0, Permute(front, back, 0x7632), Permute(front, back, 0x5410) >> 4)}};
}

// To nearest-even. If `sticky` is 1 and not 0, each value is a little larger than its code says.
template <Type kElement, bool kHasCvtPair = HasCvtPair(kElement)>
NUMCAST_DEVICE Octet<kElement> NearestElements(WideOctet wide, std::uint32_t sticky = 0) {
  if constexpr (kElement == Type::kF4E2M1FN && !kHasCvtPair) {
    Codes<128> rounded_to_odd;
    NUMCAST_UNROLL
    for (int i = 0; i < kOctet / 2; ++i) {
      const std::uint32_t a = wide.words[2 * i], b = wide.words[2 * i + 1];
      rounded_to_odd.words[i] =
          Permute(a, b, 0x7632) | NonzeroHalves(Permute(a, b, 0x5410)) | sticky * kBothHalves;
    }
    return Fp4OfPairs<Type::kBF16>(rounded_to_odd);
  } else {
    NUMCAST_UNROLL
    for (std::uint32_t& code : wide.words) code |= sticky;
    if constexpr (kHasCvtPair) {
      Octet<kElement> elements = {};
      NUMCAST_UNROLL
      for (int i = 0; i < kOctet / 2; ++i) {
        elements.template Put<2 * BitWidth(kElement)>(
            i, CvtPair<kElement>(wide.words[2 * i], wide.words[2 * i + 1]));
      }
      return elements;
    } else if constexpr (IsFloat(kElement)) {
      return NearestByAdding<kElement>(wide);
    } else {
      // The sum's last bits are the integer.
      NUMCAST_UNROLL
      for (std::uint32_t& code : wide.words) {
        code = ToBits(Plus(FromBits<float>(HeldToSize(code, ToBits(127.0f))), 0x1.8p23f));
      }
      return {{GatherBytes<0>(wide, 0), GatherBytes<0>(wide, 4)}};
    }
  }
}

// The codes are exact or rounded toward zero, and each has 16 random bits. A product lines the
// element's subnormals up with f32's, so that its code is the element's, followed by a fraction.
// Blackwell's cvt.rs is of no use here, since it does not promise these bits.
template <Type kElement>
NUMCAST_DEVICE Octet<kElement> RandomElements(const WideOctet& wide, const Codes<128>& random) {
  constexpr Format kFormat = FormatOf(kElement);
  constexpr int kFractionBits = kFormat.is_float() ? 23 - kFormat.mantissa_bits : 16;
  constexpr std::uint32_t kFactor = PowerOfTwo(kFormat.is_float() ? kFormat.bias - 127 : 16 - 149);
  constexpr auto kLargest = static_cast<std::uint32_t>(kFormat.max_code() << kFractionBits);
  WideOctet sizes;
  NUMCAST_UNROLL
  for (int i = 0; i < kOctet; ++i) {
    const float size = Abs(FromBits<float>(wide.words[i]));
    const std::uint32_t fixed =
        Min(ToBits(Times(size, FromBits<float>(kFactor), Rounding::kTowardZero)), kLargest);
    sizes.words[i] = (fixed >> (kFractionBits - 16)) + random.Get<16>(i);
  }
  return WithSigns<kElement, 2>(sizes, wide);
}

template <int kCount>
NUMCAST_RARE Codes<16 * kCount> RandomBitsOneByOne(std::uint64_t seed, std::uint64_t index) {
  Codes<16 * kCount> random = {};
  NUMCAST_KEEP_LOOP
  for (unsigned i = 0; i < kCount; ++i) random.template Shift<16>(RandomBits(seed, index + i));
  return random;
}

// RandomBits for `length` indices from `first` on, which usually are whole pairs under one key.
class RandomSource {
 public:
  NUMCAST_DEVICE RandomSource(std::uint64_t seed, std::uint64_t first, std::uint32_t length)
      : seed_(seed),
        first_(first),
        key_(RandomKey(seed, first)),
        pair_(static_cast<std::uint32_t>(first >> 1)),
        is_plain_((first % 2 == 0) & (pair_ <= 0u - length / 2)) {}

  // The offset from the first index is even.
  template <int kCount>
  NUMCAST_DEVICE Codes<16 * kCount> At(std::uint32_t offset) const {
    if (!is_plain_) return RandomBitsOneByOne<kCount>(seed_, first_ + offset);
    Codes<16 * kCount> random;
    NUMCAST_UNROLL
    for (unsigned i = 0; i < kCount / 2; ++i)
      random.words[i] = RandomPair(key_, pair_ + offset / 2 + i);
    return random;
  }

 private:
  std::uint64_t seed_, first_, key_;
  std::uint32_t pair_;
  bool is_plain_;
};

// As Widen, and for the fnuz types and e8m0 too.
template <Type kType>
NUMCAST_DEVICE float FloatOf(std::uint32_t code) {
  if constexpr (kType == Type::kF8E8M0FNU) {
    // Setting the top mantissa bit turns code 0 into 2^-127, and code 0xff into a NaN.
    return FromBits<float>(code << 23 | (code == 0 || code == 0xff ? 1u << 22 : 0));
  } else if constexpr (IsFnuz(kType)) {
    constexpr Format kFormat = FormatOf(kType);
    constexpr std::uint32_t kFactor = PowerOfTwo(127 - kFormat.bias);
    const auto tiny =
        FromBits<float>((code & 0x80) << 24 | (code & 0x7f) << (23 - kFormat.mantissa_bits));
    // The NaN has the code of -0, and 0 times infinity is a NaN.
    return Times(tiny, FromBits<float>(code == 0x80 ? kF32Infinity : kFactor));
  } else {
    return FromBits<float>(Widen<kType>(static_cast<Code<kType>>(code)));
  }
}

// Exact, but a NaN becomes any NaN.
template <Type kElement, bool kHasCvtPair = HasCvtPair(kElement)>
NUMCAST_DEVICE WideOctet WidenElements(const Octet<kElement>& elements) {
  constexpr int kBits = BitWidth(kElement);
  if constexpr (kElement == Type::kF4E2M1FN && !kHasCvtPair) {
    // A table of eight bytes gives each magnitude's code in f8e5m2.
    const auto four = [](std::uint32_t nibbles) {
      return Blend(0x7f7f7f7f, Permute(0x3e3c3800, 0x46444240, nibbles & 0x7777),
                   Permute(nibbles << 4, nibbles, 0x5140));
    };
    return WidenElements<Type::kF8E5M2>({{four(elements.words[0]), four(elements.words[0] >> 16)}});
  } else {
    WideOctet wide;
    NUMCAST_UNROLL
    for (int i = 0; i < kOctet; ++i) {
      if constexpr (kElement == Type::kF8E5M2 || kHasCvtPair) {
        const std::uint32_t halves =
            kElement == Type::kF8E5M2
                ? Permute(elements.words[i * kBits / 32], 0, i % 4 < 2 ? 0x1404 : 0x3424)
                : PairAsF16<kElement>(elements.template Get<2 * kBits>(i / 2));
        wide.words[i] = ToBits(FloatOf<Type::kF16>(halves >> i % 2 * 16));
      } else {
        wide.words[i] = ToBits(FloatOf<kElement>(elements.template Get<kBits>(i)));
      }
    }
    return wide;
  }
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_ELEMENTS_H_
