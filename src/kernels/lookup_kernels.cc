#include "kernels/lookup_kernels.h"

#include "kernels/loop.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::kSignSymmetric;
using internal::LookupTable;
using internal::TableShape;

template <typename Out>
NUMCAST_ALWAYS_INLINE void StoreWords(Vec<u16> words, std::byte* out, std::size_t index) {
  if constexpr (sizeof(Out) == 2) {
    Store(words, out, index);
  } else {
    words = ToPackOrder(words);
    Store(Join<0>(Vec<u16>{}, words), out, index);
    Store(Join<1>(Vec<u16>{}, words), out, index + kLanes<u32>);
  }
}

template <typename Out, TableShape kShape>
void Lookup(const std::byte* in, std::byte* out, std::size_t count,
            const internal::StageParameters& parameters, const u16*) {
  const LookupTable& table = *parameters.table;
  constexpr int kIndexBits = kShape == internal::kRepeatsAfter16 ? 4 : 5 + kShape;
  constexpr int kSignBit = kShape == kSignSymmetric ? 0x80 : 0;
  if constexpr (!kHasByteTables) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) {
      const auto entry =
          static_cast<Out>(u32{table.words[static_cast<u8>(in[i])]} << (sizeof(Out) == 4 ? 16 : 0));
      __builtin_memcpy(out + i * sizeof(Out), &entry, sizeof(Out));
    }
  } else if constexpr (kHasWordTables && sizeof(Out) > 1 && kIndexBits > 4) {
    const WordTable<kIndexBits> find(table.words);
    ForEachStep<1, sizeof(Out), kLanes<u16>>(
        in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          const Vec<u16> codes = LoadWidened<u16, s8>(in, i);
          StoreWords<Out>(find(codes) ^ (codes & Splat<u16>(kSignBit << 8)), out, i);
        });
  } else {
    const ByteTable<kIndexBits> find_low(table.bytes[0]);
    const ByteTable<kIndexBits> find_high(table.bytes[sizeof(Out) > 1]);
    ForEachStep<1, sizeof(Out), kLanes<u8>>(
        in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          const Vec<u8> codes = sizeof(Out) > 1 ? ToPackOrder(Load<u8>(in, i)) : Load<u8>(in, i);
          const Vec<u8> high = find_high(codes) ^ (codes & Splat<u8>(kSignBit));
          if constexpr (sizeof(Out) == 1) {
            Store(high, out, i);
          } else {
            const Vec<u8> low = find_low(codes);
            StoreWords<Out>(Join<0>(low, high), out, i);
            StoreWords<Out>(Join<1>(low, high), out, i + kLanes<u16>);
          }
        });
  }
}

// A plain loop needs one build only.
template <typename Out, TableShape kShape>
constexpr internal::Stage kLookup = Lookup<Out, kHasByteTables ? kShape : internal::kAnyTable>;

template <TableShape... kShapes>
constexpr internal::LookupKernels MakeKernels() {
  return {{{kLookup<u8, kShapes>...}, {kLookup<u16, kShapes>...}, {kLookup<u32, kShapes>...}}};
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const LookupKernels& LookupKernels::For<simd::kIsa>() {
  static constexpr LookupKernels kKernels =
      simd::MakeKernels<kRepeatsAfter16, kRepeatsAfter64, kSignSymmetric, kAnyTable>();
  return kKernels;
}

}  // namespace numcast::internal
