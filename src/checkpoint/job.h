// Converts arrays from one file into another, in chunks of a fixed size, on several threads.
#ifndef NUMCAST_CHECKPOINT_JOB_H_
#define NUMCAST_CHECKPOINT_JOB_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "checkpoint/io/input_file.h"
#include "checkpoint/io/output_file.h"
#include "checkpoint/io/progress.h"
#include "checkpoint/layouts/tensor.h"
#include "numcast/cast.h"
#include "numcast/loss.h"

namespace numcast::checkpoint {

struct Job {
  Storage from;
  Storage to;
  std::uint64_t count;
  std::string_view name;
  std::uint64_t row_length = 0;  // Set if either side is a block format.
  std::uint64_t salt = 0;        // Added to the seed.
};

enum class Care {
  kNone,     // The losses are empty.
  kScreen,   // They are right in all that the loss rules ask.
  kMeasure,  // They are complete.
};

struct JobSettings {
  const ConvertOptions& options;
  Care care;
  Progress& progress;
  std::uint64_t first_index = 0;  // For stochastic rounding.
};

// Returns each job's loss. Neither that nor the bytes written depend on the number of threads.
// Each thread takes a few megabytes. With a stream on either side, one thread works in order.
absl::StatusOr<std::vector<Loss>> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                                          std::size_t max_threads, InputFile& input,
                                          OutputFile& output);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_JOB_H_
