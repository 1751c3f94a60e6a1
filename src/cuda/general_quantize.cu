// Applies the rules of numcast::core to one value at a time, as the CPU's scalar back end does.
#include <algorithm>

#include "cuda/matrix.h"
#include "numcast/internal/cast_rules.h"
#include "numcast/internal/element_access.h"
#include "numcast/scalar/convert.h"

namespace numcast::cuda {
namespace {

using internal::ElementAccess;
using internal::TileRules;
using internal::Unpacked;

struct Job {
  explicit Job(const MatrixCall& call)
      : matrix(call.matrix),
        plain_rules(call.rules),
        options(call.options),
        seed(call.seed),
        values(call.values),
        elements(call.elements),
        scales(call.rules.scale),
        value_type(call.values.type),
        packing(call.elements.packing),
        in_byte(IsPacked(call.elements) ? 2 : 1) {}

  __device__ TileRules Rules() const {
    TileRules rules = plain_rules;
    if (matrix.tensor_scale != nullptr) {
      rules.tensor_scale = internal::ValueOfCode(Type::kF32, ToBits(*matrix.tensor_scale));
    }
    return rules;
  }

  __device__ Unpacked QuantumAt(const TileRules& rules, std::size_t row, std::size_t column) const {
    const std::size_t index = matrix.ScaleIndex(matrix.ScaleRow(row), column / matrix.tile_columns);
    return internal::QuantumOf(rules, scales.Read(matrix.scales, index));
  }

  __device__ internal::RoundingRule RuleAt(std::size_t index) const {
    return internal::RuleAt(options.rounding, seed.Get(), options.first_index + index);
  }

  Matrix matrix;
  TileRules plain_rules;
  CastOptions options;
  Seed seed;
  ElementAccess values, elements, scales;
  Type value_type;
  Packing packing;
  std::size_t in_byte;
};

// A block takes a tile at a time.
__global__ void __launch_bounds__(kThreads) GeneralScales(const Job job) {
  const Matrix& matrix = job.matrix;
  for (std::size_t tile = blockIdx.x; tile < matrix.scale_rows * matrix.scale_columns;
       tile += gridDim.x) {
    const std::size_t scale_row = tile / matrix.scale_columns,
                      scale_column = tile % matrix.scale_columns;
    const std::size_t row = matrix.FirstRow(scale_row), column = scale_column * matrix.tile_columns;
    const std::size_t width = Min(matrix.tile_columns, matrix.columns - column);
    const std::size_t count = width * (matrix.FirstRow(scale_row + 1) - row);
    std::uint32_t largest = 0;
    for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) {
      const std::uint64_t code =
          job.values.Read(matrix.values, matrix.ValueIndex(row + i / width, column + i % width));
      const std::uint64_t wide = ConvertBits(job.value_type, Type::kF32, code);
      largest = Max(largest, static_cast<std::uint32_t>(wide & device::kMagnitudeMask));
    }
    const Unpacked size =
        internal::ValueOfCode(Type::kF32, ToBits(LargestInBlock(FromBits<float>(largest))));
    if (threadIdx.x == 0) {
      job.scales.Write(matrix.scales, matrix.ScaleIndex(scale_row, scale_column),
                       internal::ChooseScale(job.Rules(), size, size).scale);
    }
  }
}

// A thread writes one byte.
__global__ void __launch_bounds__(kThreads) GeneralEncode(const Job job) {
  const Matrix& matrix = job.matrix;
  const std::size_t first = ThreadInGrid() * job.in_byte;
  if (first >= matrix.count()) return;
  const std::size_t end = Min(first + job.in_byte, matrix.count());
  const TileRules rules = job.Rules();
  for (std::size_t i = first; i < end; ++i) {
    const std::size_t row = i / matrix.columns, column = i % matrix.columns;
    const Unpacked value = internal::ValueOfCode(
        job.value_type, job.values.Read(matrix.values, matrix.ValueIndex(row, column)));
    job.elements.Write(matrix.elements, i,
                       internal::QuantizeValue(rules, value, job.QuantumAt(rules, row, column), {},
                                               job.RuleAt(i)));
  }
  internal::ClearSpareBits(matrix.elements, end, 8 / job.in_byte, job.packing);
}

__global__ void __launch_bounds__(kThreads) GeneralDecode(const Job job) {
  const Matrix& matrix = job.matrix;
  const std::size_t i = ThreadInGrid();
  if (i >= matrix.count()) return;
  const std::size_t row = i / matrix.columns, column = i % matrix.columns;
  const TileRules rules = job.Rules();
  const Unpacked element = internal::ElementOfCode(rules, job.elements.Read(matrix.elements, i));
  const Unpacked value =
      internal::DequantizeValue(rules, element, job.QuantumAt(rules, row, column), {});
  job.values.Write(
      matrix.values, matrix.ValueIndex(row, column),
      internal::CodeOfValue(job.value_type, value, job.RuleAt(i), job.options.overflow));
}

Status ComputeScales(const MatrixCall& call, const Job& job) {
  constexpr std::size_t kMostBlocks = 1 << 20;
  const Matrix& matrix = call.matrix;
  const std::size_t tiles = matrix.scale_rows * matrix.scale_columns;
  if (tiles == 1 && call.rules.scale == Type::kF32 && IsAligned(matrix.scales, sizeof(float))) {
    return ComputeOnlyScale(call);
  }
  if (matrix.scale_count() != tiles) NUMCAST_CUDA_TRY(ClearScales(call));
  const unsigned threads = matrix.tile_rows * matrix.tile_columns > 1024 ? kThreads : kWarp;
  return Launch(GeneralScales, std::min(tiles, kMostBlocks), threads, job, call.stream);
}

}  // namespace

Status QuantizeGenerally(const MatrixCall& call) {
  const Job job(call);
  const Matrix& matrix = call.matrix;
  if (call.quantize_options.largest != nullptr) NUMCAST_CUDA_TRY(RaiseLargest(call));
  if (!call.quantize_options.are_scales_given) NUMCAST_CUDA_TRY(ComputeScales(call, job));
  return Launch(GeneralEncode, PartsOf(matrix.count(), job.in_byte * kThreads), kThreads, job,
                call.stream);
}

Status DequantizeGenerally(const MatrixCall& call) {
  return Launch(GeneralDecode, PartsOf(call.matrix.count(), kThreads), kThreads, Job(call),
                call.stream);
}

}  // namespace numcast::cuda
