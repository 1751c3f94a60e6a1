#include "cuda/gpu/instructions.h"

#include "numcast/internal/device_pairs.h"
#include "numcast/internal/random_bits.h"

namespace numcast::test {
namespace {

namespace device = internal::device;
namespace twin = device::twin;
using internal::FloatOp;
using internal::Mix64;
using Type = PrimitiveType;

constexpr unsigned kBlocks = 1 << 16, kThreads = 256, kInputsOfAThread = 256;
constexpr Rounding kModes[] = {Rounding::kNearestEven, Rounding::kTowardZero, Rounding::kUp,
                               Rounding::kDown};

// Any NaN is as good as another, and a NaN input to a type that has none may give anything.
template <Type kType>
__device__ bool Agree(std::uint64_t a, std::uint64_t b, bool is_from_nan = false) {
  constexpr internal::Format kFormat = internal::FormatOf(kType);
  if (!kFormat.has_nan()) return a == b || is_from_nan;
  return a == b || (kFormat.is_nan(a) && kFormat.is_nan(b));
}

__device__ bool IsNan(std::uint32_t code) { return twin::Exceeds(code, 0x7f800000); }

template <Type kFrom, Type kTo>
struct OfCvt {
  __device__ bool operator()(std::uint32_t input) const {
    // Few of the wide inputs have low bits, so that many are ties.
    const std::uint64_t low = Mix64(input) >> 32 >> input % 64 / 2 << input % 61 / 2 & 0xffffffff;
    const std::uint64_t wide =
        (std::uint64_t{input} << 32 | low) >> (IsFloat(kFrom) ? 0 : input % 59 % 40);
    const auto code = static_cast<device::Code<kFrom>>(BitWidth(kFrom) == 64 ? wide : input);
    return Agree<kTo>(device::Cvt<kFrom, kTo>(code, mode), twin::Cvt<kFrom, kTo>(code, mode),
                      IsFloat(kFrom) && internal::FormatOf(kFrom).is_nan(code));
  }
  Rounding mode;
};

template <Type kTo>
struct OfCvtPair {
  __device__ bool operator()(std::uint32_t low) const {
    constexpr int kShift = device::PairShift(kTo);
    const std::uint32_t high = low * 0x9e3779b9, pair = device::CvtPair<kTo>(low, high);
    const auto alone = [](std::uint32_t code) {
      return twin::Cvt<Type::kF32, kTo>(code, Rounding::kNearestEven);
    };
    return Agree<kTo>(pair & internal::LowBits(kShift), alone(low), IsNan(low)) &&
           Agree<kTo>(pair >> kShift, alone(high), IsNan(high));
  }
};

template <FloatOp kOp>
struct OfCompute {
  __device__ bool operator()(std::uint32_t input) const {
    const auto a = FromBits<float>(input), b = FromBits<float>(Mix64(input)),
               c = FromBits<float>(Mix64(input) >> 32);
    return Agree<Type::kF32>(ToBits(device::Compute<kOp>(a, b, c, mode)),
                             ToBits(twin::Compute<kOp>(a, b, c, mode)));
  }
  Rounding mode;
};

struct OfTheRest {
  __device__ bool operator()(std::uint32_t code) const {
    const auto x = FromBits<float>(code);
    const std::uint32_t limit =
        code % 2 == 0 ? 0x7f800000 : static_cast<std::uint32_t>(Mix64(code) % 0x7f800000);
    const std::uint32_t distance =
        ToBits(device::EstimateReciprocal(x)) - ToBits(twin::EstimateReciprocal(x));
    const bool has_reciprocal = code >= ToBits(0x1p-125f) && code <= ToBits(0x1p125f);
    return Agree<Type::kF32>(ToBits(device::Abs(x)), ToBits(twin::Abs(x))) &&
           device::Blend(limit, code, distance - code) ==
               twin::Blend(limit, code, distance - code) &&
           device::Exceeds(code, limit) == twin::Exceeds(code, limit) &&
           (!has_reciprocal || distance + 2 <= 4);
  }
};

template <Type kType>
__device__ bool HalvesAgree(std::uint32_t a, std::uint32_t b) {
  return Agree<kType>(a & 0xffff, b & 0xffff) && Agree<kType>(a >> 16, b >> 16);
}

// Each half of the input meets each value of the other.
template <Type kType>
struct OfPairs {
  __device__ bool operator()(std::uint32_t a) const {
    constexpr internal::Format kFormat = internal::FormatOf(kType);
    const std::uint32_t b = a << 16 | a >> 16, limits = b & device::kPairMagnitudeMask;
    const auto c = static_cast<std::uint32_t>(Mix64(a));
    const bool has_nan = kFormat.is_nan(a & 0xffff) || kFormat.is_nan(a >> 16);
    return HalvesAgree<kType>(device::LargerSizes<kType>(a, b), twin::LargerSizes(a, b)) &&
           (has_nan || device::HeldToSizes<kType>(a, limits) == twin::HeldToSizes(a, limits)) &&
           HalvesAgree<kType>(device::TimesPlusInPairs<kType>(a, b, c),
                              twin::TimesPlusInPairs<kType>(a, b, c));
  }
};

struct OfBytes {
  __device__ bool operator()(std::uint32_t code) const {
    constexpr Type kFp8 = Type::kF8E4M3FN, kFp4 = Type::kF4E2M1FN;
    const auto other = static_cast<std::uint32_t>(Mix64(code));
    const std::uint32_t limit = other % 0x7f800000, selector = other >> 7 & 0x7777;
    const auto x = FromBits<float>(code);
    return device::Permute(code, other, selector) == twin::Permute(code, other, selector) &&
           device::NonzeroHalves(code) == twin::NonzeroHalves(code) &&
           HalvesAgree<Type::kF16>(device::PairAsF16<kFp8>(code), twin::PairAsF16<kFp8>(code)) &&
           device::PairAsF16<kFp4>(code) == twin::PairAsF16<kFp4>(code) &&
           (IsNan(code) || device::HeldToSize(code, limit) == twin::HeldToSize(code, limit)) &&
           Agree<Type::kF32>(ToBits(device::Minus(x)), ToBits(twin::Minus(x)));
  }
};

// Leaves 1 more than an input on which they disagree.
template <typename Agrees>
__global__ void TryAll(Agrees agrees, unsigned long long* found) {
  const std::uint32_t first = (blockIdx.x * kThreads + threadIdx.x) * kInputsOfAThread;
#pragma unroll 1
  for (std::uint32_t i = 0; i < kInputsOfAThread; ++i) {
    if (!agrees(first + i)) *found = 1ull + first + i;
  }
}

template <typename Agrees>
void Compare(Checker& checker, const std::string& name, Agrees agrees) {
  const Mirrored place(Bytes(sizeof(unsigned long long)));
  unsigned long long found = 0;
  TryAll<<<kBlocks, kThreads>>>(agrees, reinterpret_cast<unsigned long long*>(place.device()));
  const bool ran =
      cudaGetLastError() == cudaSuccess &&
      cudaMemcpy(&found, place.device(), sizeof found, cudaMemcpyDefault) == cudaSuccess;
  checker.Expect(ran, name + " did not run");
  checker.Expect(found == 0, Concat(name, " differs from its twin on input ", found - 1));
}

template <Type kFrom, Type kTo>
void CompareCvt(Checker& checker) {
  for (const Rounding mode : kModes) {
    Compare(checker, Concat("Cvt of ", kFrom, " to ", kTo, ", ", mode), OfCvt<kFrom, kTo>{mode});
  }
}

template <Type... kTo>
void ComparePairs(Checker& checker) {
  (Compare(checker, Concat("CvtPair to ", kTo), OfCvtPair<kTo>()), ...);
}

}  // namespace

void CheckInstructions(Checker& checker) {
#define NUMCAST_COMPARE(from, to, ...) CompareCvt<Type::from, Type::to>(checker);
  NUMCAST_CVT_ROWS(NUMCAST_COMPARE)
  CompareCvt<Type::kF32, Type::kBF16>(checker);
  CompareCvt<Type::kF64, Type::kBF16>(checker);
  CompareCvt<Type::kF16, Type::kF32>(checker);
  CompareCvt<Type::kF32, Type::kF64>(checker);
  CompareCvt<Type::kF8E4M3FN, Type::kF32>(checker);
  ComparePairs<Type::kF16, Type::kBF16, Type::kF8E4M3FN, Type::kF8E5M2, Type::kF6E2M3FN,
               Type::kF6E3M2FN, Type::kF4E2M1FN>(checker);
  for (const Rounding mode : kModes) {
    Compare(checker, Concat("addition, ", mode), OfCompute<FloatOp::kAdd>{mode});
    Compare(checker, Concat("multiplication, ", mode), OfCompute<FloatOp::kMultiply>{mode});
    Compare(checker, Concat("division, ", mode), OfCompute<FloatOp::kDivide>{mode});
    Compare(checker, Concat("fused multiply-add, ", mode),
            OfCompute<FloatOp::kFusedMultiplyAdd>{mode});
  }
  Compare(checker, "Abs, Blend, Exceeds or EstimateReciprocal", OfTheRest());
  Compare(checker, "an instruction on pairs of bf16", OfPairs<Type::kBF16>());
  Compare(checker, "an instruction on pairs of f16", OfPairs<Type::kF16>());
  Compare(checker, "Permute, NonzeroHalves, PairAsF16, HeldToSize or Minus", OfBytes());
}

}  // namespace numcast::test
