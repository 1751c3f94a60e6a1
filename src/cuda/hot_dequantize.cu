#include "cuda/tile_arithmetic.h"

namespace numcast::cuda {
namespace {

struct Job {
  Patches patches;
  Type scale;
};

// An element stands for (element * factor) * scale, where the first product is exact.
struct Quantum {
  float factor, scale;
};

__device__ Quantum QuantumAt(const Job& job, std::size_t index) {
  const Matrix& matrix = job.patches.matrix;
  if (job.scale == Type::kF32) return {1, reinterpret_cast<const float*>(matrix.scales)[index]};
  const auto code = static_cast<std::uint32_t>(matrix.scales[index]);
  if (job.scale == Type::kF8E4M3FN) return {FloatOf<Type::kF8E4M3FN>(code), *matrix.tensor_scale};
  // Setting the top mantissa bit turns code 0 into 2^-127, and code 0xff into a NaN.
  return {1, FromBits<float>(code << 23 | (code == 0 || code == 0xff ? 1u << 22 : 0))};
}

template <Type kValues>
__device__ Code<kValues> Product(float a, float b) {
  constexpr auto kNan = static_cast<Code<kValues>>(internal::FormatOf(kValues).nan_code());
  if constexpr (kValues == Type::kF32) {
    const std::uint32_t product = ToBits(Times(a, b));
    return device::Exceeds(product, device::kF32Infinity) ? kNan : product;
  } else {
    // The product is rounded to odd, so that the next rounding treats it as the exact one.
    const std::uint32_t is_inexact =
        (ToBits(Times(a, b, Rounding::kUp)) ^ ToBits(Times(a, b, Rounding::kDown))) & 1;
    const std::uint32_t product = ToBits(Times(a, b, Rounding::kTowardZero)) | is_inexact;
    const auto rounded = static_cast<Code<kValues>>(device::NarrowPair<kValues>(product, 0));
    return device::Exceeds(product, device::kF32Infinity) ? kNan : rounded;
  }
}

template <Type kValues, bool kTransposed, Type kElement>
__global__ void __launch_bounds__(Share<kValues, kTransposed>::kBlockThreads)
    HotDecode(const __grid_constant__ Job job) {
  using Own = Share<kValues, kTransposed>;
  constexpr int kBits = BitWidth(kElement);
  const Own share(job.patches);
  Codes<kRun * kBits> elements[Own::kRuns] = {};
  Quantum quanta[Own::kRuns] = {};
  NUMCAST_UNROLL
  for (int run = 0; run < Own::kRuns; ++run) {
    if (share.Has(run))
      elements[run] = Load<kRun * kBits>(share.template ElementsAt<kElement>(run));
  }
  NUMCAST_UNROLL
  for (int run = 0; run < Own::kRuns; ++run) {
    if (share.Has(run))
      quanta[run] = QuantumAt(job, job.patches.ScaleIndex(share.row(run), share.column()));
  }
  NUMCAST_UNROLL
  for (int i = 0; i < Own::kVectors; ++i) {
    if (!share.HasVector(i)) break;
    Vector vector = {};
    NUMCAST_UNROLL
    for (int slot = 0; slot < Own::kInVector; ++slot) {
      const int run = Own::RunOf(i, slot);
      const float element =
          FloatOf<kElement>(elements[run].template Get<kBits>(Own::PlaceOf(i, slot)));
      vector.Put<Own::kBits>(
          slot, Product<kValues>(Times(element, quanta[run].factor), quanta[run].scale));
    }
    Store(share.VectorAt(i), vector);
  }
}

template <Type kElement>
Status Run(const MatrixCall& call, const Patches& patches) {
  return WithValues(call, [&](auto values, auto transposed) {
    constexpr Type kValues = decltype(values)::value;
    constexpr bool kTransposed = decltype(transposed)::value;
    return Launch(HotDecode<kValues, kTransposed, kElement>, patches.count,
                  Share<kValues, kTransposed>::kBlockThreads, Job{patches, call.rules.scale},
                  call.stream);
  });
}

}  // namespace

std::optional<Status> DequantizeQuickly(const MatrixCall& call) {
  const std::optional<Patches> patches = Patches::Of(call);
  if (!patches) return std::nullopt;
  if (call.elements.type == Type::kF8E4M3FN) return Run<Type::kF8E4M3FN>(call, *patches);
  if (call.elements.type == Type::kF4E2M1FN) return Run<Type::kF4E2M1FN>(call, *patches);
  if (call.elements.type == Type::kS8) return Run<Type::kS8>(call, *patches);
  return std::nullopt;
}

}  // namespace numcast::cuda
