// Decides what becomes of each tensor in one file of a checkpoint.
#ifndef NUMCAST_CHECKPOINT_CONVERT_PLAN_H_
#define NUMCAST_CHECKPOINT_CONVERT_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "checkpoint/convert/job.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/models/checkpoint.h"

namespace numcast::checkpoint {

struct Plan {
  struct Origin {
    Storage storage;
    std::uint64_t bytes;
    std::optional<Reason> left_alone;
    std::uint64_t group = 0;  // These two are as in Job.
    Importance importance = {};
  };

  Contents file;                // Its header and tensors are now those of the output.
  std::vector<Origin> origins;  // Of each tensor.
};

absl::StatusOr<Plan> PlanFile(const Checkpoint& checkpoint, std::size_t number,
                              Selection& selection);

// All of the output but its tensors' data.
absl::Status WriteFrame(Plan& plan, Container container, OutputFile& output);

// First one for each tensor that is converted, in order, and then those that copy. They borrow
// their names from the plan.
std::vector<Job> JobsOf(const Plan& plan);

// The plan's own file, and those that hold scales or further tensors for it.
absl::StatusOr<Inputs> InputsOf(Plan& plan, const Checkpoint& checkpoint);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_PLAN_H_
