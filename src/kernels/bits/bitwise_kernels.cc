#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/bits/bitwise_kernels.h"

#include "kernels/loop.h"
#include "numcast/scalar/bitwise.h"
#include "simd/bits.h"

namespace numcast::simd {
namespace {

using internal::BitParameters;
using internal::BitwiseKernels;
using internal::Logic;
using internal::Shift;

template <Logic kLogic, bool kPreds>
void ApplyLogic(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* out,
                std::size_t count, const void* opaque) {
  const auto& parameters = *static_cast<const BitParameters*>(opaque);
  const std::size_t size = count / 8 * parameters.storage_bits;
  const Vec<u8> mask = Splat<u8>(kPreds ? 1 : parameters.bytes.mask);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < size; i += kVectorBytes) {
    const auto load = [&](const std::byte* in) NUMCAST_INLINE_LAMBDA {
      return kPreds ? Min(Load<u8>(in, i), mask) : Load<u8>(in, i);
    };
    Vec<u8> result = load(a);
    if constexpr (kLogic == Logic::kAnd) result &= load(b);
    if constexpr (kLogic == Logic::kOr) result |= load(b);
    if constexpr (kLogic == Logic::kXor) result ^= load(b);
    if constexpr (kLogic == Logic::kNot) result = ~result;
    if constexpr (kLogic == Logic::kBitSelect) result ^= (result ^ load(b)) & load(c);
    Store(result & mask, out, i);
  }
}

template <Shift kShift, int kBits, typename V>
NUMCAST_ALWAYS_INLINE V Shifted(V v, V counts) {
  if constexpr (kShift == Shift::kRightArithmetic) {
    const V fill = WhereBitIsSet<kBits, kBits - 1>(v);
    return ShiftValues<false, kBits>(v ^ fill, counts) ^ fill;
  } else if constexpr (kShift == Shift::kLeft || kShift == Shift::kRightLogical) {
    return ShiftValues<kShift == Shift::kLeft, kBits>(v, counts);
  } else {
    return RotateValues<kShift == Shift::kRotateLeft, kBits>(v, counts);
  }
}

template <Shift kShift, int kBits>
void ApplyShift(const std::byte* values, const std::byte* counts, const std::byte*, std::byte* out,
                std::size_t count, const void* opaque) {
  using Lane = LaneFor<kBits>;
  const auto& parameters = *static_cast<const BitParameters*>(opaque);
  const std::size_t size = count / 8 * parameters.storage_bits;
  const Vec<Lane> mask = As<Lane>(Splat<u8>(kBits < 8 ? parameters.bytes.mask : 0xff));
  for (std::size_t i = 0; i < size; i += kVectorBytes) {
    Store(Shifted<kShift, kBits>(Load<Lane>(values + i), Load<Lane>(counts + i)) & mask, out + i);
  }
}

template <bool kArithmetic>
void ApplyUniformShift(const std::byte* in, const std::byte*, const std::byte*, std::byte* out,
                       std::size_t count, const void* opaque) {
  const auto shift = *static_cast<const internal::UniformShift*>(opaque);
  const std::size_t size = count / 8 * shift.storage_bits;
  ForEachStep<1, 1, kVectorBytes>({in, out, size}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const Vec<u64> words = Load<u64>(in + i);
    const Vec<u64> signs = words & shift.signs;
    // Fills in the sign. For a byte shifted by 3, (1000'0000 - 0001'0000) * 2 = 1110'0000.
    const Vec<u64> high =
        kArithmetic ? (signs - (signs >> shift.right)) * 2 : words << shift.left & shift.from_left;
    Store(high | (words >> shift.right & shift.from_right), out + i);
  });
}

template <Logic... kLogics>
constexpr void AddLogic(BitwiseKernels& kernels) {
  ((kernels.logic[static_cast<int>(kLogics)][0] = ApplyLogic<kLogics, false>), ...);
  ((kernels.logic[static_cast<int>(kLogics)][1] = ApplyLogic<kLogics, true>), ...);
}

template <Shift kShift, int... kLog2>
constexpr void AddShift(BitwiseKernels& kernels, std::integer_sequence<int, kLog2...>) {
  ((kernels.shift[static_cast<int>(kShift)][kLog2] = ApplyShift<kShift, 1 << kLog2>), ...);
}

template <Shift... kShifts>
constexpr BitwiseKernels MakeKernels() {
  BitwiseKernels kernels{};
  AddLogic<Logic::kAnd, Logic::kOr, Logic::kXor, Logic::kNot, Logic::kBitSelect>(kernels);
  (AddShift<kShifts>(kernels, std::make_integer_sequence<int, internal::kIntegerWidths>()), ...);
  kernels.uniform_shift[0] = ApplyUniformShift<false>;
  kernels.uniform_shift[1] = ApplyUniformShift<true>;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const BitwiseKernels& BitwiseKernels::For<simd::kIsa>() {
  static constexpr BitwiseKernels kKernels =
      simd::MakeKernels<Shift::kLeft, Shift::kRightLogical, Shift::kRightArithmetic,
                        Shift::kRotateLeft, Shift::kRotateRight>();
  return kKernels;
}

}  // namespace numcast::internal

#endif
