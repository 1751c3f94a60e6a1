#include <type_traits>

#include "cuda/cast.h"
#include "cuda/map.h"
#include "numcast/internal/device_elements.h"
#include "numcast/scalar/convert.h"

namespace numcast::cuda {
namespace {

// For the pairs that device::Convert has, in their default rounding.
template <Type kFrom, Type kTo>
struct HotCast : Widths<BitWidth(kFrom), BitWidth(kTo)> {
  using Base = Widths<BitWidth(kFrom), BitWidth(kTo)>;
  using Base::kFromBits, Base::kToBits, Base::kValues;
  static constexpr Rounding kMode = IsFloat(kTo) ? Rounding::kNearestEven : Rounding::kTowardZero;

  __device__ typename Base::Out operator()(const typename Base::In& in) const {
    typename Base::Out out = {};
    if constexpr (IsFloat(kTo) && kToBits < 32 && device::RegisterType(kFrom) == Type::kF32) {
      // Most vectors hold no value whose result needs correcting, and are converted in pairs.
      constexpr std::uint32_t kLimit =
          HasNaN(kTo) ? device::LargestThatFits(kTo) : device::kF32Infinity;
      std::uint32_t wide[kValues];
      bool needs_patch = false;
      NUMCAST_UNROLL
      for (int i = 0; i < kValues; ++i) {
        wide[i] = device::Widen<kFrom>(in.template Get<kFromBits>(i));
        needs_patch |= HasNaN(kFrom) && device::Exceeds(wide[i], kLimit);
      }
      if (!needs_patch) {
        NUMCAST_UNROLL
        for (int i = 0; i < kValues; i += 2) {
          out.template Put<2 * kToBits>(i / 2, device::NarrowPair<kTo>(wide[i], wide[i + 1]));
        }
        return out;
      }
    }
    NUMCAST_UNROLL
    for (int i = 0; i < kValues; ++i) {
      out.template Put<kToBits>(
          i, device::Convert<kFrom, kTo>(in.template Get<kFromBits>(i), kMode, overflow));
    }
    return out;
  }

  Overflow overflow;
};

// For the fnuz types and for stochastic rounding. A vector that holds a NaN, or a value that may
// overflow, goes by the rules of numcast::core.
template <Type kFrom, Type kTo, bool kIsRandom>
struct HotRounding : Widths<BitWidth(kFrom), BitWidth(kTo)> {
  using Base = Widths<BitWidth(kFrom), BitWidth(kTo)>;
  using Base::kFromBits, Base::kToBits, Base::kValues;
  using In = typename Base::In;
  using Out = typename Base::Out;
  using Random = Codes<16 * kValues>;
  static constexpr bool kTakesRandomBits = kIsRandom;

  NUMCAST_RARE static Out ByTheRules(In in, Random random, Overflow overflow) {
    constexpr internal::Format kSource = internal::FormatOf(kFrom),
                               kTarget = internal::FormatOf(kTo);
    Out out = {};
    NUMCAST_KEEP_LOOP
    for (int i = 0; i < kValues; ++i) {
      const internal::RoundingRule rule =
          kIsRandom ? internal::StochasticRule(random.template Shift<16>())
                    : internal::RuleFor(Rounding::kNearestEven);
      out.template Shift<kToBits>(static_cast<std::uint32_t>(internal::ConvertCode(
          kSource, kTarget, /*same_type=*/false, in.template Shift<kFromBits>(), rule, overflow)));
    }
    return out;
  }

  NUMCAST_DEVICE static Out Round(const device::WideOctet& wide, const Random& random) {
    Out out = {};
    if constexpr (kToBits <= 8) {
      Vector padded = {};
      NUMCAST_UNROLL
      for (int i = 0; i < Random::kWords; ++i) padded.words[i] = random.words[i];
      const device::Octet<kTo> octet = kIsRandom ? device::RandomElements<kTo>(wide, padded)
                                                 : device::NearestElements<kTo>(wide);
      out.template Put<kValues * kToBits>(0, octet.template Get<kValues * kToBits>(0));
    } else {
      NUMCAST_UNROLL
      for (int i = 0; i < Out::kWords; ++i) {
        if constexpr (kTo == Type::kF32) {
          out.words[i] = wide.words[i];
        } else if constexpr (kIsRandom) {
          static_assert(kTo == Type::kBF16);
          const auto sum = [&](int j) { return wide.words[j] + random.template Get<16>(j); };
          out.words[i] = device::Permute(sum(2 * i), sum(2 * i + 1), 0x7632);
        } else {
          out.words[i] = device::NarrowPair<kTo>(wide.words[2 * i], wide.words[2 * i + 1]);
        }
      }
    }
    return out;
  }

