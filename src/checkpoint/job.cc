#include "checkpoint/job.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/worker.h"
#include "numcast/scalar/arithmetic.h"

namespace numcast::checkpoint {
namespace {

constexpr std::uint64_t kTaskValues = 2 << 20;  // A task is a run of chunks.
// A value can take 20 bytes in a thread's buffers.
constexpr std::uint64_t kValuesOfAllThreads = 6 << 20;

struct Task {
  std::size_t job;
  std::uint64_t first_chunk, end_chunk;
};

constexpr Encoding kTensorScaleEncoding = {PrimitiveType::kF32, ByteOrder::kLittle};

class Runner {
 public:
  Runner(const std::vector<Job>& jobs, const JobSettings& settings, std::size_t max_threads,
         Inputs& inputs, OutputFile& output)
      : jobs_(jobs),
        settings_(settings),
        threads_(settings.options.threads),
        inputs_(inputs),
        output_(output),
        scales_(jobs.size()) {
    if (!inputs[0].size() || output.is_stream()) threads_ = 1;
    if (threads_ == 0) threads_ = std::thread::hardware_concurrency();
    for (const Job& job : jobs) {
      max_threads = std::min(
          max_threads, static_cast<std::size_t>(kValuesOfAllThreads / Grid(job).chunk_values()));
    }
    threads_ = std::max<std::size_t>(std::min(threads_, max_threads), 1);
  }

  // Of the jobs whose targets have a scale for the whole tensor.
  absl::StatusOr<std::vector<Extent>> Survey() {
    NUMCAST_RETURN_IF_ERROR(ReadTensorScales());
    const auto needs_one = [&](std::size_t job) {
      const Coding* coding = jobs_[job].to.coding.get();
      return coding != nullptr && (coding->scheme.has_tensor_scale || coding->has_one_tile());
    };
    std::vector<Extent> extents(jobs_.size());
    NUMCAST_RETURN_IF_ERROR(
        Reduce(extents, needs_one, [&](Worker& worker, std::size_t job, const Chunk& chunk) {
          return worker.ExtentOf(jobs_[job], chunk, scales_[job].from);
        }));
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].group == 0) continue;
      double& largest = (*settings_.groups)[jobs_[i].group];
      largest = std::max(largest, extents[i].most);
    }
    return extents;
  }

  absl::StatusOr<std::vector<Loss>> Run() {
    NUMCAST_ASSIGN_OR_RETURN(const std::vector<Extent> extents, Survey());
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].to.coding)
        NUMCAST_RETURN_IF_ERROR(StartTensor(jobs_[i], extents[i], scales_[i]));
    }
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
      const Storage& from = jobs_[i].from;
      if (!from.coding || !from.coding->scheme.has_tensor_scale) continue;
      std::array<std::byte, 4> bytes;
      float& scale = scales_[i].from;
      InputFile& input = inputs_[from.files[kExtra]];
      NUMCAST_RETURN_IF_ERROR(input.Read(from.offsets[kExtra], absl::MakeSpan(bytes)));
      NUMCAST_RETURN_IF_ERROR(Cast({kTensorScaleEncoding, bytes, 1}, absl::MakeSpan(&scale, 1)));
      if (scale > 0 && std::isfinite(scale)) continue;
      return BadInput(input.name(), ": the tensor scale of ", Quote(jobs_[i].name), " is ", scale,
                      ", not positive and finite");
    }
    return absl::OkStatus();
  }

  absl::Status WriteExtra(const Job& job, ArrayView numbers) {
    std::array<std::byte, 16> bytes;
    const MutableArrayView stored({numbers.encoding.type, ByteOrder::kLittle},
                                  absl::MakeSpan(bytes).subspan(0, numbers.bytes.size()),
                                  numbers.count);
    NUMCAST_RETURN_IF_ERROR(Cast(numbers, stored));
    return output_.Write(job.to.offsets[kExtra], stored.bytes);
  }

  // Chooses and writes what belongs to no one chunk.
  absl::Status StartTensor(const Job& job, const Extent& extent, TensorScales& scales) {
    const Coding& coding = *job.to.coding;
    std::array<double, 2> ends = {extent.least, extent.most};
    if (job.group != 0) ends[1] = (*settings_.groups)[job.group];
    if (coding.has_one_tile()) {
      const std::size_t zero_points = coding.extra == Coding::kZeroPoints ? 1 : 0;
      NUMCAST_RETURN_IF_ERROR(ComputeScales(
          coding.scheme, ends, {1, 2}, {coding.scales(), absl::MakeSpan(scales.only_scale), 1},
          MutableArrayView(coding.zero_points(), absl::MakeSpan(scales.only_zero_point),
                           zero_points)));
    }
    if (coding.extra == Coding::kShape) {
      const std::array<std::uint64_t, 2> shape = {job.height, job.row_length};
      return WriteExtra(job, shape);
    }
    if (!coding.scheme.has_tensor_scale) return absl::OkStatus();
    NUMCAST_ASSIGN_OR_RETURN(float scale, ComputeTensorScale(coding.scheme, ends, {1, 2}));
    const bool is_inverse = coding.extra == Coding::kInverseTensorScale;
    if (is_inverse)
      scale = std::max(scale, std::numeric_limits<float>::min());  // Keeps its inverse finite.
    scales.to = scale;
    return WriteExtra(job, std::array{is_inverse ? Reciprocal(scale) : scale});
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
      const Grid grid(jobs_[i]);
      const std::uint64_t step = DivideUp(kTaskValues, grid.chunk_values());
      for (std::uint64_t first = 0; first < grid.size(); first += step) {
        tasks.push_back({i, first, std::min(first + step, grid.size())});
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
      Worker worker(settings_, threads_, inputs_, output_);
      for (std::size_t i = next++; i < count; i = next++) NUMCAST_RETURN_IF_ERROR(run(worker, i));
      return worker.Flush();
    };
    // Not std::async, which in libc++ waits for ever if its thread cannot start.
    std::vector<std::future<absl::Status>> others;
    std::vector<std::thread> threads;
    const absl::Cleanup join = [&] {
      next = count;
      for (std::thread& thread : threads) thread.join();
    };
    try {
      while (others.size() + 1 < std::min(threads_, count)) {
        std::packaged_task<absl::Status()> task(work);
        std::future<absl::Status> result = task.get_future();
        threads.emplace_back(std::move(task));
        others.push_back(std::move(result));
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
  std::size_t threads_;
  Inputs& inputs_;
  OutputFile& output_;
  std::vector<TensorScales> scales_;
};

}  // namespace

absl::StatusOr<std::vector<Loss>> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                                          std::size_t max_threads, Inputs& inputs,
                                          OutputFile& output) {
  return Runner(jobs, settings, max_threads, inputs, output).Run();
}

absl::Status SurveyGroups(const std::vector<Job>& jobs, const JobSettings& settings,
                          std::size_t max_threads, Inputs& inputs) {
  OutputFile nowhere;
  return Runner(jobs, settings, max_threads, inputs, nowhere).Survey().status();
}

}  // namespace numcast::checkpoint
