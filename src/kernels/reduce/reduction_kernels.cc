#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/reduce/reduction_kernels.h"

#include "numcast/scalar/reduction.h"
#include "simd/bits.h"
#include "simd/convert.h"
#include "simd/memory.h"

namespace numcast::simd {
namespace {

using internal::Fold;
using internal::KeyRule;
using internal::kPartialSums;

// Combines term(vector) over all vectors, in four chains so that none waits for another.
template <typename Lane, typename Result, typename Term, typename Combine>
NUMCAST_ALWAYS_INLINE u64 Accumulate(const std::byte* in, std::size_t size, Result start,
                                     const Term& term, const Combine& combine) {
  Result chains[] = {start, start, start, start};
  std::size_t i = 0;
  for (; i + sizeof(chains) <= size; i += sizeof(chains)) {
    PrefetchAhead<sizeof(chains)>(in + i);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < 4; ++k) {
      chains[k] = combine(chains[k], term(Load<Lane>(in + i + k * kVectorBytes)));
    }
  }
  Result all = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
  for (; i < size; i += kVectorBytes) all = combine(all, term(Load<Lane>(in + i)));
  return CombineLanes(all, combine);
}

template <typename Lane, bool kMirrored>
u64 MaxKey(const std::byte* in, std::size_t size, const KeyRule& rule) {
  using V = Vec<Lane>;
  // Before AVX-512, x86 compares only signed 64-bit lanes, so those keys are offset by 2^63.
  constexpr u64 kBias = sizeof(Lane) == 8 ? u64{1} << 63 : 0;
  const V mask = Splat<Lane>(rule.mask);
  const V flip = Splat<Lane>(kMirrored ? rule.flip : rule.flip ^ kBias);
  const V sign = Splat<Lane>(rule.sign_bit);
  const V mirror = Splat<Lane>(rule.mirror ^ kBias);
  const V offset = Splat<Lane>(rule.offset ^ kBias);
  const auto key_of = [&](V lanes) NUMCAST_INLINE_LAMBDA {
    const V key = (lanes & mask) ^ flip;
    if constexpr (!kMirrored) return key;
    if constexpr (sizeof(Lane) == 1) return (key & sign) == 0 ? key + offset : mirror - key;
    return AsSigned(key) < 0 ? mirror - key : key + offset;
  };
  const auto larger = [](V a, V b) NUMCAST_INLINE_LAMBDA {
    return kBias == 0 ? Max(a, b) : AsUnsigned(Max(AsSigned(a), AsSigned(b)));
  };
  return Accumulate<Lane>(in, size, Splat<Lane>(kBias), key_of, larger) ^ kBias;
}

// The processor's minimum and maximum lose NaNs and take the zeros as equal, so both are tracked
// beside them: a minimum is negative if any value is, and a maximum if all are.
template <typename Float, bool kLowest>
u64 FloatExtreme(const std::byte* in, std::size_t size) {
  using Code = Unsigned<Float>;
  using V = Vec<Code>;
  const auto extreme_of = [](V a, V b) NUMCAST_INLINE_LAMBDA {
    return As<Code>(kLowest ? MinOfFloats(As<Float>(a), As<Float>(b))
                            : MaxOfFloats(As<Float>(a), As<Float>(b)));
  };
  const auto sign_of = [](V a, V b) NUMCAST_INLINE_LAMBDA { return kLowest ? a | b : a & b; };
  V extreme = Load<Code>(in);
  V signs = extreme;
  V nans{};
  // A value that is taken twice changes nothing, so the last turn repeats its last vector.
  const std::size_t last = size - kVectorBytes;
  const auto turn = [&](const auto& offset_of) NUMCAST_INLINE_LAMBDA {
    const V a = Load<Code>(in + offset_of(0)), b = Load<Code>(in + offset_of(1));
    const V c = Load<Code>(in + offset_of(2)), d = Load<Code>(in + offset_of(3));
    extreme = extreme_of(extreme, extreme_of(extreme_of(a, b), extreme_of(c, d)));
    signs = sign_of(signs, sign_of(sign_of(a, b), sign_of(c, d)));
    nans |= As<Code>(AreUnordered(As<Float>(a), As<Float>(b)) |
                     AreUnordered(As<Float>(c), As<Float>(d)));
  };
  std::size_t i = 0;
  for (; i + 4 * kVectorBytes < size; i += 4 * kVectorBytes) {
    PrefetchAhead<4 * kVectorBytes>(in + i);
    turn([i](std::size_t k) NUMCAST_INLINE_LAMBDA { return i + k * kVectorBytes; });
  }
  turn([i, last](std::size_t k) NUMCAST_INLINE_LAMBDA { return Min(i + k * kVectorBytes, last); });

  constexpr Code kMagnitude = ~Code{0} >> 1;
  return (CombineLanes(extreme, extreme_of) & kMagnitude) |
         (CombineLanes(signs, sign_of) & ~kMagnitude) |
         CombineLanes(nans, [](V a, V b) NUMCAST_INLINE_LAMBDA { return a | b; });
}

template <typename Lane>
u64 SumOfKeys(const std::byte* in, std::size_t size, const KeyRule& rule) {
  using Sums = Vec<u64>;
  const Vec<Lane> mask = Splat<Lane>(sizeof(Lane) == 1 ? rule.mask : ~u64{0});
  const Vec<Lane> flip = Splat<Lane>(rule.flip);
  const Vec<u8> ceiling = Splat<u8>(rule.ceiling);
  const auto sums_of = [&](Vec<Lane> lanes) NUMCAST_INLINE_LAMBDA {
    const Vec<Lane> keys = (lanes & mask) ^ flip;
    if constexpr (sizeof(Lane) == 1) return AddBytes<u64>(Min(keys, ceiling));
    if constexpr (sizeof(Lane) == 2) {
      return AddBytes<u64>(As<u8>(keys & 0xff)) + (AddBytes<u64>(As<u8>(keys >> 8)) << 8);
    }
    if constexpr (sizeof(Lane) == 4) return AddPairs(keys);
    if constexpr (sizeof(Lane) == 8) return keys;
  };
  return Accumulate<Lane>(in, size, Sums{}, sums_of,
                          [](Sums a, Sums b) NUMCAST_INLINE_LAMBDA { return a + b; });
}

template <Fold kFold>
u64 FoldWords(const std::byte* in, std::size_t size) {
  using V = Vec<u64>;
  const auto combine = [](V a, V b) NUMCAST_INLINE_LAMBDA {
    return kFold == Fold::kAnd ? a & b : kFold == Fold::kOr ? a | b : a ^ b;
  };
  return Accumulate<u64>(
      in, size, kFold == Fold::kAnd ? ~V{} : V{}, [](V v) NUMCAST_INLINE_LAMBDA { return v; },
      combine);
}

template <typename Float>
void AddFloats(const std::byte* in, std::size_t count, double* sums) {
  constexpr std::size_t kStep = kLanes<double>;
  constexpr std::size_t kVectors = kPartialSums / kStep;
  Vec<double> vectors[kVectors];
  __builtin_memcpy(vectors, sums, sizeof(vectors));
  std::size_t i = 0;
  for (; i + kPartialSums <= count; i += kPartialSums) {
#pragma GCC unroll 16
    for (std::size_t k = 0; k < kVectors; ++k) {
      const auto values = Load<Float, kStep>(in, i + k * kStep);
      if constexpr (sizeof(Float) == 4) vectors[k] += F32ToF64(values);
      if constexpr (sizeof(Float) == 8) vectors[k] += values;
    }
  }
  __builtin_memcpy(sums, vectors, sizeof(vectors));
  for (; i < count; ++i) sums[i % kPartialSums] += Load<Float, 1>(in, i)[0];
}

template <typename... Lanes>
constexpr internal::ReductionKernels MakeKernels() {
  return {{{MaxKey<Lanes, false>, MaxKey<Lanes, true>}...},
          {SumOfKeys<Lanes>...},
          {{FloatExtreme<float, false>, FloatExtreme<float, true>},
           {FloatExtreme<double, false>, FloatExtreme<double, true>}},
          {FoldWords<Fold::kAnd>, FoldWords<Fold::kOr>, FoldWords<Fold::kXor>},
          {AddFloats<float>, AddFloats<double>}};
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const ReductionKernels& ReductionKernels::For<simd::kIsa>() {
  static constexpr ReductionKernels kKernels =
      simd::MakeKernels<simd::u8, simd::u16, simd::u32, simd::u64>();
  return kKernels;
}

}  // namespace numcast::internal

#endif