  NUMCAST_DEVICE device::RandomSource RandomFor(std::size_t first, std::uint32_t count) const {
    return {seed.Get(), first_index + first, count};
  }

  NUMCAST_DEVICE Out operator()(const In& in, const Random& random = {}) const {
    constexpr std::uint32_t kLargest = device::LargestValue(kTo);
    const bool saturates = kToBits <= 8 && (overflow == Overflow::kSaturate || !HasNaN(kTo));
    const std::uint32_t limit = saturates ? device::kF32Infinity : kLargest;
    device::WideOctet wide = {};
    bool is_unusual = false;
    NUMCAST_UNROLL
    for (int i = 0; i < kValues; ++i) {
      wide.words[i] = ToBits(device::FloatOf<kFrom>(in.template Get<kFromBits>(i)));
      is_unusual |= device::Exceeds(wide.words[i], limit);
    }
    return is_unusual ? ByTheRules(in, random, overflow) : Round(wide, random);
  }

  Overflow overflow;
  Seed seed;
  std::uint64_t first_index;
};

// Adding the sign bit turns a code into a number that orders as its value does. After clamping,
// subtracting it again extends the sign.
template <int kFrom, int kTo>
struct HotIntegers : Widths<kFrom, kTo> {
  using Base = Widths<kFrom, kTo>;
  using Key = internal::UnsignedOfWidth<std::max(kFrom, 32)>;
  using Result = internal::UnsignedOfWidth<std::max({kFrom, kTo, 32})>;

  __device__ typename Base::Out operator()(const typename Base::In& in) const {
    typename Base::Out out = {};
    NUMCAST_UNROLL
    for (int i = 0; i < Base::kValues; ++i) {
      const Result key = Min(Max<Key>(in.template Get<kFrom>(i) ^ sign_bit, least), greatest);
      out.template Put<kTo>(i, (key - sign_bit) & internal::LowBits(kTo));
    }
    return out;
  }

