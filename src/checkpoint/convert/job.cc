#include "checkpoint/convert/job.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "checkpoint/convert/tally.h"
#include "checkpoint/convert/worker.h"
#include "checkpoint/io/errors.h"
#include "numcast/internal/threads.h"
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

// The shift that takes the largest magnitude to between 1024 and 2048. NVFP4's blocks reach 2688.
int ShiftFor(const Statistics& statistics) {
  if (!(statistics.greatest > 0)) return 0;
  return std::clamp(10 - std::ilogb(statistics.greatest), -126, 126);
}

void Add(Loss& total, const Loss& more) { total += more; }
void Add(Statistics& total, const Statistics& more) { total = Merged(total, more); }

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
    if (threads_ == 0) threads_ = internal::AvailableCores();
    for (const Job& job : jobs) {
      max_threads = std::min(
          max_threads, static_cast<std::size_t>(kValuesOfAllThreads / Grid(job).chunk_values()));
    }
    threads_ = std::max<std::size_t>(std::min(threads_, max_threads), 1);
  }

  // Of the jobs whose targets have a scale for the whole tensor.
  absl::StatusOr<std::vector<Statistics>> Survey() {
    NUMCAST_RETURN_IF_ERROR(ReadTensorScales());
    const auto needs_one = [&](std::size_t job) {
      const Coding* coding = jobs_[job].to.coding.get();
      return coding != nullptr &&
             (NeedsStatistics(coding->scheme) || jobs_[job].to.factors != Storage::kNoFactor);
    };
    std::vector<Statistics> statistics(jobs_.size());
    NUMCAST_RETURN_IF_ERROR(
        Reduce(statistics, needs_one, [&](Worker& worker, std::size_t job, const Chunk& chunk) {
          return worker.Gather(jobs_[job], chunk, scales_[job].from);
        }));
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].group == 0) continue;
      Add((*settings_.groups)[jobs_[i].group], statistics[i]);
    }
    return statistics;
  }

  absl::StatusOr<std::vector<Loss>> Run() {
    NUMCAST_ASSIGN_OR_RETURN(const std::vector<Statistics> statistics, Survey());
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (jobs_[i].to.coding)
        NUMCAST_RETURN_IF_ERROR(StartTensor(jobs_[i], statistics[i], scales_[i]));
    }
    std::vector<Loss> losses(jobs_.size());
    NUMCAST_RETURN_IF_ERROR(Reduce(
        losses, [](std::size_t) { return true; },
        [&](Worker& worker, std::size_t job, const Chunk& chunk) {
          return worker.Convert(jobs_[job], chunk, scales_[job]);
        }));
    // Screening cannot tell how far above its bound an error is, or whether it is.
    const auto is_in_doubt = [&](std::size_t job) {
      return losses[job].screened && losses[job].relative_error() > kScreenedRelativeError &&
             !IsWeightedAndCoarse(jobs_[job].importance, jobs_[job].to);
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
      InputFile& input = inputs_[from.At(kTensorScale).file];
      NUMCAST_RETURN_IF_ERROR(input.Read(from.At(kTensorScale).offset, absl::MakeSpan(bytes)));
      NUMCAST_RETURN_IF_ERROR(Cast({kTensorScaleEncoding, bytes, 1}, absl::MakeSpan(&scale, 1)));
      if (scale > 0 && std::isfinite(scale)) continue;
      return BadInput(input.name(), ": the tensor scale of ", Quote(jobs_[i].name), " is ", scale,
                      ", not positive and finite");
    }
    return absl::OkStatus();
  }

  absl::Status WritePart(const Job& job, Role role, ArrayView numbers) {
    std::array<std::byte, 16> bytes;
    const MutableArrayView stored({numbers.encoding.type, ByteOrder::kLittle},
                                  absl::MakeSpan(bytes).subspan(0, numbers.bytes.size()),
                                  numbers.count);
    NUMCAST_RETURN_IF_ERROR(Cast(numbers, stored));
    return output_.Write(job.to.At(role).offset, stored.bytes);
  }

  // Chooses and writes what belongs to no one chunk.
  absl::Status StartTensor(const Job& job, const Statistics& own, TensorScales& scales) {
    const Coding& coding = *job.to.coding;
    scales.statistics = job.group != 0 ? (*settings_.groups)[job.group] : own;
    // One NaN must not turn a whole tensor into NaN. The loss rules judge what becomes of it.
    scales.statistics.all_finite = true;
    if (job.to.Has(kShape)) {
      const std::array<std::uint64_t, 2> shape = {job.height, job.row_length};
      return WritePart(job, kShape, shape);
    }
    if (job.to.Has(kFactors)) {
      scales.shift = ShiftFor(std::exchange(scales.statistics, {}));
      return WritePart(job, kFactors, std::array{std::ldexp(1.0F, -scales.shift)});
    }
    if (!coding.scheme.has_tensor_scale) return absl::OkStatus();
    NUMCAST_ASSIGN_OR_RETURN(float scale, ComputeTensorScale(coding.scheme, scales.statistics));
    const bool is_inverse = coding.inverts_tensor_scale;
    if (is_inverse)
      scale = std::max(scale, std::numeric_limits<float>::min());  // Keeps its inverse finite.
    scales.to = scale;
    return WritePart(job, kTensorScale, std::array{is_inverse ? Reciprocal(scale) : scale});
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
          Add(results[i], result);
        }
        return absl::OkStatus();
      }));
      for (std::size_t i = 0; i < tasks.size(); ++i) Add(totals[tasks[i].job], results[i]);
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
    return internal::ShareTasks(count, threads_, [&](internal::Tasks& tasks) {
      Worker worker(settings_, threads_, inputs_, output_);
      for (std::size_t task = 0; tasks.Take(task);) NUMCAST_RETURN_IF_ERROR(run(worker, task));
      return worker.Flush();
    });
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
