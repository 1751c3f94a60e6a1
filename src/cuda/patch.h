// How the hot kernels of quantization share out a matrix. A block takes a patch, and a thread four
// runs of it: 16 elements of one row each. Adjacent lanes have adjacent runs. A patch is one of:
//
//   Strip   Up to a warp's runs across, for tiles that a few lanes hold and for given scales.
//   Row     A whole row, or a part of one.
//   Square  128 x 128 elements, for tiles of that size and for all transposed values.
//
// Where that would leave some of the GPU's processors idle, a thread takes only one run of a strip
// or a row, and the patches are smaller.
#ifndef NUMCAST_CUDA_PATCH_H_
#define NUMCAST_CUDA_PATCH_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cuda/kernel.h"
#include "cuda/matrix.h"

namespace numcast::cuda {

inline constexpr int kRun = 16;
inline constexpr int kRunsOfAThread = 4;
inline constexpr unsigned kSquareSide = 128, kSquareRuns = kSquareSide / kRun;
static_assert(kThreads * kRunsOfAThread == kSquareSide * kSquareRuns);
inline constexpr unsigned kMostRowThreads = 512;

// The scales, the runs and the vectors of transposed values each number less than 2^32.
struct Patches {
  NUMCAST_HOST_DEVICE std::uint32_t ScaleIndex(std::uint32_t row, std::uint32_t run) const {
    const std::uint32_t down = row >> row_shift, along = run >> run_shift;
    return down * row_steps[0] + down / 32 * row_steps[1] + down / 128 * row_steps[2] +
           along * column_steps[0] + along / 4 * column_steps[1];
  }

  std::byte *values, *elements, *scales;
  const float* tensor_scale;
  std::uint32_t rows, runs;
  std::uint32_t covered_rows, covered_runs;  // With the padding of the scales, if that is written.
  // A tile's rows and runs, rounded up to powers of two, as shifts and as masks.
  std::uint32_t row_shift, run_shift, row_mask, run_mask;
  // What a scale's index grows by with each row and column, and further with each 32nd and 128th
  // row and each 4th column. That describes every order. The sum may wrap around.
  std::uint32_t row_steps[3], column_steps[2];

  std::uint32_t blocks, threads;
  std::uint32_t height, width;  // Of a patch, in rows and in runs.
  // A number below 2^31 is divided by `across` with a product and a shift.
  std::uint32_t across, across_reciprocal, across_shift;
  std::uint32_t lane_shift, lane_mask;  // They split a thread's number into a row and a run.
  // From a thread's first run to each: in rows, in runs, among all runs, and among the scales.
  struct Offset {
    std::uint32_t rows, runs, index, scale;
  } offsets[kRunsOfAThread];
};

enum class PatchKind : std::uint8_t { kStrip, kRow, kSquare };

// Whether the vectors are aligned, and the tiles consist of whole runs.
bool SuitsPatches(const MatrixCall& call);

// For a call that suits them. As squares, tiles of several rows count as 128 x 128 if
// `writes_scales`. As rows, a tile that covers the matrix makes it one row. Returns nothing if a
// count is too large.
std::optional<Patches> CutIntoPatches(const MatrixCall& call, PatchKind kind, bool writes_scales);

template <Type kType>
using Run = Packed<kType, kRun>;

// The compiler would compute a value again in each branch that uses it, to save a register.
NUMCAST_DEVICE std::uint32_t Kept(std::uint32_t value) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+r"(value));
#endif
  return value;
}

template <typename T>
NUMCAST_DEVICE T* Kept(T* place) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+l"(place));
  __builtin_assume(__isGlobal(place));
#endif
  return place;
}

// One thread's share. The whole block calls LoadValues or StoreValues, once. Only with kHasRows can
// the patches be rows.
template <Type kValues, bool kTransposed, bool kHasRows = false>
class Share {
 public:
  using Runs = Run<kValues>[kRunsOfAThread];

  NUMCAST_DEVICE explicit Share(const Patches& patches) : patches_(patches) {
    const auto down = static_cast<std::uint32_t>(
        std::uint64_t{blockIdx.x} * patches.across_reciprocal >> patches.across_shift);
    top_ = down * patches.height;
    left_ = (blockIdx.x - down * patches.across) * patches.width;
    row_ = top_ + (kTransposed ? Word() * 2 / kPasses : threadIdx.x >> patches.lane_shift);
    run_ = left_ + (threadIdx.x & (kTransposed ? kSquareRuns - 1 : patches.lane_mask));
    index_ = Kept(row_ * patches.runs + run_);
    starts_across_ = Kept(Both(run_ < patches.covered_runs, (run_ & patches.run_mask) == 0));
    scale_ = Kept(patches.ScaleIndex(row_, run_));
    NUMCAST_UNROLL
    for (int k = 0; k < kRunsOfAThread; ++k) {
      has_[k] = Kept(Both(row(k) < patches.rows, run(k) < patches.runs));
    }
  }

