// The rules of numcast/internal/tile_rules.h for nearest-even, in the GPU's float arithmetic. Their
// constants come from those rules, and the tests hold the results to them.
#ifndef NUMCAST_CUDA_TILE_ARITHMETIC_H_
#define NUMCAST_CUDA_TILE_ARITHMETIC_H_

#include <cstdint>

#include "cuda/largest.h"
#include "cuda/patch.h"

namespace numcast::cuda {

using internal::FloatOp;

__device__ inline float Times(float a, float b, Rounding mode = Rounding::kNearestEven) {
  return device::Compute<FloatOp::kMultiply>(a, b, 0, mode);
}
__device__ inline float Over(float a, float b) { return device::Compute<FloatOp::kDivide>(a, b); }
__device__ inline float TimesPlus(float a, float b, float c) {
  return device::Compute<FloatOp::kFusedMultiplyAdd>(a, b, c);
}
template <Type kType>
__device__ float FloatOf(std::uint32_t code) {
  return FromBits<float>(device::Widen<kType>(static_cast<Code<kType>>(code)));
}

// Divides by factor * scale, where the factor has at most 4 bits. The result is not the quotient,
// but it rounds to the same element. An estimate is rounded to 12 bits, which can hold every tie,
// and is then moved one step in the direction that the sign of its exact remainder gives.
class Divisor {
 public:
  __device__ Divisor(float scale, bool may_be_huge)
      : lift_(ToBits(scale) < ToBits(0x1p-60f) ? 0x1p64f : 1),
        scale_(Times(scale, lift_)),
        reciprocal_(may_be_huge ? Over(1, scale_) : device::EstimateReciprocal(scale_)) {}

  __device__ Divisor With(float factor) const {
    Divisor divisor = *this;
    divisor.minus_factor_ = Times(factor, -1);
    divisor.reciprocal_ = Times(reciprocal_, device::EstimateReciprocal(factor));
    return divisor;
  }

  // With a factor, the quotient can be of any size.
  template <bool kHasFactor>
  __device__ std::uint32_t Into(std::uint32_t code) const {
    const float size = Times(device::Abs(FromBits<float>(code)), lift_);
    std::uint32_t estimate = ToBits(Times(size, reciprocal_));
    if (kHasFactor) estimate = Min(estimate, ToBits(512.0f));
    const std::uint32_t near = (estimate + 0x800) & ~0xfffu;
    const float remainder =
        kHasFactor ? TimesPlus(Times(FromBits<float>(near), minus_factor_), scale_, size)
                   : TimesPlus(FromBits<float>(near),
                               FromBits<float>(ToBits(scale_) | ~kMagnitudeMask), size);
    const int side = Max(Min(static_cast<int>(ToBits(remainder)), 1), -1);
    return (near + static_cast<std::uint32_t>(side)) | (code & ~kMagnitudeMask);
  }

 private:
  float lift_;  // Keeps the reciprocal finite, and a remainder from vanishing.
  float scale_, reciprocal_;
  float minus_factor_ = -1;
};

struct ScaleConstants {
  explicit ScaleConstants(const MatrixCall& call) {
    using internal::CodeOfValue;
    const internal::TileRules& rules = call.rules;
    const internal::Format format = internal::FormatOf(call.values.type);
    const internal::Unpacked max = Unpack(format, format.max_code());
    highest = FromBits<float>(CodeOfValue(Type::kF32, rules.highest));
    largest_value = FromBits<float>(CodeOfValue(Type::kF32, max));
    least_code = static_cast<std::uint32_t>(LeastScaleCode(internal::FormatOf(rules.scale)));
    largest_code = static_cast<std::uint32_t>(ChooseScale(rules, max, max).scale);
    carry = static_cast<std::uint32_t>(~MantissaLimit(rules) >> 41);
    emax = rules.highest.exponent;
  }

  float highest, largest_value;
  std::uint32_t least_code, largest_code;
  std::uint32_t carry;  // Added to amax, it reaches the exponent where the rule doubles the scale.
  int emax;
};

template <Type kValues, Type kElement, Type kScale>
class TileArithmetic {
 public:
  using Elements = Codes<kRun * BitWidth(kElement)>;

