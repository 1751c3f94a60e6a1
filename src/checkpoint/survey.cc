#include "checkpoint/survey.h"

#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/folder.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {

absl::Status Survey::Take(const FileSystem& system, const Checkpoint& checkpoint) {
  const bool is_safetensors = checkpoint.container() == Container::kSafetensors;
  is_array = IsArray(checkpoint.container());
  std::map<PrimitiveType, double> values;
  for (std::size_t i = 0; i < checkpoint.files().size(); ++i) {
    NUMCAST_ASSIGN_OR_RETURN(const Contents contents, checkpoint.ReadWholeFile(i));
    for (const Tensor& tensor : contents.tensors) {
      // A scheme does not tell how wide the model was. What was left beside it does.
      if (tensor.storage.coding) continue;
      if (is_safetensors) other_tools.See(tensor);
      if (IsFloat(tensor.storage.encoding.type))
        values[tensor.storage.encoding.type] += static_cast<double>(tensor.count);
    }
  }
  double narrow = 0, wide = 0, most = 0;
  for (const auto& [type, count] : values) {
    (BitWidth(type) <= 16 ? narrow : wide) += count;
    if (BitWidth(type) < 16 || count <= most) continue;
    most = count;
    dense = type;
  }
  is_mostly_narrow = narrow > wide;
  if (config) {
    dense = config->dtype().value_or(dense);
    if (const Json type = config->json().value("model_type", Json()); type.is_string())
      model_type = type;
  }
  if (is_safetensors && !checkpoint.index() && checkpoint.path() != "-") {
    // The file may be one shard, with scales in another.
    ListWeights(system, FolderOf(checkpoint.path()), "",
                [&](const std::string&, const Index& index) {
                  if (index.FindShard(NameOf(checkpoint.path())) == nullptr) return;
                  for (const auto& tensor : index.tensors) other_tools.SeeName(tensor.first);
                });
  }
  if (other_tools.ClaimsAny())
    foreign = ForeignTensors::Find(checkpoint, other_tools, config ? &*config : nullptr);
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