  NUMCAST_DEVICE std::uint32_t row(int k) const {
    return row_ + (k == 0 ? 0 : patches_.offsets[k].rows);
  }
  NUMCAST_DEVICE std::uint32_t run(int k) const {
    return run_ + (k == 0 || !kHasRows ? 0 : patches_.offsets[k].runs);
  }
  // The runs that a thread has come first.
  NUMCAST_DEVICE bool Has(int k) const { return has_[k] != 0; }
  // Whether a run is the first of a tile, or would be if the padding of the scales were tiles too.
  template <bool kHasTallTiles>
  NUMCAST_DEVICE bool StartsTile(int k) const {
    // In a row, only the first of a thread's runs can be.
    return Both(
        Both(starts_across_ != 0, run(k) == run_),
        Both(row(k) < patches_.covered_rows, !kHasTallTiles || (row(k) & patches_.row_mask) == 0));
  }
  // Among all runs of the matrix.
  NUMCAST_DEVICE std::uint32_t Index(int k) const {
    return index_ + (k == 0 ? 0 : patches_.offsets[k].index);
  }
  template <Type kElement>
  NUMCAST_DEVICE Run<kElement>* ElementsAt(int k) const {
    return reinterpret_cast<Run<kElement>*>(patches_.elements) + Index(k);
  }
  template <Type kScale>
  NUMCAST_DEVICE Code<kScale>* ScaleAt(int k) const {
    const std::uint32_t index = scale_ + (k == 0 ? 0 : patches_.offsets[k].scale);
    return reinterpret_cast<Code<kScale>*>(patches_.scales) + index;
  }

  NUMCAST_DEVICE float LargestIn(const Runs& runs, int k) const {
    const float largest = LargestMagnitude(runs[k]);
    return Has(k) ? largest : 0;
  }

  // A run outside the matrix gets some of the matrix's first values.
  NUMCAST_DEVICE void LoadValues(Runs& runs) const {
    if constexpr (kTransposed) {
      LoadSquare(runs);
    } else {
      NUMCAST_UNROLL
      for (int k = 0; k < kRunsOfAThread; ++k) {
        runs[k] = Run<kValues>::Load(ValuesAt(Has(k) ? Index(k) : 0));
      }
    }
  }

  NUMCAST_DEVICE void StoreValues(const Runs& runs) const {
    if constexpr (kTransposed) {
      StoreSquare(runs);
    } else {
      NUMCAST_UNROLL
      for (int k = 0; k < kRunsOfAThread; ++k) StoreWithNeighbour(k, runs[k]);
    }
  }

 private:
  // A square passes through shared memory as 128 lines of 64 words, where a line is a column of
  // elements. A word has a value of two of a thread's runs, or one f32, which takes two passes.
  static constexpr int kBits = BitWidth(kValues), kPasses = kBits / 16;
  static constexpr unsigned kLineWords = 64, kLineVectors = kLineWords / 4;
  // In one step, the block moves the lines of one run across.
  static_assert(kThreads / kLineVectors == kRun);
  static constexpr int kSteps = kSquareRuns;
  using Line = Vector[kLineVectors];

  NUMCAST_DEVICE std::byte* ValuesAt(std::uint32_t index) const {
    return patches_.values + std::size_t{index} * sizeof(Run<kValues>);
  }

  NUMCAST_DEVICE static Line* Lines() {
    __shared__ Line lines[kSquareSide];
    return lines;
  }
  NUMCAST_DEVICE static unsigned Word() { return threadIdx.x / kSquareRuns; }
  NUMCAST_DEVICE static unsigned LineOf(int step) {
    return threadIdx.x / kLineVectors + static_cast<unsigned>(step) * kRun;
  }
  // The lines of each run have their vectors in another order, so that a warp's words lie in 32
  // different banks.
  NUMCAST_DEVICE static Vector* SharedVector(int step) {
    return &Lines()[LineOf(step)][threadIdx.x % kLineVectors ^ static_cast<unsigned>(step)];
  }
  NUMCAST_DEVICE static std::uint32_t& SharedWord(int half, int place) {
    const unsigned own = threadIdx.x % kSquareRuns;
    Line& line = (Lines() + own * kRun)[place];
    return (line + (Word() / 4 ^ own))[half * int{kLineVectors / 2}].words[Word() % 4];
  }

