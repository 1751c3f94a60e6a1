// How the hot kernels of quantization share out a matrix. A block takes a patch of 128 x 128. A
// thread takes a few runs: 16 elements of one row. Eight adjacent lanes take a patch's row.
//
// The values of a thread are 16 vectors. Where they are transposed, each vector has one value of
// every run, so the transposition costs only a choice of registers.
#ifndef NUMCAST_CUDA_PATCH_H_
#define NUMCAST_CUDA_PATCH_H_

#include <cstddef>
#include <optional>
#include <type_traits>

#include "cuda/kernel.h"
#include "cuda/matrix.h"

namespace numcast::cuda {

inline constexpr int kRun = 16;
inline constexpr std::size_t kPatchSide = 128;

// A tile's side is kept as a shift. This one, for a whole side, turns every index into 0.
inline constexpr unsigned kWholeSide = 63;

struct Patches {
  // Returns nothing unless the vectors are aligned and the tiles consist of whole runs.
  static std::optional<Patches> Of(const MatrixCall& call) {
    const Matrix& matrix = call.matrix;
    const auto shift_of = [](std::size_t side, std::size_t all) -> std::optional<unsigned> {
      if (side == all) return kWholeSide;
      if ((side & (side - 1)) != 0) return std::nullopt;
      return 63 - internal::LeadingZeros64(side);
    };
    const auto row_shift = shift_of(matrix.tile_rows, matrix.rows);
    const auto column_shift = shift_of(matrix.tile_columns, matrix.columns);
    const bool suits =
        row_shift && column_shift && matrix.tile_columns % kRun == 0 &&
        matrix.columns % kRun == 0 && matrix.height == matrix.rows &&
        (!matrix.is_transposed() || (matrix.value_step == matrix.rows && matrix.rows % 8 == 0)) &&
        call.options.rounding == Rounding::kNearestEven &&
        call.options.overflow == Overflow::kDefault && call.values == call.values.type &&
        call.elements == call.elements.type && IsAligned(matrix.values, kVectorBytes) &&
        IsAligned(matrix.elements, kVectorBytes) &&
        IsAligned(matrix.scales, call.rules.scale == Type::kF32 ? sizeof(float) : 1);
    const std::size_t across = PartsOf(matrix.columns, kPatchSide);
    const std::size_t count = across * PartsOf(matrix.rows, kPatchSide);
    if (!suits || count > INT32_MAX) return std::nullopt;
    return Patches{matrix, static_cast<unsigned>(across), static_cast<unsigned>(count), *row_shift,
                   *column_shift};
  }

  __device__ std::size_t ScaleIndex(std::size_t row, std::size_t column) const {
    return matrix.ScaleIndex(row >> row_shift, column >> column_shift);
  }

  Matrix matrix;
  unsigned across, count;
  unsigned row_shift, column_shift;
};

// One thread's share.
template <Type kValues, bool kTransposed>
class Share {
 public:
  static constexpr int kBits = BitWidth(kValues);
  static constexpr int kInVector = 128 / kBits;
  static constexpr int kRuns = kInVector;
  static constexpr int kVectors = kRun;
  static constexpr unsigned kBlockThreads = kPatchSide * kPatchSide / kRun / kRuns;

  // The run and the place in it of a vector's value, and the reverse.
  NUMCAST_HOST_DEVICE static constexpr int RunOf(int vector, int slot) {
    return kTransposed ? slot : (vector * kInVector + slot) / kRun;
  }
  NUMCAST_HOST_DEVICE static constexpr int PlaceOf(int vector, int slot) {
    return kTransposed ? vector : (vector * kInVector + slot) % kRun;
  }
  __device__ static Code<kValues> ValueOf(const Vector* vectors, int run, int place) {
    const int index = kTransposed ? place * kInVector + run : run * kRun + place;
    return vectors[index / kInVector].template Get<kBits>(index % kInVector);
  }

  __device__ explicit Share(const Patches& patches)
      : matrix_(patches.matrix),
        first_row_(blockIdx.x / patches.across * kPatchSide + threadIdx.x / 8 * kRuns),
        column_(blockIdx.x % patches.across * kPatchSide + threadIdx.x % 8 * kRun),
        runs_(column_ < matrix_.columns && first_row_ < matrix_.rows
                  ? static_cast<int>(Min<std::size_t>(matrix_.rows - first_row_, kRuns))
                  : 0) {}

  __device__ std::size_t row(int run) const { return first_row_ + static_cast<std::size_t>(run); }
  __device__ std::size_t column() const { return column_; }
  __device__ bool Has(int run) const { return run < runs_; }
  __device__ bool HasVector(int vector) const { return Has(RunOf(vector, 0)); }

  __device__ std::byte* VectorAt(int vector) const {
    const std::size_t at = column_ + static_cast<std::size_t>(PlaceOf(vector, 0));
    const std::size_t in = row(RunOf(vector, 0));
    return matrix_.values +
           (kTransposed ? at * matrix_.rows + in : in * matrix_.columns + at) * (kBits / 8);
  }

  template <Type kElement>
  __device__ std::byte* ElementsAt(int run) const {
    constexpr std::size_t kInByte = 8 / BitWidth(kElement);
    return matrix_.elements + (first_row_ * matrix_.columns + column_) / kInByte +
           static_cast<std::size_t>(run) * (matrix_.columns / kInByte);
  }

 private:
  const Matrix& matrix_;
  std::size_t first_row_, column_;
  int runs_;
};

// Calls visit(TypeConstant of the values, bool_constant of the transposition).
template <typename Visit>
Status WithValues(const MatrixCall& call, const Visit& visit) {
  const auto with_type = [&](auto type) {
    return call.matrix.is_transposed() ? visit(type, std::true_type())
                                       : visit(type, std::false_type());
  };
  if (call.values.type == Type::kF32) return with_type(TypeConstant<Type::kF32>());
  if (call.values.type == Type::kBF16) return with_type(TypeConstant<Type::kBF16>());
  return with_type(TypeConstant<Type::kF16>());
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_PATCH_H_