  __device__ TileArithmetic(const ScaleConstants& constants, const Matrix& matrix)
      : constants_(constants),
        tensor_scale_(kScale == Type::kF8E4M3FN ? *matrix.tensor_scale : 1),
        by_tensor_(tensor_scale_, /*may_be_huge=*/true),
        by_highest_(by_tensor_.With(constants.highest)) {}

  __device__ std::uint32_t ScaleFor(std::uint32_t amax) const {
    std::uint32_t code = 0;
    if constexpr (kScale == Type::kF8E8M0FNU) {
      code = static_cast<std::uint32_t>(
          Max(static_cast<int>((amax + constants_.carry) >> 23) - constants_.emax, 0));
      code = Min(code, constants_.largest_code);
    } else if constexpr (kScale == Type::kF32) {
      code = ToBits(Over(FromBits<float>(amax), constants_.highest));
      code = Min(Max(code, constants_.least_code), constants_.largest_code);
    } else {
      code =
          Max(device::NarrowPair<kScale>(by_highest_.Into<true>(amax), 0), constants_.least_code);
      const bool is_near_the_end = amax + (1 << 23) >= ToBits(constants_.largest_value);
      if (is_near_the_end && amax < device::kF32Infinity) code = KeptFinite(code);
    }
    return amax < device::kF32Infinity ? code : kNanScale;
  }

  // value_at(i) gives the code of a value.
  template <typename ValueAt>
  __device__ Elements Encode(std::uint32_t scale, const ValueAt& value_at) const {
    Elements elements = {};
    if (scale == kNanScale) return elements;
    const auto put_all = [&](const auto& divide) {
      NUMCAST_UNROLL
      for (int i = 0; i < kRun; i += 2) {
        const std::uint32_t low = divide(device::Widen<kValues>(value_at(i)));
        const std::uint32_t high = divide(device::Widen<kValues>(value_at(i + 1)));
        elements.template Put<2 * BitWidth(kElement)>(i / 2, RoundPair(low, high));
      }
    };
    if constexpr (kScale == Type::kF8E8M0FNU) {
      const auto reciprocal = FromBits<float>((254 - scale) << 23);
      put_all([&](std::uint32_t code) { return ToBits(Times(FromBits<float>(code), reciprocal)); });
    } else {
      const Divisor divisor = kScale == Type::kF32
                                  ? Divisor(FromBits<float>(scale), /*may_be_huge=*/false)
                                  : by_tensor_.With(FloatOf<kScale>(scale));
      put_all([&](std::uint32_t code) { return divisor.Into<kScale != Type::kF32>(code); });
    }
    return elements;
  }

 private:
  static constexpr auto kNanScale =
      static_cast<std::uint32_t>(internal::FormatOf(kScale).nan_code());

  __device__ static std::uint32_t RoundPair(std::uint32_t low, std::uint32_t high) {
    if constexpr (IsFloat(kElement)) {
      return device::NarrowPair<kElement>(low, high);
    } else {
      // The sum's last bits are the integer. A computed scale leaves nothing to clamp.
      const auto whole = [](std::uint32_t code) {
        return ToBits(device::Compute<FloatOp::kAdd>(FromBits<float>(code), 0x1.8p23f)) & 0xff;
      };
      return whole(low) | whole(high) << 8;
    }
  }

  // If the highest element would overflow the values' type, the scale steps down until it is in
  // range.
  __device__ std::uint32_t KeptFinite(std::uint32_t code) const {
    const auto top_less = [&](float limit) {
      return static_cast<int>(ToBits(TimesPlus(Times(constants_.highest, FloatOf<kScale>(code)),
                                               tensor_scale_, Times(limit, -1))));
    };
    if constexpr (kValues == Type::kF32) {
      if (top_less(0) != device::kF32Infinity) return code;
    } else {
      constexpr std::uint32_t kOverflows = device::LargestThatFits(kValues) + 1;
      if (top_less(FromBits<float>(kOverflows)) < 0) return code;
    }
    while (code > constants_.least_code && top_less(constants_.largest_value) > 0) --code;
    return code;
  }

  const ScaleConstants& constants_;
  float tensor_scale_;
  Divisor by_tensor_, by_highest_;
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_TILE_ARITHMETIC_H_
