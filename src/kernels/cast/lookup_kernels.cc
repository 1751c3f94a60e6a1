#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/cast/lookup_kernels.h"

#include "kernels/cast/binade_encoder.h"
#include "kernels/loop.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::kSignSymmetric;
using internal::LookupTable;
using internal::TableShape;

constexpr int IndexBits(TableShape shape) {
  switch (shape) {
    case internal::kRepeatsAfter16:
      return 4;
    case internal::kRepeatsAfter64:
      return 6;
    case kSignSymmetric:
      return 7;
    default:
      return 8;
  }
}

// For 32-bit results the words are in pack order.
template <typename Out, Stores kStores>
NUMCAST_ALWAYS_INLINE void StoreWords(Vec<u16> words, std::byte* out, std::size_t index) {
  if constexpr (sizeof(Out) == 2) {
    Put<kStores>(words, out, index);
  } else {
    Put<kStores>(Join<0>(Vec<u16>{}, words), out, index);
    Put<kStores>(Join<1>(Vec<u16>{}, words), out, index + kLanes<u32>);
  }
}

template <typename Out, TableShape kShape, Stores kStores>
void Lookup(const std::byte* in, std::byte* out, std::size_t count,
            const internal::CastParameters& parameters, const u16*,
            [[maybe_unused]] std::size_t lookahead) {
  const LookupTable& table = *parameters.table;
  constexpr int kIndexBits = IndexBits(kShape);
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
    ForEachStep<1, sizeof(Out), kLanes<u16>, kStores>(
        {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          const Vec<u16> codes = ToPackOrder<sizeof(Out) / 2>(LoadWidened<u16, s8>(in, i));
          StoreWords<Out, kStores>(find(codes) ^ (codes & Splat<u16>(kSignBit << 8)), out, i);
        });
  } else {
    const ByteTable<kIndexBits> find_low(table.bytes[0]);
    const ByteTable<kIndexBits> find_high(table.bytes[sizeof(Out) > 1]);
    ForEachStep<1, sizeof(Out), kLanes<u8>, kStores>(
        {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          const Vec<u8> codes = ToPackOrder<sizeof(Out)>(Load<u8>(in, i));
          const Vec<u8> high = find_high(codes) ^ (codes & Splat<u8>(kSignBit));
          if constexpr (sizeof(Out) == 1) {
            Put<kStores>(high, out, i);
          } else {
            const Vec<u8> low = find_low(codes);
            StoreWords<Out, kStores>(Join<0>(low, high), out, i);
            StoreWords<Out, kStores>(Join<1>(low, high), out, i + kLanes<u16>);
          }
        });
  }
}

template <typename Out, typename Row = ByteTable<4>>
void LookupNibbles(const std::byte* in, std::byte* out, std::size_t count,
                   const internal::CastParameters& parameters, const u16*, std::size_t) {
  const Row find_low(parameters.table->bytes[0]), find_high(parameters.table->bytes[1]);
  const auto put = [&](Vec<u8> codes, std::size_t i) NUMCAST_INLINE_LAMBDA {
    const Vec<u8> low = find_low.OrZero(codes), high = find_high.OrZero(codes);
    if constexpr (sizeof(Out) == 1) {
      Store(low, out, i);
    } else {
      StoreWords<Out, Stores::kCached>(Join<0>(low, high), out, i);
      StoreWords<Out, Stores::kCached>(Join<1>(low, high), out, i + kLanes<u16>);
    }
  };
  for (std::size_t i = 0; i < count; i += 2 * kLanes<u8>) {
    const Vec<u8> pairs = Load<u8>(in, i / 2);
    put(As<u8>(Join<0>(pairs & 15, pairs >> 4)), i);
    put(As<u8>(Join<1>(pairs & 15, pairs >> 4)), i + kLanes<u8>);
  }
}