  NUMCAST_DEVICE std::uint32_t VectorRow(int pass) const {
    return top_ + static_cast<unsigned>(pass) * kLineWords +
           threadIdx.x % kLineVectors * (128 / kBits);
  }
  NUMCAST_DEVICE bool HasVector(int pass, int step) const {
    return Both(VectorRow(pass) < patches_.rows,
                static_cast<unsigned>(step) < patches_.runs - Min(left_, patches_.runs));
  }
  // The matrix's first vector stands in for one that it lacks.
  NUMCAST_DEVICE Vector* VectorAt(int pass, int step) const {
    const std::uint32_t in_line = patches_.rows / (128 / kBits);
    const std::uint32_t first = (left_ * kRun + LineOf(0)) * in_line + VectorRow(0) / (128 / kBits);
    const std::uint32_t index = first + static_cast<unsigned>(step) * kRun * in_line +
                                static_cast<unsigned>(pass) * kLineVectors;
    return reinterpret_cast<Vector*>(patches_.values) + (HasVector(pass, step) ? index : 0);
  }

  NUMCAST_DEVICE void LoadSquare(Runs& runs) const {
    Vector vectors[kPasses][kSteps];
    NUMCAST_UNROLL
    for (int i = 0; i < kPasses * kSteps; ++i) {
      const int pass = i / kSteps, step = i % kSteps;
      vectors[pass][step] = Load<128>(VectorAt(pass, step));
    }
    NUMCAST_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      if (pass != 0) __syncthreads();
      NUMCAST_UNROLL
      for (int step = 0; step < kSteps; ++step) Store(SharedVector(step), vectors[pass][step]);
      __syncthreads();
      NUMCAST_UNROLL
      for (int half = 0; half < 2; ++half) {
        NUMCAST_UNROLL
        for (int i = 0; i < Codes<kRun * kBits>::kWords; ++i) {
          if constexpr (kPasses == 1) {
            const std::uint32_t a = SharedWord(half, 2 * i), b = SharedWord(half, 2 * i + 1);
            runs[2 * half].codes.words[i] = device::Permute(a, b, 0x5410);
            runs[2 * half + 1].codes.words[i] = device::Permute(a, b, 0x7632);
          } else {
            runs[2 * pass + half].codes.words[i] = SharedWord(half, i);
          }
        }
      }
    }
  }

  NUMCAST_DEVICE void StoreSquare(const Runs& runs) const {
    NUMCAST_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      if (pass != 0) __syncthreads();
      NUMCAST_UNROLL
      for (int half = 0; half < 2; ++half) {
        NUMCAST_UNROLL
        for (int i = 0; i < kRun; ++i) {
          if constexpr (kPasses == 1) {
            SharedWord(half, i) = device::Permute(runs[2 * half].codes.words[i / 2],
                                                  runs[2 * half + 1].codes.words[i / 2],
                                                  i % 2 == 0 ? 0x5410 : 0x7632);
          } else {
            SharedWord(half, i) = runs[2 * pass + half].codes.words[i];
          }
        }
      }
      __syncthreads();
      NUMCAST_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        if (HasVector(pass, step)) Store(VectorAt(pass, step), Load<128>(SharedVector(step)));
      }
    }
  }

  // Two adjacent lanes swap vectors, so that each store of the warp fills whole sectors of 32
  // bytes. Both first write to the even lane's run, and then to the odd lane's.
  NUMCAST_DEVICE void StoreWithNeighbour(int k, const Run<kValues>& values) const {
    const unsigned odd = threadIdx.x % 2;
    const bool has_row = row(k) < patches_.rows;
    std::byte* const place = ValuesAt(Index(k) - odd) + odd * kVectorBytes;
    NUMCAST_UNROLL
    for (int pair = 0; pair < kPasses; ++pair) {
      Vector first, second;
      NUMCAST_UNROLL
      for (int i = 0; i < 4; ++i) {
        const std::uint32_t front = values.codes.words[8 * pair + i];
        const std::uint32_t back = values.codes.words[8 * pair + 4 + i];
        const std::uint32_t other = __shfl_xor_sync(~0u, odd != 0 ? front : back, 1);
        first.words[i] = odd != 0 ? other : front;
        second.words[i] = odd != 0 ? back : other;
      }
      std::byte* const own = place + static_cast<std::size_t>(pair) * 2 * kVectorBytes;
      if (has_row && (run(k) & ~1u) < patches_.runs) Store(own, first);
      if (has_row && (run(k) | 1) < patches_.runs) Store(own + sizeof values, second);
    }
  }

  const Patches& patches_;
  std::uint32_t top_, left_;                 // The patch's first row and run.
  std::uint32_t row_, run_, index_, scale_;  // Those of the thread's first run.
  std::uint32_t has_[kRunsOfAThread], starts_across_;
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_PATCH_H_
