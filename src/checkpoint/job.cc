#include "checkpoint/job.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/worker.h"

namespace numcast::checkpoint {
namespace {

// A chunk stays in the second-level cache from read() to write(). A task is a run of chunks.
constexpr std::uint64_t kChunkValues = 64 << 10;
constexpr std::uint64_t kBlockChunkValues = 32 << 10;
constexpr std::uint64_t kTaskChunks = 64;

std::uint64_t DivideUp(std::uint64_t a, std::uint64_t b) { return (a + b - 1) / b; }

// Cuts a job into chunks: several short rows to one, or one long row to several.
class Grid {
 public:
  explicit Grid(const Job& job)
      : row_length_(job.row_length != 0 ? job.row_length : std::max<std::uint64_t>(job.count, 1)),
        rows_(job.count / row_length_),
        width_(job.row_length != 0 ? kBlockChunkValues : kChunkValues),
        height_(std::max<std::uint64_t>(width_ / row_length_, 1)),
        across_(DivideUp(row_length_, width_)) {}

  std::uint64_t size() const { return DivideUp(rows_, height_) * across_; }

  Chunk operator[](std::uint64_t number) const {
    const std::uint64_t row = number / across_ * height_;
    const std::uint64_t column = number % across_ * width_;
    return {row, column, static_cast<std::size_t>(std::min(height_, rows_ - row)),
            static_cast<std::size_t>(std::min(width_, row_length_ - column))};
  }

 private:
  std::uint64_t row_length_, rows_, width_, height_, across_;
};

struct Task {
  std::size_t job;
  std::uint64_t first_chunk, end_chunk;
};

struct Largest {
  double value = 0;
  void operator+=(const Largest& other) { value = std::max(value, other.value); }
};

constexpr Encoding kTensorScaleEncoding = {PrimitiveType::kF32, ByteOrder::kLittle};

class Runner {
 public:
  Runner(const std::vector<Job>& jobs, const JobSettings& settings, std::size_t threads,
         InputFile& input, OutputFile& output)
      : jobs_(jobs),
        settings_(settings),
        threads_(threads),
        input_(input),
        output_(output),
        scales_(jobs.size()) {}

  absl::StatusOr<std::vector<Loss>> Run() {
    NUMCAST_RETURN_IF_ERROR(ReadTensorScales());
    NUMCAST_RETURN_IF_ERROR(ChooseTensorScales());
    std::vector<Loss> losses(jobs_.size());
    NUMCAST_RETURN_IF_ERROR(Reduce(
        losses, [](std::size_t) { return true; },
        [&](Worker& worker, std::size_t job, const Chunk& chunk) {
          return worker.Convert(jobs_[job], chunk, scales_[job]);
        }));
    // Screening cannot tell how far above its bound an error is, or whether it is.
    const auto is_in_doubt = [&](std::size_t job) {
      return losses[job].screened && losses[job].relative_error() > kScreenedRelativeError;
    };
    NUMCAST_RETURN_IF_ERROR(
        Reduce(losses, is_in_doubt, [&](Worker& worker, std::size_t job, const Chunk& chunk) {
          return worker.Measure(jobs_[job], chunk, scales_[job]);
        }));
    return losses;
  }

