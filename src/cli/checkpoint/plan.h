// Decides what becomes of each tensor in one safetensors file.
#ifndef NUMCAST_CLI_CHECKPOINT_PLAN_H_
#define NUMCAST_CLI_CHECKPOINT_PLAN_H_

#include <cstddef>
#include <vector>

#include "cli/checkpoint/checkpoint.h"
#include "cli/checkpoint/selection.h"
#include "cli/job.h"

namespace numcast::cli {

struct Plan {
  Header header;  // Of the output.
  // The jobs borrow their names from the header. Those before `conversions` convert a tensor each,
  // and the rest copy bytes.
  std::vector<Job> jobs;
  std::size_t conversions = 0;
  std::uint64_t bytes_read = 0;
};

// `input` is the checkpoint's file of that number.
Plan PlanFile(const Checkpoint& checkpoint, std::size_t number, InputFile& input,
              const ConvertOptions& options, Selection& selection);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_PLAN_H_
