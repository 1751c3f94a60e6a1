// Small tables that live in registers.
#ifndef NUMCAST_SIMD_TABLE_H_
#define NUMCAST_SIMD_TABLE_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

// Whether ByteTable exists, and whether WordTable exists and is faster than two ByteTables.
inline constexpr bool kHasByteTables = NUMCAST_VECTOR_BITS > 128 || kNeon || kWasm;
inline constexpr bool kHasWordTables = kIsa == Isa::kAvx512;

// Each maps the low kIndexBits bits of a lane to an entry, and ignores its other bits. ByteTable
// takes 4, 6, 7 or 8 index bits, and WordTable 6 to 8.
template <int kIndexBits>
class ByteTable;
template <int kIndexBits>
class WordTable;

#if NUMCAST_VECTOR_BITS > 128
template <int kIndexBits>
class ByteTable {
 public:
  NUMCAST_ALWAYS_INLINE explicit ByteTable(const u8* entries) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kParts; ++i) {
      if constexpr (kPermutes) {
        parts_[i] = Load<u8>(entries, i * kVectorBytes);
      } else {
        parts_[i] = LoadRow(entries + 16 * i);
        if (i % 8 != 0) parts_[i] ^= LoadRow(entries + 16 * (i - 1));
      }
    }
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u8> index) const {
    if constexpr (kIndexBits == 8) {
      return AsSigned(index) < 0 ? Find(kParts / 2, index) : Find(0, index);
    } else {
      return Find(0, index);
    }
  }

  // For 4 index bits: the entry of an index below 16, and 0 for one from 16 to 127.
  NUMCAST_ALWAYS_INLINE Vec<u8> OrZero(Vec<u8> index) const {
    static_assert(kIndexBits == 4);
    return As<u8>(NUMCAST_X86(shuffle_epi8)(Raw(parts_[0]), Raw(index + 0x70)));
  }

 private:
  static constexpr bool kPermutes = kIsa == Isa::kAvx512Vbmi && kIndexBits > 4;
  static constexpr std::size_t kParts = (1 << kIndexBits) / (kPermutes ? 64 : 16);
  static constexpr int kLowEntries = 1 << (kIndexBits < 8 ? kIndexBits : 7);

  NUMCAST_ALWAYS_INLINE static Vec<u8> LoadRow(const u8* row) {
#if NUMCAST_VECTOR_BITS == 512
    return As<u8>(_mm512_broadcast_i32x4(Load<long long, 2>(row)));
#else
    return As<u8>(_mm256_broadcastsi128_si256(Load<long long, 2>(row)));
#endif
  }

  // Looks up the low 7 bits or fewer in the parts from `first` on.
  NUMCAST_ALWAYS_INLINE Vec<u8> Find(std::size_t first, Vec<u8> index) const {
#if defined(NUMCAST_SIMD_AVX512VBMI)
    if constexpr (kIndexBits == 6) {
      return As<u8>(_mm512_permutexvar_epi8(Raw(index), Raw(parts_[first])));
    } else if constexpr (kIndexBits > 6) {
      return As<u8>(
          _mm512_permutex2var_epi8(Raw(parts_[first]), Raw(index), Raw(parts_[first + 1])));
    }
#endif
    // The shuffle gives 0 for a negative index, so index 37 collects rows 0, 1 and 2. Each row is
    // stored xored with the one before it, which leaves row 2.
    Vec<u8> entry{};
    if constexpr (!kPermutes) {
      index &= Splat<u8>(kLowEntries - 1);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < kLowEntries / 16; ++row, index -= 16) {
        entry ^= As<u8>(NUMCAST_X86(shuffle_epi8)(Raw(parts_[first + row]), Raw(index)));
      }
    }
    return entry;
  }

  Vec<u8> parts_[kParts];
};
#elif defined(NUMCAST_NEON)
template <int kIndexBits>
class ByteTable {
 public:
  NUMCAST_ALWAYS_INLINE explicit ByteTable(const u8* entries) {
    if constexpr (kIndexBits == 4) {
      parts_[0] = vld1q_u8(entries);
    } else {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kParts; ++i) parts_[i] = vld1q_u8_x4(entries + 64 * i);
    }
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u8> index) const {
    index &= Splat<u8>((1 << kIndexBits) - 1);
    if constexpr (kIndexBits == 4) {
      return vqtbl1q_u8(parts_[0], index);
    } else {
      // TBX keeps the lanes whose index is past its 64 entries, so each lane is set by one part.
      Vec<u8> entry = vqtbl4q_u8(parts_[0], index);
#pragma GCC unroll 4
      for (std::size_t i = 1; i < kParts; ++i) entry = vqtbx4q_u8(entry, parts_[i], index -= 64);
      return entry;
    }
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> OrZero(Vec<u8> index) const {
    static_assert(kIndexBits == 4);
    return vqtbl1q_u8(parts_[0], index);
  }

 private:
  static constexpr std::size_t kParts = ((1 << kIndexBits) + 63) / 64;

  std::conditional_t<kIndexBits == 4, Vec<u8>, uint8x16x4_t> parts_[kParts];
};
#elif defined(NUMCAST_WASM)
// A swizzle gives 0 for an index from 16 on.
template <int kIndexBits>
class ByteTable {
 public:
  NUMCAST_ALWAYS_INLINE explicit ByteTable(const u8* entries) {
    __builtin_memcpy(rows_, entries, sizeof rows_);
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u8> index) const {
    index &= Splat<u8>((1 << kIndexBits) - 1);
    Vec<u8> entry{};
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kRows; ++row, index -= 16) {
      entry |= As<u8>(wasm_i8x16_swizzle(Raw(rows_[row]), Raw(index)));
    }
    return entry;
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> OrZero(Vec<u8> index) const {
    static_assert(kIndexBits == 4);
    return As<u8>(wasm_i8x16_swizzle(Raw(rows_[0]), Raw(index)));
  }