 private:
  absl::Status ReadTensorScales() {
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].from.blocks != BlockFormat::kNvFp4) continue;
      std::array<std::byte, 4> bytes;
      float& scale = scales_[i].from;
      NUMCAST_RETURN_IF_ERROR(
          input_.Read(jobs_[i].from.offsets[kTensorScale], absl::MakeSpan(bytes)));
      NUMCAST_RETURN_IF_ERROR(Cast({kTensorScaleEncoding, bytes, 1}, absl::MakeSpan(&scale, 1)));
      if (scale > 0 && std::isfinite(scale)) continue;
      return BadInput(input_.name(), ": the tensor scale of ", Quote(jobs_[i].name), " is ", scale,
                      ", not positive and finite");
    }
    return absl::OkStatus();
  }

  absl::Status ChooseTensorScales() {
    const auto needs_one = [&](std::size_t job) {
      return jobs_[job].to.blocks == BlockFormat::kNvFp4;
    };
    std::vector<Largest> largest(jobs_.size());
    NUMCAST_RETURN_IF_ERROR(Reduce(
        largest, needs_one,
        [&](Worker& worker, std::size_t job, const Chunk& chunk) -> absl::StatusOr<Largest> {
          NUMCAST_ASSIGN_OR_RETURN(const double magnitude,
                                   worker.MaxMagnitude(jobs_[job], chunk, scales_[job].from));
          return Largest{magnitude};
        }));
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (!needs_one(i)) continue;
      scales_[i].to = NvFp4TensorScaleFromMax(largest[i].value);
      std::array<std::byte, 4> bytes;
      NUMCAST_RETURN_IF_ERROR(Cast(absl::MakeSpan(&scales_[i].to, 1),
                                   {kTensorScaleEncoding, absl::MakeSpan(bytes), 1}));
      NUMCAST_RETURN_IF_ERROR(output_.Write(jobs_[i].to.offsets[kTensorScale], bytes));
    }
    return absl::OkStatus();
  }

  // Sets each chosen job's total to the sum of what `map` gives for its chunks, in a fixed order.
  template <typename Result, typename Choose, typename Map>
  absl::Status Reduce(std::vector<Result>& totals, Choose choose, Map map) {
    std::vector<Task> tasks;
    const auto run_tasks = [&] {
      std::vector<Result> results(tasks.size());
      NUMCAST_RETURN_IF_ERROR(InParallel(tasks.size(), [&](Worker& worker, std::size_t i) {
        const Grid grid(jobs_[tasks[i].job]);
        for (std::uint64_t chunk = tasks[i].first_chunk; chunk < tasks[i].end_chunk; ++chunk) {
          NUMCAST_ASSIGN_OR_RETURN(const Result result, map(worker, tasks[i].job, grid[chunk]));
          results[i] += result;
        }
        return absl::OkStatus();
      }));
      for (std::size_t i = 0; i < tasks.size(); ++i) totals[tasks[i].job] += results[i];
      tasks.clear();
      return absl::OkStatus();
    };
    constexpr std::size_t kMaxTasks = 16 << 10;  // So that memory does not grow with the file.
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (!choose(i)) continue;
      totals[i] = Result();
      const std::uint64_t chunks = Grid(jobs_[i]).size();
      for (std::uint64_t first = 0; first < chunks; first += kTaskChunks) {
        tasks.push_back({i, first, std::min(first + kTaskChunks, chunks)});
        if (tasks.size() == kMaxTasks) NUMCAST_RETURN_IF_ERROR(run_tasks());
      }
    }
    return run_tasks();
  }

  absl::Status InParallel(std::size_t count,
                          const std::function<absl::Status(Worker&, std::size_t)>& run) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      // However this thread ends, the others start no further task.
      const absl::Cleanup stop_others = [&] { next = count; };
      Worker worker(settings_, threads_, input_, output_);
      for (std::size_t i = next++; i < count; i = next++) NUMCAST_RETURN_IF_ERROR(run(worker, i));
      return worker.Flush();
    };
    std::vector<std::future<absl::Status>> others;
    try {
      while (others.size() + 1 < std::min(threads_, count)) {
        others.push_back(std::async(std::launch::async, work));
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that it gave do the work.
    }
    absl::Status status = work();
    for (std::future<absl::Status>& other : others) status.Update(other.get());
    return status;
  }

  const std::vector<Job>& jobs_;
  const JobSettings& settings_;
  const std::size_t threads_;
  InputFile& input_;
  OutputFile& output_;
  std::vector<TensorScales> scales_;
};

}  // namespace

absl::StatusOr<std::vector<Loss>> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                                          std::size_t max_threads, InputFile& input,
                                          OutputFile& output) {
  std::size_t threads = settings.options.threads;
  if (!input.size() || output.is_stream()) threads = 1;
  if (threads == 0) threads = std::thread::hardware_concurrency();
  return Runner(jobs, settings, std::clamp<std::size_t>(threads, 1, max_threads), input, output)
      .Run();
}

}  // namespace numcast::checkpoint
