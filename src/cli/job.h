// Converts arrays from one file into another, in pieces of a fixed size, on several threads.
#ifndef NUMCAST_CLI_JOB_H_
#define NUMCAST_CLI_JOB_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/input_file.h"
#include "cli/loss.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/storage.h"
#include "numcast/cast.h"

namespace numcast::cli {

struct Job {
  Storage from;
  Storage to;
  std::uint64_t count;
  std::string_view name;
  std::uint64_t row_length = 0;  // Set if either side is a block format.
  std::uint64_t salt = 0;        // Added to the seed.
};

struct JobSettings {
  CastOptions cast;
  ScaleRule scale_rule;
  bool measures;  // Without this, a Loss has only what warnings need.
  std::size_t threads;
};

// Returns each job's loss. Neither that nor the bytes written depend on the number of threads.
// Each thread takes a few megabytes. With a stream on either side, one thread works in order.
std::vector<Loss> RunJobs(const std::vector<Job>& jobs, const JobSettings& settings,
                          InputFile& input, OutputFile& output, Progress& progress);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_JOB_H_