  Key sign_bit, least, greatest;
};

template <typename Operation>
Status Run(const CastCall& call, const Operation& operation) {
  return Map(
      call.from.data, call.to.data, call.to.count, operation, call.stream,
      [&](std::size_t first, std::size_t count) { return CastGenerally(call, first, count); });
}

template <Type kFrom, Type kTo, bool kIsRandom>
Status RunFloats(const CastCall& call) {
  const CastOptions& options = call.options;
  if constexpr (kIsRandom || device::IsFnuz(kFrom) || device::IsFnuz(kTo)) {
    return Run(call, HotRounding<kFrom, kTo, kIsRandom>{
                         {}, options.overflow, call.seed, options.first_index});
  } else {
    return Run(call, HotCast<kFrom, kTo>{{}, options.overflow});
  }
}

template <int kFrom, int kTo>
Status RunIntegers(const CastCall& call) {
  using Key = typename HotIntegers<kFrom, kTo>::Key;
  const internal::Format from = internal::FormatOf(call.from.encoding.type);
  const internal::Format to = internal::FormatOf(call.to.encoding.type);
  const bool clamps = Saturates(call.options.overflow);
  const std::uint64_t zero = from.sign_bit();
  const std::uint64_t depth = clamps ? std::min(zero, to.sign_bit()) : zero;
  const std::uint64_t height = clamps ? std::min(from.max_code(), to.max_code()) : from.max_code();
  return Run(call, HotIntegers<kFrom, kTo>{{},
                                           static_cast<Key>(zero),
                                           static_cast<Key>(zero - depth),
                                           static_cast<Key>(zero + height)});
}

// Calls visit(the width of an integer of whole bytes, as a constant).
template <typename Visit>
Status WithWidth(Type type, const Visit& visit) {
  if (BitWidth(type) == 8) return visit(std::integral_constant<int, 8>());
  if (BitWidth(type) == 16) return visit(std::integral_constant<int, 16>());
  if (BitWidth(type) == 32) return visit(std::integral_constant<int, 32>());
  return visit(std::integral_constant<int, 64>());
}

struct HotCopy : Widths<8, 8> {
  __device__ Out operator()(const In& in) const { return in; }
};

// The elements that fill whole bytes go as bytes.
Status Copy(const CastCall& call) {
  const auto bits = static_cast<std::size_t>(StorageBits(call.to.encoding));
  const std::size_t whole = call.to.count - (bits % 8 == 0 ? 0 : call.to.count % 8);
  const std::size_t bytes = whole * bits / 8;
  NUMCAST_CUDA_TRY(Run(
      {{Type::kU8, call.from.data, bytes}, {Type::kU8, call.to.data, bytes}, call.stream, {}, {}},
      HotCopy()));
  return CastGenerally(call, whole, call.to.count - whole);
}

struct HotPair {
  Type from, to;
  bool is_random;
  Status (*run)(const CastCall&);
};

template <Type kFrom, Type kTo, bool kIsRandom = false>
constexpr HotPair kHot = {kFrom, kTo, kIsRandom, RunFloats<kFrom, kTo, kIsRandom>};
template <Type kFrom, Type kTo>
constexpr HotPair kRandom = kHot<kFrom, kTo, true>;

constexpr Type kF32 = Type::kF32, kBF16 = Type::kBF16, kF16 = Type::kF16, kF64 = Type::kF64;
constexpr Type kE4M3 = Type::kF8E4M3FN, kE5M2 = Type::kF8E5M2, kFp4 = Type::kF4E2M1FN;
constexpr Type kE4M3Z = Type::kF8E4M3FNUZ, kE5M2Z = Type::kF8E5M2FNUZ;

// clang-format off
const HotPair kHotPairs[] = {
    kHot<kF32, kBF16>, kHot<kF32, kF16>, kHot<kF32, kE4M3>, kHot<kF32, kE5M2>, kHot<kF32, kFp4>,
    kHot<kBF16, kF32>, kHot<kBF16, kF16>, kHot<kBF16, kE4M3>, kHot<kBF16, kE5M2>, kHot<kBF16, kFp4>,
    kHot<kF16, kF32>, kHot<kF16, kBF16>, kHot<kF16, kE4M3>, kHot<kF16, kE5M2>, kHot<kF16, kFp4>,
    kHot<kE4M3, kF32>, kHot<kE4M3, kBF16>, kHot<kE4M3, kF16>,
    kHot<kE5M2, kF32>, kHot<kE5M2, kBF16>, kHot<kE5M2, kF16>,
    kHot<kFp4, kF32>, kHot<kFp4, kBF16>, kHot<kFp4, kF16>,
    kHot<kF64, kF32>, kHot<kF64, kBF16>, kHot<kF32, kF64>,
    kHot<kF32, Type::kS8>, kHot<Type::kS8, kF32>, kHot<Type::kU8, kF32>, kHot<Type::kS64, kF32>,
    kHot<kF32, kE4M3Z>, kHot<kBF16, kE4M3Z>, kHot<kF16, kE4M3Z>,
    kHot<kF32, kE5M2Z>, kHot<kBF16, kE5M2Z>, kHot<kF16, kE5M2Z>,
    kHot<kE4M3Z, kF32>, kHot<kE4M3Z, kBF16>, kHot<kE4M3Z, kF16>,
    kHot<kE5M2Z, kF32>, kHot<kE5M2Z, kBF16>, kHot<kE5M2Z, kF16>,
    kRandom<kF32, kE4M3>, kRandom<kF32, kE5M2>, kRandom<kF32, kFp4>, kRandom<kF32, kBF16>,
    kRandom<kBF16, kE4M3>, kRandom<kBF16, kE5M2>, kRandom<kBF16, kFp4>,
    kRandom<kF16, kE4M3>, kRandom<kF16, kE5M2>, kRandom<kF16, kFp4>};
// clang-format on

}  // namespace

std::optional<Status> CastQuickly(const CastCall& call) {
  const Encoding from = call.from.encoding, to = call.to.encoding;
  const CastOptions& options = call.options;
  // Saturating changes an infinity, and a cast clears the spare bits of a narrow value's byte.
  const bool is_copy = from == to && StorageBits(to) == BitWidth(to.type) &&
                       to.type != Type::kPred &&
                       (!Saturates(options.overflow) || IsInteger(to.type));
  if (is_copy && call.to.count <= kMaxCount / 16) return Copy(call);
  if (from != from.type || to != to.type) return std::nullopt;
  const auto has_whole_bytes = [](Type type) { return IsInteger(type) && BitWidth(type) >= 8; };
  if (has_whole_bytes(from.type) && has_whole_bytes(to.type)) {
    return WithWidth(from.type, [&](auto from_bits) {
      return WithWidth(to.type, [&](auto to_bits) {
        return RunIntegers<decltype(from_bits)::value, decltype(to_bits)::value>(call);
      });
    });
  }
  const Rounding usual = IsFloat(to.type) ? Rounding::kNearestEven : Rounding::kTowardZero;
  const bool is_random = options.rounding == Rounding::kStochastic;
  if ((is_random || options.rounding == Rounding::kDefault || options.rounding == usual) &&
      options.overflow <= Overflow::kSaturate) {
    for (const HotPair& pair : kHotPairs) {
      if (from == pair.from && to == pair.to && is_random == pair.is_random) return pair.run(call);
    }
  }
  return std::nullopt;
}

}  // namespace numcast::cuda
