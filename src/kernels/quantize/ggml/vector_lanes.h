// The lanes of the vector back ends. scalar_lanes.h says what each function does.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_VECTOR_LANES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_VECTOR_LANES_H_

#include <cstddef>
#include <cstdint>

#include "kernels/cast/float_encoders.h"
#include "simd/float_math.h"
#include "simd/groups.h"
#include "simd/reduce.h"
#include "simd/simd.h"
#include "simd/whole_numbers.h"

#define NUMCAST_LANES NUMCAST_ALWAYS_INLINE
#define NUMCAST_LANES_LAMBDA NUMCAST_INLINE_LAMBDA
// For a search, whose large arrays must leave the stack before unusual values are tried again.
#define NUMCAST_LANES_OWN_FRAME NUMCAST_OWN_FRAME
#define NUMCAST_LANES_PRAGMA(text) _Pragma(#text)
#define NUMCAST_LANES_UNROLL(count) NUMCAST_LANES_PRAGMA(GCC unroll count)

namespace numcast::internal::ggml {
namespace {

using namespace simd;

inline constexpr std::size_t kLaneCount = kLanes<float>;

using Floats = Vec<float>;
using Ints = Vec<s32>;
using Bytes = Vec<s8>;

NUMCAST_LANES Ints IntsOf(s32 value) { return Splat<s32>(value); }
NUMCAST_LANES Floats FloatsOf(float value) { return Splat<float>(value); }
NUMCAST_LANES Bytes BytesOf(int value) { return Splat<s8>(value); }
NUMCAST_LANES Ints BitsOf(Floats v) { return As<s32>(v); }
NUMCAST_LANES Floats WithBits(Ints bits) { return As<float>(bits); }
NUMCAST_LANES s32 FirstLane(Ints v) { return v[0]; }

NUMCAST_LANES Ints LoadInts(const void* base, std::size_t index) { return Load<s32>(base, index); }
NUMCAST_LANES void StoreInts(Ints v, void* base, std::size_t index) { Store(v, base, index); }

NUMCAST_LANES Ints MaxUnsigned(Ints a, Ints b) { return As<s32>(Max(As<u32>(a), As<u32>(b))); }

NUMCAST_LANES bool Any(Ints holds) { return AnyLane(holds); }
template <typename Mask>
NUMCAST_LANES auto OneIf(Mask holds) {
  return -AsSigned(holds);
}

NUMCAST_LANES Floats ToFloats(Ints v) { return IntegerToFloat(v); }
NUMCAST_LANES Ints Nearest(Floats v) { return NearestS32(v); }
NUMCAST_LANES Ints NearestAway(Floats v) { return NearestAwayToS32(v); }
NUMCAST_LANES Ints Floor(Floats v) { return FloorToS32(v); }
NUMCAST_LANES Ints Truncated(Floats v) { return TruncateToS32(v); }

template <typename V>
NUMCAST_LANES void StoreHalves(V v, u16* codes) {
  if constexpr (kHasHalfConversions && sizeof(V) == kVectorBytes) {
    Store(F32ToF16(v), codes);
  } else {
    StoreNarrowed<u16>(NearestF16(As<u32>(v)), codes);
  }
}

template <typename Code>
NUMCAST_LANES Floats FromHalf(Code code) {
  if constexpr (kHasHalfConversions && sizeof(Code) == sizeof(u16)) {
    return F16ToF32(Vec<Code, kLaneCount>{} + code);
  } else {
    // Subnormals are counted in units of 2^-24. The other codes differ in their length and bias.
    constexpr int kDroppedBits = 23 - 10;
    constexpr s32 kRebias = (127 - 15) << 23;
    const s32 magnitude = code & 0x7fff;
    const Ints bits = magnitude < 0x400 ? BitsOf(ToFloats(IntsOf(magnitude)) * 0x1p-24f)
                                        : IntsOf((magnitude << kDroppedBits) + kRebias);
    return As<float>(As<u32>(bits) | (u32{code} & 0x8000) << 16);
  }
}

// Exchanges the odd runs of kRun lanes in a with the even ones in b.
template <std::size_t kRun>
NUMCAST_LANES Halves<Ints> ExchangeRuns(Ints a, Ints b) {
  return {Shuffle<AlternatingRuns<s32, kRun, 0>>(a, b),
          Shuffle<AlternatingRuns<s32, kRun, 1>>(a, b)};
}

template <std::size_t kRows = kLaneCount, std::size_t kRun = 1, typename Combine>
NUMCAST_LANES Ints CombineEach(const Ints* rows, const Combine& combine) {
  if constexpr (kRun == kLaneCount) {
    return *rows;
  } else {
    const Ints first = CombineEach<kRows, 2 * kRun>(rows, combine);
    const Halves<Ints> runs = ExchangeRuns<kRun>(
        first, kRun < kRows ? CombineEach<kRows, 2 * kRun>(rows + kRun, combine) : first);
    return combine(runs.low, runs.high);
  }
}

NUMCAST_LANES void Transpose(Ints (&rows)[kLaneCount]) { TransposeSquare(rows); }

// The second half of a vector of 64 bytes is unused.
inline constexpr std::size_t kCodeCount = 32;
inline constexpr std::size_t kCodeParts = kVectorBytes < kCodeCount ? 2 : 1;
using CodePart = Bytes;
struct Codes {
  CodePart parts[kCodeParts];
};

NUMCAST_LANES Bytes MoveBits(Bytes v, int from, int width, int to) {
  const Vec<u16> moved = from > to ? As<u16>(v) >> (from - to) : As<u16>(v) << (to - from);
  return As<s8>(moved) & BytesOf(((1 << width) - 1) << to);
}

template <typename Make>
NUMCAST_LANES Codes Narrow(const Make& make) {
  Codes codes;
#pragma GCC unroll 2
  for (std::size_t part = 0; part < kCodeParts; ++part) {
    const std::size_t i = part * kVectorBytes;
    const Vec<s16> first = PackSaturated(make(i), make(i + kLaneCount));
    Vec<s16> second = first;
    if constexpr (kVectorBytes <= kCodeCount) {
      second = PackSaturated(make(i + 2 * kLaneCount), make(i + 3 * kLaneCount));
    }
    codes.parts[part] = FromPackOrder<4>(PackSaturated(first, second));
  }
  return codes;
}

NUMCAST_LANES Ints Widen(const Codes& codes, std::size_t i) {
  if constexpr (kVectorBytes > 16) {
    return LoadWidened<s32, s8>(&codes, i);
  } else {
    // Four copies of each byte, of which the shift keeps one.
    const Vec<u8> bytes = As<u8>(codes.parts[i / 16]);
    const Vec<u16> pairs = i % 16 < 8 ? Join<0>(bytes, bytes) : Join<1>(bytes, bytes);
    return As<s32>(i % 8 < 4 ? Join<0>(pairs, pairs) : Join<1>(pairs, pairs)) >> 24;
  }
}

using Sixteen = Vec<u64, 2>;  // Half of the elements.

NUMCAST_LANES Codes JoinCodes(Sixteen first, Sixteen second) {
  const Sixteen groups[] = {first, second, first, second};
  Codes codes;
#pragma GCC unroll 2
  for (std::size_t part = 0; part < kCodeParts; ++part) {
    const auto* bytes = reinterpret_cast<const std::byte*>(groups + part);
    codes.parts[part] = As<s8>(LoadGroups<kVectorBytes>(bytes, kGroupBytes));
  }
  return codes;
}

NUMCAST_LANES Halves<Sixteen> SplitCodes(const Codes& codes) {
  Sixteen groups[4];
#pragma GCC unroll 2
  for (std::size_t part = 0; part < kCodeParts; ++part) {
    StoreGroups(codes.parts[part], reinterpret_cast<std::byte*>(groups + part), kGroupBytes);
  }
  return {groups[0], groups[1]};
}

NUMCAST_LANES Codes LoadCodes(const std::byte* in) {
  if constexpr (kVectorBytes == kCodeCount) return {{Load<s8>(in)}};
  return JoinCodes(Load<u64, 2>(in), Load<u64, 2>(in, 2));
}
NUMCAST_LANES void StoreCodes(const Codes& codes, std::byte* out) {
  if constexpr (kVectorBytes == kCodeCount) return Store(codes.parts[0], out);
  const Halves<Sixteen> halves = SplitCodes(codes);
  Store(halves.low, out);
  Store(halves.high, out, 2);
}

inline constexpr u64 kLowNibbles = 0x0f0f0f0f0f0f0f0f;

// Between the elements in their order, and those of the low and of the high nibbles, either way.
template <std::size_t kRun>
NUMCAST_LANES Halves<Sixteen> SortRuns(Halves<Sixteen> v) {
  if constexpr (kRun == 8) return {PickLanes<0, 2>(v.low, v.high), PickLanes<1, 3>(v.low, v.high)};
  return v;
}

template <std::size_t kRun>
NUMCAST_LANES Codes LoadNibbles(const std::byte* in) {
  const Sixteen bytes = Load<u64, 2>(in);
  const Halves<Sixteen> halves = SortRuns<kRun>({bytes, bytes >> 4});
  Codes codes = JoinCodes(halves.low, halves.high);
  for (Bytes& part : codes.parts) part &= 15;
  return codes;
}
template <std::size_t kRun>
NUMCAST_LANES void StoreNibbles(const Codes& codes, std::byte* out) {
  const Halves<Sixteen> halves = SortRuns<kRun>(SplitCodes(codes));
  Store((halves.low & kLowNibbles) | (halves.high & kLowNibbles) << 4, out);
}

NUMCAST_LANES Codes LoadFifthBits(const std::byte* in) {
  u8 bits[8] = {};
  __builtin_memcpy(bits, in, kCodeCount / 8);
  Codes codes;
#pragma GCC unroll 2
  for (std::size_t part = 0; part < kCodeParts; ++part) {
    codes.parts[part] = As<s8>(As<u16>(LoadBits(bits + part * kVectorBytes / 8)) << 4);
  }
  return codes;
}
NUMCAST_LANES void StoreFifthBits(const Codes& codes, std::byte* out) {
  u8 bits[8];
#pragma GCC unroll 2
  for (std::size_t part = 0; part < kCodeParts; ++part) {
    StoreTopBits(As<u8>(As<u16>(codes.parts[part]) << 3), bits + part * kVectorBytes / 8);
  }
  __builtin_memcpy(out, bits, kCodeCount / 8);
}

template <int kIndexBits = 4>
NUMCAST_LANES Bytes LookUp(const s8 (&table)[16], Bytes index) {
  if constexpr (kHasByteTables && kIndexBits == 4) {
    return As<s8>(ByteTable<kIndexBits>(reinterpret_cast<const u8*>(table))(As<u8>(index)));
  } else {
    Bytes entries{};
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) entries |= As<s8>(index == BytesOf(i)) & table[i];
    return entries;
  }
}

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_VECTOR_LANES_H_
