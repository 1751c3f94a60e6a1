#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/cast/layout_kernels.h"

#include "kernels/cast/bit_packing.h"
#include "kernels/loop.h"
#include "numcast/internal/random_bits.h"
#include "simd/nibbles.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::CastParameters;
using internal::kBatchValues;
using internal::LayoutKernels;
using internal::WidthIndex;

template <int kBits, bool kHighFirst>
void UnpackBits(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
                const u16*, std::size_t) {
  for (std::size_t i = 0; i < count; i += kLanes<u8>) {
    Store(LoadPacked<kBits, kHighFirst>(in, i), out, i);
  }
}

template <int kBits, bool kHighFirst>
void PackBits(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
              const u16*, std::size_t) {
  if constexpr (kBits == 4 && !kHighFirst && kVectorBytes == 16) {
    for (std::size_t i = 0; i < count; i += 2 * kLanes<u8>) {
      Store(PackNibbles(Load<u8>(in, i) & 15, Load<u8>(in, i + kLanes<u8>) & 15), out, i / 2);
    }
    return;
  }
  for (std::size_t i = 0; i < count; i += kLanes<u8>) {
    StorePacked<kBits, kHighFirst>(Load<u8>(in, i), out, i);
  }
}

template <typename Lane>
void SwapBytes(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
               const u16*, std::size_t lookahead) {
  ForEachStep<sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead},
      [&](std::size_t i) NUMCAST_INLINE_LAMBDA { Store(ByteSwap(Load<Lane>(in, i)), out, i); });
}

template <typename From, typename To, bool kClamps>
void ResizeInteger(const std::byte* in, std::byte* out, std::size_t count,
                   const CastParameters& parameters, const u16*, std::size_t lookahead) {
  using Wide = UnsignedOfSize<(sizeof(From) > sizeof(To) ? sizeof(From) : sizeof(To))>;
  using Lane = std::conditional_t<std::is_signed_v<From>, Signed<Wide>, Wide>;
  const Vec<Lane> min = Splat<Lane>(parameters.integer_target.min);
  const Vec<Lane> max = Splat<Lane>(parameters.integer_target.max);
  const Vec<To> mask = Splat<To>(sizeof(To) == 1 ? parameters.integer_target.mask : ~u64{0});
  ForEachStep<sizeof(From), sizeof(To), kLanes<To>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto load = [&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
          const Vec<Lane> v = LoadWidened<Lane, From>(in, i + vector * kLanes<Lane>);
          return AsUnsigned(kClamps ? Min(std::is_signed_v<From> ? Max(v, min) : v, max) : v);
        };
        Store(Narrow<To>(load) & mask, out, i);
      });
}

template <typename Lane>
void ToPred(const std::byte* in, std::byte* out, std::size_t count,
            const CastParameters& parameters, const u16*, std::size_t lookahead) {
  const Vec<Lane> mask = Splat<Lane>(parameters.nonzero_mask);
  ForEachStep<sizeof(Lane), 1, kLanes<u8>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto load = [&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
          return (Load<Lane>(in, i + vector * kLanes<Lane>) & mask) != 0 ? Splat<Lane>(1)
                                                                         : Vec<Lane>{};
        };
        Store(Narrow<u8>(load), out, i);
      });
}

template <typename Lane>
void SaturateInfinity(const std::byte* in, std::byte* out, std::size_t count,
                      const CastParameters& parameters, const u16*, std::size_t lookahead) {
  const Vec<Lane> magnitude = Splat<Lane>(parameters.float_target.sign_bit - 1);
  const Vec<Lane> infinity = Splat<Lane>(parameters.float_target.infinity_magnitude + 1);
  ForEachStep<sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<Lane> codes = Load<Lane>(in, i);
        Store((codes & magnitude) == infinity ? codes - 1 : codes, out, i);
      });
}

template <typename Lane>
void ClearNaNSigns(const std::byte* in, std::byte* out, std::size_t count,
                   const CastParameters& parameters, const u16*, std::size_t lookahead) {
  const Vec<Lane> mask = Splat<Lane>(parameters.float_target.sign_bit - 1);
  const Vec<Lane> max = Splat<Lane>(parameters.float_target.infinity_magnitude);
  ForEachStep<sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<Lane> codes = Load<Lane>(in, i), magnitude = codes & mask;
        Store(magnitude > max ? magnitude : codes, out, i);
      });
}

template <typename Lane>
void TakeRealParts(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
                   const u16*, std::size_t lookahead) {
  ForEachStep<2 * sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<Lane> a = Load<Lane>(in, 2 * i);
        const Vec<Lane> b = Load<Lane>(in, 2 * i + kLanes<Lane>);
        if constexpr (sizeof(Lane) == 2 && !kBigEndian) {
          Store(FromPackOrder(Pack(As<u32>(a), As<u32>(b))), out, i);
        } else {
          Store(FromPackOrder(Shuffle<EverySecond<Lane, 0>>(a, b)), out, i);
        }
      });
}

