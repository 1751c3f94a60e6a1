#include "cuda/kernel.h"
#include "numcast/internal/element_access.h"
#include "numcast/scalar/arithmetic.h"

namespace numcast::cuda {
namespace {

struct Operand {
  explicit Operand(const ArrayView& view)
      : access(view.encoding),
        data(static_cast<const std::byte*>(view.data)),
        is_one(view.count == 1) {}

  __device__ std::uint64_t At(std::size_t index) const {
    return access.Read(data, is_one ? 0 : index);
  }

  template <int kBits>
  __device__ Vector VectorAt(std::size_t index) const {
    if (!is_one) return Load<128>(data + index * kVectorBytes);
    const std::uint64_t code = Load<kBits>(data).template Get<kBits>(0);
    Vector vector = {};
    NUMCAST_UNROLL
    for (int i = 0; i < 128 / kBits; ++i) vector.Put<kBits>(i, code);
    return vector;
  }

  internal::ElementAccess access;
  const std::byte* data;
  bool is_one;
};

struct DivideJob {
  Operand a, b;
  internal::ElementAccess writer;
  std::byte* out;
  std::size_t first, end;
  internal::Format format;
  Rounding mode;
};

__global__ void __launch_bounds__(kThreads) GeneralDivide(const DivideJob job) {
  const std::size_t i = job.first + ThreadInGrid();
  if (i >= job.end) return;
  job.writer.Write(job.out, i,
                   internal::ComputeCode<internal::FloatOp::kDivide>(
                       job.format, job.a.At(i), job.b.At(i), 0, internal::RuleFor(job.mode)));
}

// f32 has over twice the digits of f16 and bf16, so rounding twice changes no result.
template <Type kType, Rounding kMode>
__device__ Code<kType> Quotient(Code<kType> a, Code<kType> b) {
  if constexpr (BitWidth(kType) == 16) {
    const std::uint32_t wide =
        Quotient<Type::kF32, kMode>(device::Widen<kType>(a), device::Widen<kType>(b));
    return device::Convert<Type::kF32, kType>(wide, kMode, Overflow::kDefault);
  } else {
    using T = std::conditional_t<kType == Type::kF32, float, double>;
    return ToBits(numcast::Divide(FromBits<T>(a), FromBits<T>(b), kMode));
  }
}

template <Type kType, Rounding kMode>
__global__ void __launch_bounds__(kThreads) HotDivide(const DivideJob job) {
  constexpr int kBits = BitWidth(kType), kValues = 128 / kBits;
  const std::size_t index = ThreadInGrid();
  if (index >= job.end / kValues) return;
  const Vector a = job.a.VectorAt<kBits>(index), b = job.b.VectorAt<kBits>(index);
  Vector out = {};
  NUMCAST_UNROLL
  for (int i = 0; i < kValues; ++i) {
    out.Put<kBits>(i, Quotient<kType, kMode>(a.Get<kBits>(i), b.Get<kBits>(i)));
  }
  Store(job.out + index * kVectorBytes, out);
}

using Kernel = void (*)(DivideJob);

template <Type kType>
Kernel HotKernelIn(Rounding mode) {
  if (mode == Rounding::kNearestEven) return HotDivide<kType, Rounding::kNearestEven>;
  if (mode == Rounding::kTowardZero) return HotDivide<kType, Rounding::kTowardZero>;
  if (mode == Rounding::kUp) return HotDivide<kType, Rounding::kUp>;
  if (mode == Rounding::kDown) return HotDivide<kType, Rounding::kDown>;
  return nullptr;
}

Kernel HotKernel(Type type, Rounding mode) {
  if (type == Type::kF16) return HotKernelIn<Type::kF16>(mode);
  if (type == Type::kBF16) return HotKernelIn<Type::kBF16>(mode);
  return type == Type::kF32 ? HotKernelIn<Type::kF32>(mode) : HotKernelIn<Type::kF64>(mode);
}

Status CheckOperand(const char* role, const ArrayView& x, const ArrayView& out) {
  NUMCAST_CUDA_TRY(CheckView(role, x));
  if (x.encoding.type != out.encoding.type) {
    return Refuse(role, " is ", x.encoding.type, ", and out is ", out.encoding.type);
  }
  if (x.count != 1 && x.count != out.count) {
    return Refuse(role, " has ", x.count, " elements, and out ", out.count);
  }
  return CheckInPlaceOrApart(role, x, out);
}

}  // namespace

Status Divide(const ArrayView& a, const ArrayView& b, const MutableArrayView& out,
              cudaStream_t stream, Rounding rounding) {
  NUMCAST_CUDA_TRY(CheckView("out", out));
  const Type type = out.encoding.type;
  if (!IsFloat(type) || BitWidth(type) < 16) return Refuse(type, " is not f16, bf16, f32 or f64");
  NUMCAST_CUDA_TRY(CheckOperand("a", a, out));
  NUMCAST_CUDA_TRY(CheckOperand("b", b, out));
  NUMCAST_CUDA_TRY(CheckOptions(type, {rounding}));
  if (rounding == Rounding::kStochastic) return Refuse("division has no stochastic rounding");

  const internal::Format format = internal::FormatOf(type);
  DivideJob job = {Operand(a),
                   Operand(b),
                   internal::ElementAccess(out.encoding),
                   static_cast<std::byte*>(out.data),
                   0,
                   out.count,
                   format,
                   internal::ResolveRounding(format, rounding)};
  const auto size = static_cast<std::size_t>(format.bits / 8);
  const auto suits = [&](const ArrayView& x) {
    return x.encoding == type && IsAligned(x.data, x.count == 1 ? size : kVectorBytes);
  };
  if (const Kernel hot = HotKernel(type, job.mode);
      hot != nullptr && suits(a) && suits(b) && suits(out)) {
    const std::size_t vectors = out.count * size / kVectorBytes;
    NUMCAST_CUDA_TRY(Launch(hot, PartsOf(vectors, kThreads), kThreads, job, stream));
    job.first = vectors * kVectorBytes / size;
  }
  return Launch(GeneralDivide, PartsOf(job.end - job.first, kThreads), kThreads, job, stream);
}

}  // namespace numcast::cuda
