#include "cuda/hot_schemes.h"
#include "cuda/patch.h"

namespace numcast::cuda {
namespace {

using device::Exceeds;
using device::FloatOf;
using device::kF32Infinity;
using device::kOctet;
using device::Times;

// An element stands for (element * factor) * scale, where the first product is exact.
struct Quantum {
  float factor, scale;
};

template <Type kValues>
NUMCAST_DEVICE std::uint32_t Product(float a, float b) {
  constexpr auto kNan = static_cast<std::uint32_t>(internal::FormatOf(kValues).nan_code());
  if constexpr (kValues == Type::kF32) {
    const std::uint32_t product = ToBits(Times(a, b));
    return Exceeds(product, kF32Infinity) ? kNan : product;
  } else {
    // The product is rounded to odd, so that the next rounding treats it as the exact one.
    const std::uint32_t is_inexact =
        (ToBits(Times(a, b, Rounding::kUp)) ^ ToBits(Times(a, b, Rounding::kDown))) & 1;
    const std::uint32_t product = ToBits(Times(a, b, Rounding::kTowardZero)) | is_inexact;
    return Exceeds(product, kF32Infinity) ? kNan : device::NarrowPair<kValues>(product, 0);
  }
}

template <Type kValues, Type kElement>
NUMCAST_RARE Run<kValues> DecodeAny(Run<kElement> elements, Quantum quantum) {
  Run<kValues> values = {};
  NUMCAST_KEEP_LOOP
  for (int i = 0; i < kRun; ++i) {
    const float element = FloatOf<kElement>(elements.codes.template Shift<BitWidth(kElement)>());
    values.codes.template Shift<BitWidth(kValues)>(
        Product<kValues>(Times(element, quantum.factor), quantum.scale));
  }
  return values;
}

// A product with a short scale is exact in f32. One with a long scale is never a tie of 16 bits, so
// setting the last bit of its truncation stands for rounding to odd.
template <Type kValues, Type kElement, Type kScale>
NUMCAST_DEVICE Run<kValues> Decode(const Run<kElement>& elements, Quantum quantum) {
  const std::uint32_t sticky = kScale == Type::kF8E8M0FNU ? 0 : device::IsLong(quantum.scale);
  Run<kValues> values;
  NUMCAST_UNROLL
  for (int first = 0; first < kRun; first += kOctet) {
    device::Octet<kElement> octet = {};
    octet.template Put<8 * sizeof octet>(
        0, elements.codes.template Get<8 * sizeof octet>(first / kOctet));
    const device::WideOctet wide = device::WidenElements<kElement>(octet);
    const auto steps = [&](int i) {
      const auto element = FromBits<float>(wide.words[i]);
      return kScale == Type::kF8E4M3FN ? Times(element, quantum.factor) : element;
    };
    NUMCAST_UNROLL
    for (int i = 0; i < kOctet; ++i) {
      const auto odd = [&](int j) {
        return ToBits(Times(steps(j), quantum.scale, Rounding::kTowardZero)) | sticky;
      };
      if constexpr (kValues == Type::kF32) {
        values.codes.words[first + i] = Product<kValues>(steps(i), quantum.scale);
      } else if (i % 2 == 0) {
        values.codes.words[(first + i) / 2] = device::NarrowPair<kValues>(odd(i), odd(i + 1));
      }
    }
  }
  if constexpr (kValues != Type::kF32) {
    // A subnormal scale's last bits do not tell its length, and the GPU's NaN is not numcast's.
    const std::uint32_t size = ToBits(quantum.scale) & device::kMagnitudeMask;
    const bool is_subnormal = kScale != Type::kF8E8M0FNU && size - 1 < ToBits(0x1p-126f) - 1;
    const float own = kScale == Type::kF8E4M3FN ? quantum.factor : quantum.scale;
    const bool may_have_nan = HasNaN(kElement) ? ToBits(LargestMagnitude(values)) > kF32Infinity
                                               : Exceeds(ToBits(own), kF32Infinity - 1);
    if (is_subnormal | may_have_nan) return DecodeAny<kValues, kElement>(elements, quantum);
  }
  return values;
}

template <Type kValues, bool kTransposed, Type kElement, Type kScale>
__global__ void __launch_bounds__(kThreads) HotDecode(const __grid_constant__ Patches patches) {
  const Share<kValues, kTransposed> share(patches);
  Run<kElement> elements[kRunsOfAThread] = {};
  std::uint32_t scales[kRunsOfAThread] = {};
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) {
    if (!share.Has(k)) continue;
    elements[k] = Run<kElement>::Load(share.template ElementsAt<kElement>(k));
    scales[k] = *share.template ScaleAt<kScale>(k);
  }
  Run<kValues> values[kRunsOfAThread];
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) {
    const float own = FloatOf<kScale>(scales[k]);
    const Quantum quantum =
        kScale == Type::kF8E4M3FN ? Quantum{own, *patches.tensor_scale} : Quantum{1, own};
    values[k] = Decode<kValues, kElement, kScale>(elements[k], quantum);
  }
  share.StoreValues(values);
}

using Decoder = void (*)(Patches);

template <std::size_t kRow>
struct Decoders {
  template <Type kValues>
  static Decoder To(const MatrixCall& call) {
    constexpr Type kElement = kHotSchemes[kRow].element, kScale = kHotSchemes[kRow].scale;
    return call.matrix.is_transposed() ? HotDecode<kValues, true, kElement, kScale>
                                       : HotDecode<kValues, false, kElement, kScale>;
  }

  static Decoder For(const MatrixCall& call) {
    if (call.values.type == Type::kF32) return To<Type::kF32>(call);
    return call.values.type == Type::kBF16 ? To<Type::kBF16>(call) : To<Type::kF16>(call);
  }
};

}  // namespace

std::optional<Status> DequantizeQuickly(const MatrixCall& call) {
  const Decoder decoder = HotKernelFor<Decoders>(call);
  if (decoder == nullptr || call.options.rounding != Rounding::kNearestEven ||
      !SuitsPatches(call)) {
    return std::nullopt;
  }
  const PatchKind kind = call.matrix.is_transposed() ? PatchKind::kSquare : PatchKind::kStrip;
  const std::optional<Patches> patches = CutIntoPatches(call, kind, /*writes_scales=*/false);
  if (!patches) return std::nullopt;
  return Launch(decoder, patches->blocks, patches->threads, *patches, call.stream);
}

}  // namespace numcast::cuda
