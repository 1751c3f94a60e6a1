// Converts arrays from one file into another, in pieces of a fixed size, on several threads.
#ifndef NUMCAST_CLI_JOB_H_
#define NUMCAST_CLI_JOB_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cli/input_file.h"
#include "cli/loss.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "numcast/cast.h"

namespace numcast::cli {

// Where an array lies in a file.
struct Place {
  Encoding encoding;
  std::uint64_t offset;
};

struct Job {
  Place from;
  Place to;
  std::uint64_t count;
  CastOptions options;
};

// Returns each job's loss. Neither that nor the bytes written depend on the number of threads.
// Each thread takes up to 3 MB. With a stream on either side, one thread works in order.
std::vector<Loss> RunJobs(const std::vector<Job>& jobs, InputFile& input, OutputFile& output,
                          std::size_t threads, Progress& progress);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_JOB_H_