template <typename Lane>
void AddImaginaryParts(const std::byte* in, std::byte* out, std::size_t count,
                       const CastParameters&, const u16*, std::size_t lookahead) {
  ForEachStep<sizeof(Lane), 2 * sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<Lane> real = ToPackOrder(Load<Lane>(in, i));
        Store(Shuffle<Alternating<Lane, 0>>(real, Vec<Lane>{}), out, 2 * i);
        Store(Shuffle<Alternating<Lane, 1>>(real, Vec<Lane>{}), out, 2 * i + kLanes<Lane>);
      });
}

template <std::size_t... kLane>
NUMCAST_ALWAYS_INLINE Vec<u32> LaneNumbers(std::index_sequence<kLane...>) {
  return Vec<u32>{static_cast<u32>(kLane)...};
}

const u16* FillRandom(u64 seed, u64 first_index, std::size_t count, u16* buffer) {
  // Starting at a multiple of the vector keeps a change of key between two vectors.
  const auto skipped = static_cast<std::size_t>(first_index % kLanes<u16>);
  u64 index = first_index - skipped;
  u64 key = internal::RandomKey(seed, index);
  Vec<u32> pairs =
      LaneNumbers(std::make_index_sequence<kLanes<u32>>()) + static_cast<u32>(index / 2);
  for (std::size_t i = 0; i < skipped + count; i += kLanes<u16>) {
    const Vec<u32> bits = internal::RandomPair(key, pairs);
    Store(As<u16>(kBigEndian ? bits << 16 | bits >> 16 : bits), buffer, i);
    pairs += u32{kLanes<u32>};
    index += kLanes<u16>;
    if (__builtin_expect(static_cast<u32>(index / 2) == 0, 0))
      key = internal::RandomKey(seed, index);
  }
  return buffer + skipped;
}

void Stream(const std::byte* in, std::byte* out, std::size_t size) {
  for (std::size_t i = 0; i < size; i += kVectorBytes) StoreStreaming(Load<u8>(in, i), out + i);
}

template <std::size_t kRow = 0>
constexpr void AddPacking(LayoutKernels& kernels) {
  constexpr int kBits = internal::kPackedBits[kRow];
  kernels.unpack[kRow][0] = UnpackBits<kBits, false>;
  kernels.unpack[kRow][1] = UnpackBits<kBits, true>;
  kernels.pack[kRow][0] = PackBits<kBits, false>;
  kernels.pack[kRow][1] = PackBits<kBits, true>;
  if constexpr (kRow + 1 < std::size(internal::kPackedBits)) AddPacking<kRow + 1>(kernels);
}

template <typename From, typename To>
constexpr void AddResize(LayoutKernels& kernels) {
  // Only widening and clamping depend on the sign.
  using Plain = std::conditional_t<sizeof(From) < sizeof(To), From, Unsigned<From>>;
  auto& pair =
      kernels
          .resize_integer[std::is_signed_v<From>][WidthIndex(kWidth<From>)][WidthIndex(kWidth<To>)];
  pair[0] = ResizeInteger<Plain, To, false>;
  pair[1] = ResizeInteger<From, To, true>;
}

template <typename Lane, typename... To>
constexpr void AddWidth(LayoutKernels& kernels) {
  constexpr int kIndex = WidthIndex(kWidth<Lane>);
  (AddResize<Lane, To>(kernels), ...);
  (AddResize<Signed<Lane>, To>(kernels), ...);
  kernels.to_pred[kIndex] = ToPred<Lane>;
  kernels.clear_nan_signs[kIndex] = ClearNaNSigns<Lane>;
  if constexpr (sizeof(Lane) > 1) {
    kernels.swap_bytes[kIndex] = SwapBytes<Lane>;
    kernels.saturate_infinity[kIndex] = SaturateInfinity<Lane>;
    kernels.take_real_parts[kIndex] = TakeRealParts<Lane>;
    kernels.add_imaginary_parts[kIndex] = AddImaginaryParts<Lane>;
  }
}

template <typename... Lanes>
constexpr LayoutKernels MakeKernels() {
  LayoutKernels kernels{};
  (AddWidth<Lanes, Lanes...>(kernels), ...);
  AddPacking(kernels);
  kernels.vector_bytes = kVectorBytes;
  kernels.fill_random = FillRandom;
  kernels.stream = Stream;
  kernels.stream_fence = StreamFence;
  kernels.copy_to_padded = CopyPadded<true>;
  kernels.copy_from_padded = CopyPadded<false>;
  return kernels;
}

static_assert(kBatchValues % kLanes<u8> == 0);

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const LayoutKernels& LayoutKernels::For<simd::kIsa>() {
  static constexpr LayoutKernels kKernels =
      simd::MakeKernels<simd::u8, simd::u16, simd::u32, simd::u64>();
  return kKernels;
}

}  // namespace numcast::internal

#endif
