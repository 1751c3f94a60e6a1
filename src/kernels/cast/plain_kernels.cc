#include "kernels/cast/plain_kernels.h"

#include <utility>

#include "kernels/cast/lane_format.h"
#include "numcast/internal/random_bits.h"
#include "numcast/scalar/convert.h"
#include "platform/float_unit.h"
#include "platform/vector_targets.h"

namespace numcast::simd {
namespace {

using internal::CastParameters;
using internal::PlainKernels;
using Type = PrimitiveType;

// Stores make(parameters)(value) for each value.
template <typename In, auto kMake>
void Map(const std::byte* in, std::byte* out, std::size_t count, const CastParameters& parameters,
         const u16*, std::size_t) {
  const auto convert = kMake(parameters);
  for (std::size_t i = 0; i < count; ++i) Store(convert(Load<In>(in, i)), out, i);
}

// Where the processor drops the payloads of NaNs, those are converted again, in integers. `in`
// and `out` differ in their width.
template <typename In, typename Out, Out (*kConvert)(In)>
void MapNumbers(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
                const u16*, std::size_t) {
  constexpr Type kFrom = sizeof(In) == 8 ? Type::kF64 : Type::kF32;
  constexpr Type kTo = sizeof(Out) == 8 ? Type::kF64 : Type::kF32;
  s32 has_nan = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const In value = Load<In>(in, i);
    const Out result = kConvert(value);
    has_nan |= (sizeof(In) == 4 ? IsNumber(value) : IsNumber(result)) ? 0 : -1;
    Store(result, out, i);
  }
  for (std::size_t i = 0; !internal::kKeepsPayloads && has_nan != 0 && i < count; ++i) {
    if (IsNumber(Load<In>(in, i))) continue;
    Store(static_cast<Unsigned<Out>>(ConvertBits(kFrom, kTo, Load<Unsigned<In>>(in, i))), out, i);
  }
}

float ToOdd(double value) { return NarrowedToOdd<16>(value); }

template <typename Integer>
auto FromInteger(const CastParameters&) {
  return [](Integer value) { return static_cast<float>(value); };
}

// A shift does it, but for NaNs, which are made quiet afterwards.
void FromBF16(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
              const u16*, std::size_t) {
  s16 largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    largest = Max(largest, AsSigned(Abs(Load<u16>(in, i))));
    Store(u32{Load<u16>(in, i)} << 16, out, i);
  }
  if (largest <= s16{BF16::kInfinity}) return;
  for (std::size_t i = 0; i < count; ++i) {
    const u32 code = Load<u32>(out, i);
    Store(Abs(code) > F32::kInfinity ? code | F32::kQuietBit : code, out, i);
  }
}

auto FromF16(const CastParameters&) {
  return [](u16 code) { return WidenF16(code); };
}

template <typename Out>
auto LookUp(const CastParameters& parameters) {
  return [words = parameters.table->words](u8 code) {
    return static_cast<Out>(u32{words[code]} << (sizeof(Out) == 4 ? 16 : 0));
  };
}

auto ToBF16(const CastParameters&) {
  return [](u32 code) {
    const u32 rounded = code + 0x7fff + (code >> 16 & 1);
    return static_cast<u16>((IsNumber(As<float>(code)) ? rounded : code | F32::kQuietBit) >> 16);
  };
}

template <typename Out>
auto ToSmallFloat(const CastParameters& parameters) {
  const internal::FloatTarget& target = parameters.float_target;
  const auto least_normal = static_cast<u32>(target.min_exponent + F32::kBias)
                            << F32::kMantissaBits;
  const auto word = [](u64 code) { return static_cast<u32>(code); };
  return [round = MagnitudeRounder(target.mantissa_bits, As<float>(least_normal)),
          ceiling = As<float>(target.f32_ceiling), sign_bit = word(target.sign_bit),
          least_signed = static_cast<s32>(target.least_signed_magnitude),
          nan = word(target.nan_code[0]), nan_sign = word(target.nan_code[0] ^ target.nan_code[1]),
          payload_mask = word(target.payload_mask),
          dropped = F32::kMantissaBits - target.mantissa_bits](float value) {
    const u32 negative = AsUnsigned(As<s32>(value) >> 31);
    const u32 size = round(Min(Abs(value), ceiling)).codes;
    const u32 number = size | (AsSigned(size) >= least_signed ? negative & sign_bit : 0);
    const u32 payload = sizeof(Out) == 1 ? 0 : As<u32>(value) >> dropped & payload_mask;
    const u32 not_a_number = (nan ^ (negative & nan_sign)) | payload;
    return static_cast<Out>(IsNumber(value) ? number : not_a_number);
  };
}

