#include "cli/job.h"

#ifdef __linux__
#include <malloc.h>
#include <pthread.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <system_error>

#include "cli/error.h"
#include "cli/worker.h"

namespace numcast::cli {
namespace {

// A piece stays in the second-level cache from read() to write(). A task is a run of pieces.
constexpr std::uint64_t kPieceValues = 64 << 10;
constexpr std::uint64_t kBlockPieceValues = 32 << 10;
constexpr std::uint64_t kTaskPieces = 64;

std::uint64_t DivideUp(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

// Cuts a job into pieces: several short rows to one, or one long row to several.
class Grid {
 public:
  explicit Grid(const Job& job)
      : row_length_(job.row_length != 0 ? job.row_length : std::max<std::uint64_t>(job.count, 1)),
        rows_(job.count / row_length_),
        width_(job.row_length != 0 ? kBlockPieceValues : kPieceValues),
        height_(std::max<std::uint64_t>(width_ / row_length_, 1)),
        across_(DivideUp(row_length_, width_)) {}

  std::uint64_t size() const { return DivideUp(rows_, height_) * across_; }

  Piece operator[](std::uint64_t number) const {
    const std::uint64_t row = number / across_ * height_;
    const std::uint64_t column = number % across_ * width_;
    return {row, column, std::min(height_, rows_ - row), std::min(width_, row_length_ - column)};
  }

 private:
  std::uint64_t row_length_, rows_, width_, height_, across_;
};

// glibc reserves 72 MB of address space for each thread's stack and heap, so a few threads would
// pass a `ulimit -v` that the memory in use is far below.
void KeepThreadsSmall() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#endif
}

struct Task {
  std::size_t job;
  std::uint64_t first_piece, end_piece;
};

class Runner {
 public:
  Runner(const std::vector<Job>& jobs, const JobSettings& settings, InputFile& input,
         OutputFile& output, Progress& progress)
      : jobs_(jobs),
        settings_(settings),
        input_(input),
        output_(output),
        progress_(progress),
        is_serial_(!input.size() || output.is_stream()),
        scales_(jobs.size()) {}

  std::vector<Loss> Run() {
    ReadTensorScales();
    ChooseTensorScales();
    std::vector<Loss> losses(jobs_.size());
    Reduce(
        losses, [](const Job&) { return true; },
        [&](Worker& worker, std::size_t job, const Piece& piece) {
          return worker.Convert(jobs_[job], piece, scales_[job]);
        });
    return losses;
  }

 private:
  struct Largest {
    double value = 0;
    void operator+=(const Largest& other) { value = std::max(value, other.value); }
  };

  static constexpr Encoding kScaleEncoding = {PrimitiveType::kF32, ByteOrder::kLittle};

  void ReadTensorScales() {
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].from.format != BlockFormat::kNvFp4) continue;
      std::array<std::byte, 4> bytes;
      input_.Read(jobs_[i].from.tensor_scale_offset, absl::MakeSpan(bytes));
      float& scale = scales_[i].from;
      Check(Cast({kScaleEncoding, bytes, 1}, absl::MakeSpan(&scale, 1)));
      if (scale > 0 && std::isfinite(scale)) continue;
      Fail(input_.name(), ": the tensor scale of ", Quoted(jobs_[i].name), " is ", scale,
           ", not positive and finite");
    }
  }

  void ChooseTensorScales() {
    const auto needs_one = [](const Job& job) { return job.to.format == BlockFormat::kNvFp4; };
    std::vector<Largest> largest(jobs_.size());
    Reduce(largest, needs_one, [&](Worker& worker, std::size_t job, const Piece& piece) {
      return Largest{worker.MaxMagnitude(jobs_[job], piece, scales_[job].from)};
    });
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (!needs_one(jobs_[i])) continue;
      scales_[i].to = NvFp4TensorScaleFromMax(largest[i].value);
      std::array<std::byte, 4> bytes;
      Check(Cast(absl::MakeSpan(&scales_[i].to, 1), {kScaleEncoding, absl::MakeSpan(bytes), 1}));
      output_.Write(jobs_[i].to.tensor_scale_offset, bytes);
    }
  }

  // Adds what `map` gives for each piece of the chosen jobs to that job's total, in a fixed order.
  template <typename Result, typename Choose, typename Map>
  void Reduce(std::vector<Result>& totals, Choose choose, Map map) {
    std::vector<Task> tasks;
    const auto run_tasks = [&] {
      std::vector<Result> results(tasks.size());
      InParallel(tasks.size(), [&](Worker& worker, std::size_t i) {
        const Grid grid(jobs_[tasks[i].job]);
        for (std::uint64_t piece = tasks[i].first_piece; piece < tasks[i].end_piece; ++piece) {
          results[i] += map(worker, tasks[i].job, grid[piece]);
        }
      });
      for (std::size_t i = 0; i < tasks.size(); ++i) totals[tasks[i].job] += results[i];
      tasks.clear();
    };
    constexpr std::size_t kMaxTasks = 16 << 10;  // So that memory does not grow with the file.
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      const std::uint64_t pieces = choose(jobs_[i]) ? Grid(jobs_[i]).size() : 0;
      for (std::uint64_t first = 0; first < pieces; first += kTaskPieces) {
        tasks.push_back({i, first, std::min(first + kTaskPieces, pieces)});
        if (tasks.size() == kMaxTasks) run_tasks();
      }
    }
    run_tasks();
  }

  void InParallel(std::size_t count, const std::function<void(Worker&, std::size_t)>& run) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      try {
        Worker worker(settings_, input_, output_, progress_);
        for (std::size_t i = next++; i < count; i = next++) run(worker, i);
        worker.Flush();
      } catch (...) {
        next = count;  // Stops the other threads.
        throw;
      }
    };
    std::vector<std::future<void>> others;
    try {
      while (!is_serial_ && others.size() + 1 < std::min(settings_.threads, count)) {
        others.push_back(std::async(std::launch::async, work));
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that it gave do the work.
    }
    work();
    for (std::future<void>& other : others) other.get();
  }

  const std::vector<Job>& jobs_;
  const JobSettings& settings_;
  InputFile& input_;
  OutputFile& output_;
  Progress& progress_;
  const bool is_serial_;
  std::vector<TensorScales> scales_;
};

}  // namespace

std::vector<Loss> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                          InputFile& input, OutputFile& output, Progress& progress) {
  KeepThreadsSmall();
  return Runner(jobs, settings, input, output, progress).Run();
}

}  // namespace numcast::cli
