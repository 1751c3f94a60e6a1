#include "checkpoint/convert/survey.h"

#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/containers/folder.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// The file may be one shard, with scales in another.
void SeeOtherShards(const FileSystem& system, const std::string& path, OtherQuantization& others) {
  ListWeights(system, FolderOf(path), "", [&](const std::string&, const Index& index) {
    const Index::Shard* own = index.FindShard(NameOf(path));
    for (const Index::Shard& shard : index.shards) {
      if (own == nullptr || &shard == own) continue;
      for (const std::size_t row : shard.rows) others.SeeName(index.tensors[row].first);
    }
  });
}

Shards ShardsOf(const Checkpoint& checkpoint) {
  Shards shards;
  for (const Checkpoint::Member& file : checkpoint.files()) shards.paths.push_back(file.path);
  shards.read_tensors = [&](std::size_t number) -> absl::StatusOr<std::deque<Tensor>> {
    NUMCAST_ASSIGN_OR_RETURN(Contents contents, checkpoint.ReadWholeFile(number));
    return std::move(contents.tensors);
  };
  shards.open = [&](std::size_t number) { return checkpoint.OpenFile(number); };
  return shards;
}

// Looks at all that could tell what the checkpoint's fp8 and integer weights mean. Without such
// weights, only config.json counts: the rest is often left over from before a dequantization.
absl::Status ExplainCodes(const FileSystem& system, const Checkpoint& checkpoint, Survey& survey) {
  absl::Status unread;
  const auto take = [&](absl::StatusOr<std::optional<Declaration>> found) {
    unread.Update(found.status());
    if (found.ok()) survey.declaration = *std::move(found);
  };
  for (std::size_t i = 0; i < checkpoint.files().size(); ++i) {
    NUMCAST_ASSIGN_OR_RETURN(const Contents contents, checkpoint.ReadWholeFile(i));
    const std::string& path = checkpoint.files()[i].path;
    unread.Update(survey.other_tools.SeeHeader(contents.header.metadata, path));
    if (!survey.declaration) take(Declaration::InHeader(contents.header.metadata, path));
    for (const Tensor& tensor : contents.tensors) {
      if (!tensor.storage.coding) survey.other_tools.SeeAgain(tensor);
    }
  }
  if (!survey.declaration && checkpoint.path() != "-")
    take(Declaration::InOtherFiles(system, FolderOf(checkpoint.path())));
  return unread;
}

}  // namespace

absl::Status Survey::Take(const FileSystem& system, const Checkpoint& checkpoint,
                          const ConvertOptions& options) {
  other_tools = OtherQuantization(options.unscaled);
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
    NUMCAST_ASSIGN_OR_RETURN(declaration, Declaration::InConfig(*config));
  }
  if (!is_safetensors) return absl::OkStatus();
  if (!checkpoint.index() && checkpoint.path() != "-")
    SeeOtherShards(system, checkpoint.path(), other_tools);
  // An account that cannot be read stops only a conversion that needs it.
  absl::Status unread;
  if (other_tools.has_codes()) unread = ExplainCodes(system, checkpoint, *this);
  if (!declaration && !other_tools.has_codes() && checkpoint.path() != "-") {
    declaration =
        Declaration::InOtherFiles(system, FolderOf(checkpoint.path())).value_or(std::nullopt);
    if (declaration && !declaration->quantizes_only_cache) declaration.reset();
  }
  if (!unread.ok()) {
    foreign = unread;
  } else if (other_tools.ClaimsAny() || (declaration && declaration->quantizes_only_cache)) {
    foreign =
        ForeignTensors::Find(ShardsOf(checkpoint), other_tools, declaration, options.from_tile);
  }
  has_unread_account = !unread.ok();
  if (options.from_tile && foreign.ok() && !foreign->fit_stated_tile())
    return BadRequest(Spell(option::kSourceTile), " fits the scales of no tensor in ",
                      checkpoint.path());
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
