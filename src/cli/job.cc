#include "cli/job.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "cli/array_file.h"
#include "cli/error.h"

namespace numcast::cli {
namespace {

// A piece stays in the second-level cache from read() to write(). A task is a run of pieces.
constexpr std::uint64_t kPieceValues = 64 << 10;
constexpr std::uint64_t kTaskPieces = 32;

struct Task {
  std::size_t job;
  std::uint64_t first_piece, end_piece;
  Loss loss;
};

class Worker {
 public:
  Worker(InputFile& input, OutputFile& output, Progress& progress)
      : input_(input), output_(output), progress_(progress) {}

  Loss ConvertPiece(const Job& job, std::uint64_t piece) {
    const std::uint64_t first = piece * kPieceValues;
    const std::size_t count = std::min(kPieceValues, job.count - first);
    const MutableArrayView from = View(source_, job.from.encoding, count);
    const MutableArrayView to = View(result_, job.to.encoding, count);
    input_.Read(job.from.offset + DataSize(from.encoding, first), from.bytes);
    CastOptions options = job.options;
    options.first_index += first;
    Check(Cast(from, to, options));
    const Loss loss = {CountOverflows(from, to.encoding.type, options)};
    output_.Write(job.to.offset + DataSize(to.encoding, first), to.bytes);
    progress_.Advance(from.bytes.size());
    return loss;
  }

 private:
  static MutableArrayView View(std::vector<std::byte>& buffer, Encoding encoding,
                               std::size_t count) {
    const std::size_t size = DataSize(encoding, count);
    buffer.resize(std::max(buffer.size(), size));
    return {encoding, {buffer.data(), size}, count};
  }

  InputFile& input_;
  OutputFile& output_;
  Progress& progress_;
  std::vector<std::byte> source_, result_;
};

}  // namespace

std::vector<Loss> RunJobs(const std::vector<Job>& jobs, InputFile& input, OutputFile& output,
                          std::size_t threads, Progress& progress) {
  const auto pieces_of = [](const Job& job) {
    return (job.count + kPieceValues - 1) / kPieceValues;
  };
  // A stream's count is unchecked, so the list of tasks must not grow with it.
  const bool is_serial = !input.size() || output.is_stream();
  std::vector<Task> tasks;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const std::uint64_t pieces = pieces_of(jobs[i]);
    const std::uint64_t step = is_serial ? pieces : kTaskPieces;
    for (std::uint64_t first = 0; first < pieces; first += step) {
      tasks.push_back({i, first, std::min(first + step, pieces), {}});
    }
  }

  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    Worker worker(input, output, progress);
    try {
      for (std::size_t i = next++; i < tasks.size(); i = next++) {
        Task& task = tasks[i];
        for (std::uint64_t piece = task.first_piece; piece < task.end_piece; ++piece) {
          task.loss += worker.ConvertPiece(jobs[task.job], piece);
        }
      }
    } catch (...) {
      next = tasks.size();  // Stops the other threads.
      throw;
    }
  };
  std::vector<std::future<void>> others;
  while (!is_serial && others.size() + 1 < std::min(threads, tasks.size())) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();

  std::vector<Loss> losses(jobs.size());
  for (const Task& task : tasks) losses[task.job] += task.loss;
  return losses;
}

}  // namespace numcast::cli