 private:
  static constexpr std::size_t kRows = (1 << kIndexBits) / 16;

  Vec<u8> rows_[kRows];
};
#endif

#if NUMCAST_VECTOR_BITS == 512
template <int kIndexBits>
class WordTable {
 public:
  NUMCAST_ALWAYS_INLINE explicit WordTable(const u16* entries) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kParts; ++i) parts_[i] = Load<u16>(entries, i * kLanes<u16>);
  }

  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<u16> index) const {
    return Find<kIndexBits>(0, index);
  }

 private:
  static constexpr std::size_t kParts = (1 << kIndexBits) / kLanes<u16>;

  template <int kBits>
  NUMCAST_ALWAYS_INLINE Vec<u16> Find(std::size_t first, Vec<u16> index) const {
    if constexpr (kBits == 6) {
      return As<u16>(
          _mm512_permutex2var_epi16(Raw(parts_[first]), Raw(index), Raw(parts_[first + 1])));
    } else {
      constexpr int kTop = 1 << (kBits - 1);
      return As<u16>(
          _mm512_mask_blend_epi16(_mm512_test_epi16_mask(Raw(index), Raw(Splat<u16>(kTop))),
                                  Raw(Find<kBits - 1>(first, index)),
                                  Raw(Find<kBits - 1>(first + kTop / kLanes<u16>, index))));
    }
  }

  Vec<u16> parts_[kParts];
};
#endif

// Each group of 16 bytes of `tables` is the table of the same group of indices, which are below 16.
// Only with kHasByteTables.
template <typename V>
NUMCAST_ALWAYS_INLINE Vec<u8> LookUpInGroups([[maybe_unused]] V tables,
                                             [[maybe_unused]] V indices) {
  static_assert(kHasByteTables && sizeof(V) == kVectorBytes);
#if NUMCAST_VECTOR_BITS > 128
  return As<u8>(NUMCAST_X86(shuffle_epi8)(Raw(tables), Raw(indices)));
#elif defined(NUMCAST_NEON)
  return vqtbl1q_u8(tables, indices);
#elif defined(NUMCAST_WASM)
  return As<u8>(wasm_i8x16_swizzle(Raw(tables), Raw(indices)));
#else
  return Vec<u8>{};
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_TABLE_H_
