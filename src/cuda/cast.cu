#include "cuda/map.h"
#include "numcast/internal/cast_rules.h"

namespace numcast::cuda {
namespace {

struct CastJob {
  internal::CastRules rules;
  const std::byte* in;
  std::byte* out;
  std::size_t first, end;
  std::size_t group;  // The elements of a thread, which shares no byte with another.
  std::size_t to_bits;
  Packing to_packing;
};

__global__ void __launch_bounds__(kThreads) GeneralCast(const CastJob job) {
  const std::size_t first = job.first + ThreadInGrid() * job.group;
  if (first >= job.end) return;
  const std::size_t count = Min(job.group, job.end - first);
  job.rules.CastGroup(job.in, job.out, first, count);
  internal::ClearSpareBits(job.out, first + count, job.to_bits, job.to_packing);
}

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

struct Call {
  Status General(std::size_t first, std::size_t count) const {
    const bool is_packed = IsPacked(from.encoding) || IsPacked(to.encoding);
    const CastJob job = {{from.encoding, to.encoding, options},
                         static_cast<const std::byte*>(from.data),
                         static_cast<std::byte*>(to.data),
                         first,
                         first + count,
                         is_packed ? internal::kGroupElements : 1,
                         static_cast<std::size_t>(StorageBits(to.encoding)),
                         to.encoding.packing};
    return Launch(GeneralCast, PartsOf(count, job.group * kThreads), kThreads, job, stream);
  }

  ArrayView from;
  MutableArrayView to;
  cudaStream_t stream;
  CastOptions options;
};

template <Type kFrom, Type kTo>
Status RunHot(const Call& call) {
  return Map(call.from.data, call.to.data, call.to.count,
             HotCast<kFrom, kTo>{{}, call.options.overflow}, call.stream,
             [&](std::size_t first, std::size_t count) { return call.General(first, count); });
}

struct HotPair {
  Type from, to;
  Status (*run)(const Call&);
};

template <Type kFrom, Type kTo>
constexpr HotPair kHot = {kFrom, kTo, RunHot<kFrom, kTo>};

constexpr Type kF32 = Type::kF32, kBF16 = Type::kBF16, kF16 = Type::kF16, kF64 = Type::kF64;
constexpr Type kE4M3 = Type::kF8E4M3FN, kE5M2 = Type::kF8E5M2, kFp4 = Type::kF4E2M1FN;

// clang-format off
const HotPair kHotPairs[] = {
    kHot<kF32, kBF16>, kHot<kF32, kF16>, kHot<kF32, kE4M3>, kHot<kF32, kE5M2>, kHot<kF32, kFp4>,
    kHot<kBF16, kF32>, kHot<kBF16, kF16>, kHot<kBF16, kE4M3>, kHot<kBF16, kE5M2>, kHot<kBF16, kFp4>,
    kHot<kF16, kF32>, kHot<kF16, kBF16>, kHot<kF16, kE4M3>, kHot<kF16, kE5M2>, kHot<kF16, kFp4>,
    kHot<kE4M3, kF32>, kHot<kE4M3, kBF16>, kHot<kE4M3, kF16>,
    kHot<kE5M2, kF32>, kHot<kE5M2, kBF16>, kHot<kE5M2, kF16>,
    kHot<kFp4, kF32>, kHot<kFp4, kBF16>, kHot<kFp4, kF16>,
    kHot<kF64, kF32>, kHot<kF64, kBF16>, kHot<kF32, kF64>,
    kHot<kF32, Type::kS8>, kHot<Type::kS8, kF32>, kHot<Type::kU8, kF32>, kHot<Type::kS64, kF32>};
// clang-format on

}  // namespace

Status Cast(const ArrayView& from, const MutableArrayView& to, cudaStream_t stream,
            const CastOptions& options) {
  NUMCAST_CUDA_TRY(CheckView("the source", from));
  NUMCAST_CUDA_TRY(CheckView("the target", to));
  NUMCAST_CUDA_TRY(CheckOptions(to.encoding.type, options));
  if (from.count != to.count) {
    return Refuse("the source has ", from.count, " elements, and the target ", to.count);
  }
  NUMCAST_CUDA_TRY(CheckInPlaceOrApart("the source", from, to));

  const Call call = {from, to, stream, options};
  const Rounding usual = IsFloat(to.encoding.type) ? Rounding::kNearestEven : Rounding::kTowardZero;
  if ((options.rounding == Rounding::kDefault || options.rounding == usual) &&
      options.overflow <= Overflow::kSaturate) {
    for (const HotPair& pair : kHotPairs) {
      if (from.encoding == pair.from && to.encoding == pair.to) return pair.run(call);
    }
  }
  return call.General(0, to.count);
}

}  // namespace numcast::cuda