template <typename Out, bool kTruncates>
auto ToInteger(const CastParameters& parameters) {
  const internal::IntegerTarget& target = parameters.integer_target;
  const float min = As<float>(target.f32_min), max = As<float>(target.f32_max);
  [[maybe_unused]] const auto mask = static_cast<s32>(target.mask);
  // s32's own upper bound is no f32, and the f32 before it is 127 less.
  return [=](float value) {
    const float held =
        Min(Max(IsNumber(value) ? value : 0, min), sizeof(Out) == 4 ? 0x1.fffffep30f : max);
    if constexpr (sizeof(Out) == 4) {
      const float big = held < 0 ? -0x1p23f : 0x1p23f;
      const float whole = kTruncates || Abs(held) >= 0x1p23f ? held : (held + big) - big;
      return static_cast<Out>(TruncateToS32(whole) | (value >= max ? 127 : 0));
    } else {
      return static_cast<Out>((kTruncates ? TruncateToS32(held) : NearestS32(held)) & mask);
    }
  };
}

// The fewest values that fill whole bytes.
template <int kBits>
constexpr int kGroup = kBits == 6 ? 4 : 8 / kBits;

template <int kBits, bool kHighFirst, bool kPacks>
void Repack(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
            const u16*, std::size_t) {
  constexpr int kValues = kGroup<kBits>, kBytes = kValues * kBits / 8;
  constexpr int kInItems = kPacks ? kValues : kBytes, kOutItems = kPacks ? kBytes : kValues;
  constexpr int kInBits = kPacks ? kBits : 8, kOutBits = kPacks ? 8 : kBits;
  using Word = std::conditional_t<kBytes == 1, u8, u32>;
  for (std::size_t group = 0; group < count / kValues; ++group) {
    Word bits = 0;
    for (int i = 0; i < kInItems; ++i) {
      const u32 item = Load<u8>(in + group * kInItems + i) & ((1u << kInBits) - 1);
      bits = static_cast<Word>(bits | item << kInBits * (kHighFirst ? kInItems - 1 - i : i));
    }
    for (int i = 0; i < kOutItems; ++i) {
      const u32 item = u32{bits} >> kOutBits * (kHighFirst ? kOutItems - 1 - i : i);
      Store(static_cast<u8>(item & ((1u << kOutBits) - 1)), out + group * kOutItems + i);
    }
  }
}

const u16* FillRandom(u64 seed, u64 first_index, std::size_t count, u16* buffer) {
  const std::size_t skipped = first_index % 2, pairs = (skipped + count + 1) / 2;
  for (std::size_t done = 0; done < pairs;) {
    const u64 index = first_index - skipped + 2 * done, key = internal::RandomKey(seed, index);
    const auto first = static_cast<u32>(index / 2);
    const auto length = static_cast<u32>(Min<u64>(pairs - done, (u64{1} << 32) - first));
    u16* out = buffer + 2 * done;
    for (u32 i = 0; i < length; ++i, out += 2) {
      const u32 bits = internal::RandomPair(key, first + i);
      out[0] = static_cast<u16>(bits);
      out[1] = static_cast<u16>(bits >> 16);
    }
    done += length;
  }
  return buffer + skipped;
}

template <std::size_t... kRow>
constexpr PlainKernels ListKernels(std::index_sequence<kRow...>) {
  using internal::kPackedBits;
  return {{{Repack<kPackedBits[kRow], false, true>, Repack<kPackedBits[kRow], true, true>}...},
          {{Repack<kPackedBits[kRow], false, false>, Repack<kPackedBits[kRow], true, false>}...},
          {Map<u8, LookUp<u8>>, Map<u8, LookUp<u16>>, Map<u8, LookUp<u32>>},
          {FromBF16, Map<u16, FromF16>, MapNumbers<double, float, Narrowed>,
           Map<s8, FromInteger<s8>>, Map<u8, FromInteger<u8>>, Map<s16, FromInteger<s16>>,
           Map<u16, FromInteger<u16>>, Map<s32, FromInteger<s32>>, Map<s64, FromInteger<s64>>},
          MapNumbers<double, float, ToOdd>,
          MapNumbers<float, double, Widened>,
          Map<u32, ToBF16>,
          {Map<float, ToSmallFloat<u8>>, Map<float, ToSmallFloat<u16>>},
          {{Map<float, ToInteger<u8, false>>, Map<float, ToInteger<u8, true>>},
           {Map<float, ToInteger<u16, false>>, Map<float, ToInteger<u16, true>>},
           {Map<float, ToInteger<u32, false>>, Map<float, ToInteger<u32, true>>}},
          FillRandom};
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

const PlainKernels* PlainKernels::Find() {
  [[maybe_unused]] static constexpr PlainKernels kKernels =
      simd::ListKernels(std::make_index_sequence<std::size(kPackedBits)>());
#if defined(NUMCAST_TARGET_HAS_IEEE_FLOATS)
  return &kKernels;
#else
  return nullptr;
#endif
}

}  // namespace numcast::internal
