// Scales that depend on more values than one block reads. With no memory of our own, the largest
// magnitude is gathered in the place of the f32 scale that it will become.
#include "cuda/largest.h"

#include <algorithm>

#include "cuda/matrix.h"
#include "numcast/internal/element_access.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/convert.h"

namespace numcast::cuda {
namespace {

using device::kMagnitudeMask;

constexpr std::size_t kVectorsOfABlock = 16 * kThreads;

struct ScanJob {
  const std::byte* values;
  std::size_t first, end;  // Of vectors for the hot kernel.
  std::uint32_t* largest;
  std::uint32_t limit;  // Larger magnitudes do not count.
  internal::ElementAccess reader;
  Type type;
};

template <Type kType>
__global__ void __launch_bounds__(kThreads) HotScan(const ScanJob job) {
  constexpr int kBits = BitWidth(kType);
  constexpr std::size_t kUnderWay = 4;
  std::uint32_t largest = 0;
  const std::size_t first = blockIdx.x * kVectorsOfABlock + threadIdx.x;
  for (std::size_t start = 0; start < kVectorsOfABlock; start += kUnderWay * kThreads) {
    Vector vectors[kUnderWay] = {};
    NUMCAST_UNROLL
    for (std::size_t step = 0; step < kUnderWay; ++step) {
      const std::size_t index = first + start + step * kThreads;
      if (index < job.end) vectors[step] = Load<128>(job.values + index * kVectorBytes);
    }
    NUMCAST_UNROLL
    for (const Vector& vector : vectors) {
      const std::uint32_t of_all = device::LargestCode<kType>(vector);
      if (of_all <= job.limit) {
        largest = Max(largest, of_all);
        continue;
      }
      NUMCAST_UNROLL
      for (int i = 0; i < 128 / kBits; ++i) {
        const std::uint32_t size = device::Widen<kType>(vector.Get<kBits>(i)) & kMagnitudeMask;
        if (size <= job.limit) largest = Max(largest, size);
      }
    }
  }
  RaiseToLargestInBlock(job.largest, FromBits<float>(largest));
}

__global__ void __launch_bounds__(kThreads) GeneralScan(const ScanJob job) {
  std::uint32_t largest = 0;
  const std::size_t first = job.first + blockIdx.x * kVectorsOfABlock;
  for (std::size_t i = first + threadIdx.x; i < Min(job.end, first + kVectorsOfABlock);
       i += kThreads) {
    const std::uint64_t code = ConvertBits(job.type, Type::kF32, job.reader.Read(job.values, i));
    const auto size = static_cast<std::uint32_t>(code & kMagnitudeMask);
    if (size <= job.limit) largest = Max(largest, size);
  }
  RaiseToLargestInBlock(job.largest, FromBits<float>(largest));
}

// Raises the f32 at that place.
Status FindLargest(const MatrixCall& call, void* place, std::uint32_t limit) {
  const Type type = call.values.type;
  const std::size_t in_vector = type == Type::kF32 ? 4 : 8;
  const bool is_hot = call.values == type && IsAligned(call.matrix.values, kVectorBytes);
  const std::size_t vectors = is_hot ? call.matrix.count() / in_vector : 0;
  ScanJob job = {call.matrix.values,
                 0,
                 vectors,
                 static_cast<std::uint32_t*>(place),
                 limit,
                 internal::ElementAccess(call.values),
                 type};
  void (*hot)(ScanJob) = HotScan<Type::kF32>;
  if (type == Type::kBF16) hot = HotScan<Type::kBF16>;
  if (type == Type::kF16) hot = HotScan<Type::kF16>;
  NUMCAST_CUDA_TRY(Launch(hot, PartsOf(vectors, kVectorsOfABlock), kThreads, job, call.stream));
  job.first = vectors * in_vector;
  job.end = call.matrix.count();
  return Launch(GeneralScan, PartsOf(job.end - job.first, kVectorsOfABlock), kThreads, job,
                call.stream);
}

struct FinishJob {
  internal::TileRules rules;
  std::uint32_t* codes;
  std::size_t count;
  bool is_tensor_scale;
};

__global__ void __launch_bounds__(kThreads) GeneralFinish(const FinishJob job) {
  const std::size_t i = ThreadInGrid();
  if (i >= job.count) return;
  const internal::Unpacked largest = internal::ValueOfCode(Type::kF32, job.codes[i]);
  job.codes[i] =
      job.is_tensor_scale
          ? internal::TensorScaleCode(job.rules, largest)
          : static_cast<std::uint32_t>(internal::ChooseScale(job.rules, largest, largest).scale);
}

Status Finish(const MatrixCall& call, void* place, std::size_t count, bool is_tensor_scale) {
  const FinishJob job = {call.rules, static_cast<std::uint32_t*>(place), count, is_tensor_scale};
  return Launch(GeneralFinish, PartsOf(count, kThreads), kThreads, job, call.stream);
}

struct StoreJob {
  float* place;
  float value;
};

__global__ void __launch_bounds__(kThreads) GeneralStore(const StoreJob job) {
  *job.place = job.value;
}

}  // namespace

// A copy from the host's memory would read that memory again with each replay of a graph.
Status StoreTensorScale(const MatrixCall& call, float tensor_scale) {
  return Launch(GeneralStore, 1, 1, StoreJob{call.matrix.tensor_scale, tensor_scale}, call.stream);
}

Status ComputeTensorScale(const MatrixCall& call) {
  NUMCAST_CUDA_TRY(
      StatusOf(cudaMemsetAsync(call.matrix.tensor_scale, 0, sizeof(float), call.stream)));
  NUMCAST_CUDA_TRY(FindLargest(call, call.matrix.tensor_scale, device::kF32Infinity - 1));
  return Finish(call, call.matrix.tensor_scale, 1, /*is_tensor_scale=*/true);
}

Status ClearScales(const MatrixCall& call) {
  const std::size_t size = call.rules.scale == Type::kF32 ? sizeof(float) : 1;
  return StatusOf(
      cudaMemsetAsync(call.matrix.scales, 0, call.matrix.scale_count() * size, call.stream));
}

Status RaiseLargest(const MatrixCall& call) {
  return FindLargest(call, call.quantize_options.largest, kMagnitudeMask);
}

Status ComputeOnlyScale(const MatrixCall& call) {
  NUMCAST_CUDA_TRY(ClearScales(call));
  NUMCAST_CUDA_TRY(FindLargest(call, call.matrix.scales, kMagnitudeMask));
  return TurnLargestIntoScales(call);
}

Status TurnLargestIntoScales(const MatrixCall& call) {
  const Matrix& matrix = call.matrix;
  return Finish(call, matrix.scales, matrix.scale_rows * matrix.scale_columns,
                /*is_tensor_scale=*/false);
}

}  // namespace numcast::cuda
