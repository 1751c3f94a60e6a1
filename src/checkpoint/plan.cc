#include "checkpoint/plan.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// Block formats are converted by rows.
std::uint64_t RowLength(const Storage& from, const Tensor& to) {
  return from.blocks || to.storage.blocks ? static_cast<std::uint64_t>(to.shape.back()) : 0;
}

// A plain tensor has no padding.
absl::Status CheckWholeBytes(const Storage& from, const Tensor& to, const std::string& file) {
  const auto refuse = [&](const auto&... why) {
    return Refusal(file, ": tensor ", Quote(to.name), " of shape ", to.shape, " has ", why...,
                   "; leave it out with --exclude");
  };
  // PyTorch holds fp4 in pairs along the last axis, and loads no file that has another.
  if (!to.storage.blocks && BitWidth(to.storage.encoding.type) == 4 &&
      (to.shape.empty() || to.shape.back() % 2 != 0)) {
    return refuse("an odd last dimension, and loaders take ", to.storage.encoding.type,
                  " in pairs");
  }
  const std::uint64_t row_length = RowLength(from, to);
  const std::uint64_t run = row_length != 0 ? row_length : to.count;
  for (const Storage& side : {from, to.storage}) {
    if (side.blocks || PaddedCount(side.encoding, run) == run) continue;
    return refuse(row_length != 0 ? "rows of " : "", Counted(run, "value"),
                  ", which do not fill whole bytes of ", side.encoding.type);
  }
  return absl::OkStatus();
}

// Hashes of the file's own data, from the SAI Model Spec and from kohya's scripts.
void DropStaleHashes(Metadata& metadata) {
  const auto is_hash = [](const auto& pair) {
    return absl::StartsWith(pair.first, "modelspec.hash_") || pair.first == "sshs_model_hash" ||
           pair.first == "sshs_legacy_hash";
  };
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_hash), metadata.end());
}

}  // namespace

absl::StatusOr<Plan> PlanFile(const Checkpoint& checkpoint, std::size_t number,
                              const ConvertOptions& options, Selection& selection) {
  Plan plan;
  NUMCAST_ASSIGN_OR_RETURN(plan.file, checkpoint.ReadWholeFile(number));
  const std::string& name = plan.file.input->name();
  const Layout& layout = options.to.blocks ? NumcastLayout() : PlainLayout();
  plan.origins.reserve(plan.file.tensors.size());
  for (Tensor& tensor : plan.file.tensors) {
    plan.origins.push_back({tensor.storage, SizeOf(tensor), selection.Judge(tensor)});
    if (plan.origins.back().left_alone) continue;
    layout.Adopt(tensor, options.to, options.scale_rule.value_or(ScaleRule::kFloor));
    NUMCAST_RETURN_IF_ERROR(CheckWholeBytes(plan.origins.back().storage, tensor, name));
  }
  DropStaleHashes(plan.file.header.metadata);
  NUMCAST_RETURN_IF_ERROR(SplitIntoParts(plan.file.tensors, plan.file.header, name));
  NUMCAST_RETURN_IF_ERROR(LayOut(plan.file.header, name));
  CopyOffsets(plan.file.header, plan.file.tensors);
  return plan;
}

std::vector<Job> JobsOf(const Plan& plan) {
  const std::deque<Tensor>& tensors = plan.file.tensors;
  std::vector<Job> jobs;
  jobs.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (plan.origins[i].left_alone) continue;
    const Storage& from = plan.origins[i].storage;
    const Tensor& to = tensors[i];
    // Each tensor gets random bits of its own, whichever file it is in.
    jobs.push_back({from, to.storage, to.count, to.name, RowLength(from, to), HashOf(to.name)});
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!plan.origins[i].left_alone) continue;
    for (const Part& part : PartsOf(tensors[i])) {
      const auto bytes_of = [&](const Storage& storage) {
        return Storage{PrimitiveType::kU8, std::nullopt, {storage.offsets[part.role]}};
      };
      jobs.push_back({bytes_of(plan.origins[i].storage), bytes_of(tensors[i].storage), part.size(),
                      tensors[i].name});
    }
  }
  return jobs;
}

}  // namespace numcast::checkpoint