// Two shuffles, where AVX2 and WebAssembly take 16 for a table of 128 words.
template <typename Out, Stores kStores, typename Row = ByteTable<4>>
void FollowLine(const std::byte* in, std::byte* out, std::size_t count,
                const internal::CastParameters& parameters, const u16*, std::size_t lookahead) {
  const internal::TableLine line = parameters.table->line;
  const Row find_low(line.corrections[0]), find_high(line.corrections[1]);
  const Vec<u16> mask = Splat<u16>(0x8000 | 0x7f << line.shift);
  ForEachStep<1, sizeof(Out), kLanes<u8>, kStores>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const Vec<u8> codes = ToPackOrder<sizeof(Out)>(Load<u8>(in, i));
        const Vec<u8> index = (codes + line.top_misses) & 0x7f;
        const Vec<u8> low = find_low.OrZero(index), high = find_high.OrZero(index);
        const auto on_line = [&](Vec<u16> in_top_byte) NUMCAST_INLINE_LAMBDA {
          return (AsUnsigned(AsSigned(in_top_byte) >> (8 - line.shift)) & mask) + line.base;
        };
        StoreWords<Out, kStores>(on_line(Join<0>(Vec<u8>{}, codes)) + Join<0>(low, high), out, i);
        StoreWords<Out, kStores>(on_line(Join<1>(Vec<u8>{}, codes)) + Join<1>(low, high), out,
                                 i + kLanes<u16>);
      });
}

template <typename In, Stores kStores, typename Encoder = BinadeEncoder<>>
void RoundByBinade(const std::byte* in, std::byte* out, std::size_t count,
                   const internal::CastParameters& parameters, const u16*, std::size_t lookahead) {
  const Encoder encode(*parameters.binades);
  ForEachStep<sizeof(In), 1, kLanes<u8>, kStores>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto load = [&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
          return Load<In>(in, i + vector * kLanes<In>);
        };
        if constexpr (sizeof(In) == 2) {
          Put<kStores>(encode(load(0), load(1)), out, i);
        } else {
          Put<kStores>(encode(load(0), load(1), load(2), load(3)), out, i);
        }
      });
}

template <typename In>
constexpr internal::KernelPair RoundingKernelsFor() {
  if constexpr (kIsa == Isa::kAvx512Vbmi) {
    return {RoundByBinade<In, Stores::kCached>, RoundByBinade<In, Stores::kStreamed>};
  } else {
    return {};
  }
}

template <typename Out, TableShape kShape, Stores kStores>
constexpr internal::CastKernel KernelFor() {
  // Widening is bound by its stores. Only tables of fnuz types and integers have no regular shape.
  constexpr bool kWorthStreaming =
      kBuildsStreamingKernels && sizeof(Out) > 1 && kShape != internal::kAnyTable;
  if constexpr (kStores == Stores::kStreamed && !kWorthStreaming) {
    return nullptr;
  } else if constexpr (!kHasByteTables) {
    return Lookup<Out, internal::kAnyTable, kStores>;  // A plain loop needs one build only.
  } else if constexpr (kShape != internal::kNearlyLinear) {
    return Lookup<Out, kShape, kStores>;
  } else if constexpr ((kIsa == Isa::kAvx2 || kWasm) && sizeof(Out) > 1) {
    return FollowLine<Out, kStores>;
  } else {
    return Lookup<Out, kSignSymmetric, kStores>;
  }
}

template <typename Out, TableShape kShape>
constexpr void AddLookup(internal::LookupKernels& kernels) {
  kernels.lookup[internal::WidthIndex(kWidth<Out>)][kShape] = {
      KernelFor<Out, kShape, Stores::kCached>(), KernelFor<Out, kShape, Stores::kStreamed>()};
  if constexpr (kHasByteTables && kVectorBytes == 16) {
    kernels.lookup_nibbles[internal::WidthIndex(kWidth<Out>)] = LookupNibbles<Out>;
  }
}

template <TableShape... kShapes>
constexpr internal::LookupKernels MakeKernels() {
  internal::LookupKernels kernels{};
  ((AddLookup<u8, kShapes>(kernels), AddLookup<u16, kShapes>(kernels),
    AddLookup<u32, kShapes>(kernels)),
   ...);
  kernels.round_bf16 = RoundingKernelsFor<u16>();
  kernels.round_f32 = RoundingKernelsFor<u32>();
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const LookupKernels& LookupKernels::For<simd::kIsa>() {
  static constexpr LookupKernels kKernels =
      simd::MakeKernels<kRepeatsAfter16, kRepeatsAfter64, kSignSymmetric, kAnyTable,
                        kNearlyLinear>();
  return kKernels;
}

}  // namespace numcast::internal

#endif
