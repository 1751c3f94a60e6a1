#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/bits/bitwise_kernels.h"
#include "kernels/loop.h"
#include "numcast/scalar/bitwise.h"
#include "simd/bits.h"

namespace numcast::simd {
namespace {

using internal::BitCount;
using internal::BitParameters;
using internal::CountKernels;

template <BitCount kWhat, int kBits, typename V>
NUMCAST_ALWAYS_INLINE V Counted(V v) {
  if constexpr (kWhat == BitCount::kPopulation) return CountOnes<kBits>(v);
  if constexpr (kWhat == BitCount::kLeadingZeros) return CountLeadingZeroBits<kBits>(v);
  if constexpr (kWhat == BitCount::kTrailingZeros) return CountTrailingZeroBits<kBits>(v);
}

template <BitCount kWhat, int kBits>
void CountInLanes(const std::byte* in, const std::byte*, const std::byte*, std::byte* out,
                  std::size_t count, const void* opaque) {
  using Lane = LaneFor<kBits>;
  const auto& parameters = *static_cast<const BitParameters*>(opaque);
  const std::size_t size = count / 8 * parameters.storage_bits;
  const Vec<Lane> mask = As<Lane>(Splat<u8>(kBits < 8 ? parameters.bytes.mask : 0xff));
  ForEachStep<1, 1, kVectorBytes>({in, out, size}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    Store(Counted<kWhat, kBits>(Load<Lane>(in + i)) & mask, out + i);
  });
}

template <BitCount kWhat, int kBits>
void CountIntoBytes(const std::byte* in, const std::byte*, const std::byte*, std::byte* out,
                    std::size_t count, const void*) {
  using Lane = LaneFor<kBits>;
  ForEachStep<sizeof(Lane), 1, kLanes<u8>>(
      {in, out, count}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto counts = [&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
          return Counted<kWhat, kBits>(Load<Lane>(in, i + vector * kLanes<Lane>));
        };
        Store(NarrowSmall(counts), out, i);
      });
}

// A full adder in each bit position: adds a and b to `sum`, and returns the carries.
[[maybe_unused]] NUMCAST_ALWAYS_INLINE Vec<u64> AddAndCarry(Vec<u64>& sum, Vec<u64> a, Vec<u64> b) {
  const Vec<u64> carries = (a & b) | (sum & (a ^ b));
  sum ^= a ^ b;
  return carries;
}

u64 Total(const std::byte* in, std::size_t size, u8 byte_mask) {
  const Vec<u64> mask = As<u64>(Splat<u8>(byte_mask));
  std::size_t i = 0;
  const auto load = [&](std::size_t vector)
                        NUMCAST_INLINE_LAMBDA { return Load<u64>(in + i + vector * kVectorBytes); };
  Vec<u64> total{};
  if constexpr (!kHasPopulationCount) {
    // Harley and Seal's method: adders are cheaper than a count, so count one vector in four.
    Vec<u64> ones{};
    Vec<u64> twos{};
    for (; i + 4 * kVectorBytes <= size; i += 4 * kVectorBytes) {
      const Vec<u64> first = AddAndCarry(ones, load(0), load(1));
      const Vec<u64> second = AddAndCarry(ones, load(2), load(3));
      total += CountOnes<64>(AddAndCarry(twos, first, second) & mask);
    }
    total = (total << 2) + (CountOnes<64>(twos & mask) << 1) + CountOnes<64>(ones & mask);
  }
  for (; i < size; i += kVectorBytes) total += CountOnes<64>(load(0) & mask);
  return AddLanes(total);
}

template <BitCount kWhat, int kLog2>
constexpr void AddCount(CountKernels& kernels) {
  auto& pair = kernels.count[static_cast<int>(kWhat)][kLog2];
  pair[0] = pair[1] = CountInLanes<kWhat, 1 << kLog2>;
  if constexpr (1 << kLog2 > 8) pair[1] = CountIntoBytes<kWhat, 1 << kLog2>;
}

template <int... kLog2>
constexpr CountKernels MakeKernels(std::integer_sequence<int, kLog2...>) {
  CountKernels kernels{};
  (AddCount<BitCount::kPopulation, kLog2>(kernels), ...);
  (AddCount<BitCount::kLeadingZeros, kLog2>(kernels), ...);
  (AddCount<BitCount::kTrailingZeros, kLog2>(kernels), ...);
  kernels.total = Total;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const CountKernels& CountKernels::For<simd::kIsa>() {
  static constexpr CountKernels kKernels =
      simd::MakeKernels(std::make_integer_sequence<int, kIntegerWidths>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
