#include "kernels/reduction_kernels.h"

#include "numcast/scalar/reduction.h"
#include "simd/bits.h"
#include "simd/convert.h"

namespace numcast::simd {
namespace {

using internal::Fold;
using internal::KeyRule;
using internal::kPartialSums;

// Combines term(vector) over all vectors, in two chains so that neither waits for the other.
template <typename Lane, typename Result, typename Term, typename Combine>
NUMCAST_ALWAYS_INLINE u64 Accumulate(const std::byte* in, std::size_t size, Result start,
                                     const Term& term, const Combine& combine) {
  Result even = start;
  Result odd = start;
  std::size_t i = 0;
  for (; i + 2 * kVectorBytes <= size; i += 2 * kVectorBytes) {
    even = combine(even, term(Load<Lane>(in + i)));
    odd = combine(odd, term(Load<Lane>(in + i + kVectorBytes)));
  }
  if (i < size) even = combine(even, term(Load<Lane>(in + i)));
  return CombineLanes(combine(even, odd), combine);
}

template <typename Lane, bool kMirrored>
u64 MaxKey(const std::byte* in, std::size_t size, const KeyRule& rule) {
  using V = Vec<Lane>;
  const V mask = Splat<Lane>(rule.mask);
  const V flip = Splat<Lane>(rule.flip);
  const V sign = Splat<Lane>(rule.sign_bit);
  const V mirror = Splat<Lane>(rule.mirror);
  const V offset = Splat<Lane>(rule.offset);
  const auto key_of = [&](V lanes) NUMCAST_INLINE_LAMBDA {
    const V key = (lanes & mask) ^ flip;
    if constexpr (!kMirrored) return key;
    if constexpr (sizeof(Lane) == 1) return (key & sign) == 0 ? key + offset : mirror - key;
    return AsSigned(key) < 0 ? mirror - key : key + offset;
  };
  return Accumulate<Lane>(in, size, V{}, key_of,
                          [](V a, V b) NUMCAST_INLINE_LAMBDA { return Max(a, b); });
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
