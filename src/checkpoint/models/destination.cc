#include "checkpoint/models/destination.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/name_list.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// One spelling of a path, whose last step may be a link.
std::string EntryOf(const FileSystem& system, const std::string& path) {
  return Join(system.RealPath(FolderOf(path)), NameOf(path));
}

absl::StatusOr<Destination> ForOneFile(const FileSystem& system, const Checkpoint& checkpoint,
                                       const std::string& output) {
  const std::string& input = checkpoint.path();
  const bool is_gguf = checkpoint.container() == Container::kGguf;
  const char* extension = FormatExtension(output);
  Destination destination = {"", {output}};
  if (IsArray(checkpoint.container())) {
    if (!HasExtension(output, ".safetensors")) {
      return BadRequest(
          "a quantized array has scales beside its elements, so OUT must end in .safetensors");
    }
  } else if (output != "-" &&
             (NameOf(output).empty() || system.Find(output).kind == FileStatus::kFolder)) {
    destination.files = {Join(output, input != "-" ? NameOf(input)
                                      : is_gguf    ? "model.gguf"
                                                   : "model.safetensors")};
    destination.creates_folder = true;
  } else if (HasExtension(output, ".gguf")) {
    if (!is_gguf)
      return BadRequest(
          "only a GGUF file is written as .gguf; llama.cpp's convert_hf_to_gguf.py makes one of a "
          "model");
  } else if (extension != nullptr && !HasExtension(output, ".safetensors")) {
    return BadRequest(
        is_gguf ? "a GGUF file is written as .gguf or" : "a safetensors file is written as",
        " .safetensors, not as ", extension);
  }
  destination.replaces_input = system.Find(input).IsSameFile(system.Find(destination.files[0]));
  return destination;
}

// An index with a new name gets shards with new names, so that both can share a folder.
std::vector<std::string> ShardNames(const Checkpoint& input, const std::string& index) {
  std::vector<std::string> names;
  std::size_t count = 0;
  bool keeps_names = NameOf(index) == NameOf(input.path());
  for (const Checkpoint::Member& file : input.files()) {
    count += file.is_apart ? 0 : 1;
    keeps_names &= !absl::StrContains(file.name, '/');
  }
  const WeightsName model = IndexName(NameOf(index));
  std::size_t number = 0;
  for (const Checkpoint::Member& file : input.files()) {
    names.push_back(keeps_names || file.is_apart ? file.name : ShardName(model, ++number, count));
  }
  return names;
}

absl::Status CheckInputSurvives(const FileSystem& system, const Checkpoint& input,
                                const Destination& destination) {
  std::set<std::string> inputs = {system.RealPath(input.path())};
  for (const Checkpoint::Member& file : input.files()) {
    inputs.insert({EntryOf(system, file.path), system.RealPath(file.path)});
  }
  std::vector<std::string> outputs = destination.files;
  outputs.push_back(destination.index);
  for (const std::string& file : outputs) {
    if (inputs.count(EntryOf(system, file)) == 0) continue;
    return BadRequest("writing ", file, " would destroy a part of ", input.path(),
                      "; choose another folder");
  }
  return absl::OkStatus();
}

absl::StatusOr<Destination> ForShards(const FileSystem& system, const Checkpoint& input,
                                      const std::string& output) {
  const FileStatus there = system.Find(output);
  const bool names_index = HasExtension(output, ".json") && there.kind != FileStatus::kFolder;
  if (output == "-" || (!names_index && there.kind != FileStatus::kFolder &&
                        (FormatExtension(output) != nullptr || there.exists()))) {
    return BadRequest("a sharded checkpoint is written to a folder or an index file, not to ",
                      output);
  }
  Destination destination;
  destination.index = names_index ? output : Join(output, NameOf(input.path()));
  destination.creates_folder = true;
  destination.replaces_input = EntryOf(system, destination.index) == EntryOf(system, input.path());
  for (const std::string& name : ShardNames(input, destination.index)) {
    destination.files.push_back(Join(FolderOf(destination.index), name));
  }
  if (!destination.replaces_input) {
    NUMCAST_RETURN_IF_ERROR(CheckInputSurvives(system, input, destination));
  }
  return destination;
}

absl::Status WouldOverwrite(const std::string& path) {
  return Refusal(path, " is another of a model's files; choose another name");
}

// Adds the shards of the index that is to be replaced.
absl::Status CheckOldIndex(const FileSystem& system, const std::string& path,
                           std::set<std::string>& old_files) {
  if (HasExtension(path, "config.json")) return WouldOverwrite(path);
  if (system.Find(path).kind != FileStatus::kRegular) return absl::OkStatus();
  const absl::StatusOr<Index> old = ReadIndex(system, path);
  if (!old.ok()) return ParseWeightsName(NameOf(path)) ? absl::OkStatus() : WouldOverwrite(path);
  for (const Index::Shard& shard : old->shards) {
    if (system.FindEntry(Join(FolderOf(path), shard.name)).exists()) old_files.insert(shard.name);
  }
  return absl::OkStatus();
}

// Keeps weights from taking the place of a tokenizer, or of pytorch_model.bin.
absl::Status CheckOldFile(const FileSystem& system, const std::string& path,
                          const std::vector<WeightsFile>& weights) {
  const FileStatus old = system.Find(path);
  const bool in_model = system.Find(Join(FolderOf(path), "config.json")).exists() ||
                        std::any_of(weights.begin(), weights.end(), [](const WeightsFile& file) {
                          return file.parsed.kind == WeightsName::kIndex;
                        });
  if (!in_model || old.kind != FileStatus::kRegular || old.size == 0 ||
      HasExtension(path, ".safetensors") || HasExtension(path, ".gguf") ||
      ReadHeaderAt(system, path).ok()) {
    return absl::OkStatus();
  }
  return WouldOverwrite(path);
}

// Whether a loader that looks for the new weights could get this file instead, or as a part.
bool WouldHide(const WeightsFile& old, const Destination& destination) {
  const std::string name = NameOf(destination.first());
  if (!destination.index.empty()) {
    if (!old.parsed.IsSameModel(IndexName(name))) return false;
    return old.parsed.kind == WeightsName::kIndex ? old.is_live_index() : !old.is_listed;
  }
  if (!old.is_live_index() || HasExtension(name, ".gguf")) return false;
  const std::optional<WeightsName> parsed = ParseWeightsName(name);
  const bool names_folder = destination.creates_folder;
  if (!parsed) return names_folder;
  return parsed->kind == WeightsName::kWhole &&
         (names_folder ? parsed->variant == old.parsed.variant : parsed->IsSameModel(old.parsed));
}

}  // namespace

absl::StatusOr<Destination> ChooseDestination(const FileSystem& system, const Checkpoint& input,
                                              const std::string& output) {
  return input.index() ? ForShards(system, input, output) : ForOneFile(system, input, output);
}

absl::StatusOr<Destination> ChooseDestination(const FileSystem& system, const InputFile& array,
                                              const std::string& output) {
  const FileStatus old = output == "-" ? FileStatus() : system.Find(output);
  const bool replaces_input = old.IsSameFile(array.status());
  if (old.kind == FileStatus::kRegular && !replaces_input &&
      (ParseWeightsName(NameOf(output)) || HasExtension(output, "config.json"))) {
    return WouldOverwrite(output);
  }
  return Destination{"", {output}, false, replaces_input};
}

absl::StatusOr<Neighbours> Neighbours::Check(const FileSystem& system,
                                             const Destination& destination) {
  const std::string folder = FolderOf(destination.first());
  std::set<std::string> names;
  for (const std::string& file : destination.files) names.insert(NameOf(file));

  Neighbours neighbours;
  const auto add_needs = [&](const std::string& path, const Index& index) {
    for (const Index::Shard& shard : index.shards) {
      if (names.count(shard.name) == 0) continue;
      Need& need = neighbours.needs_.emplace(shard.name, Need{Concat(path, " lists"), {}})->second;
      for (const std::size_t row : shard.rows) need.tensors.push_back(index.tensors[row].first);
    }
  };
  const std::vector<WeightsFile> weights =
      ListWeights(system, folder, NameOf(destination.index), add_needs);
  if (destination.replaces_input) return neighbours;

  std::set<std::string> old_files;
  NUMCAST_RETURN_IF_ERROR(destination.index.empty()
                              ? CheckOldFile(system, destination.files[0], weights)
                              : CheckOldIndex(system, destination.index, old_files));
  // A single file that an index lists is a shard, and is judged by its tensors.
  const bool is_shard = destination.index.empty() && !neighbours.needs_.empty();
  for (const WeightsFile& old : weights) {
    if (!is_shard && WouldHide(old, destination)) {
      old_files.insert(old.name);
      old_files.insert(old.shards.begin(), old.shards.end());
    }
    // Shards are told by their names even if their index is lost.
    if (destination.index.empty() && names.count(old.name) != 0 && !old.is_listed &&
        old.parsed.kind == WeightsName::kNumbered) {
      Need& need = neighbours.needs_.emplace(old.name, Need{"that shard holds", {}})->second;
      const Header header = ReadHeaderAt(system, destination.files[0]).value_or(Header());
      for (const Entry& entry : header.entries) need.tensors.push_back(entry.name);
    }
  }
  NameList in_the_way;
  for (const std::string& name : old_files) {
    if (names.count(name) == 0) in_the_way.Add(name);
  }
  if (in_the_way.size() == 0) return neighbours;
  return Refusal(folder, " holds older weights that a loader could take for the new ones: ",
                 in_the_way.ToString(), "; remove them, or choose another folder");
}

absl::Status Neighbours::CheckFile(const std::string& path, const Header& header) const {
  const auto [first, end] = needs_.equal_range(NameOf(path));
  if (first == end) return absl::OkStatus();
  const NameTable names(header.entries);
  for (auto need = first; need != end; ++need) {
    for (const std::string& tensor : need->second.tensors) {
      if (names.Find(tensor)) continue;
      return Refusal("writing ", path, " would break a checkpoint: ", need->second.whose, " ",
                     Quote(tensor), ", which the new file would not have; to convert all shards, ",
                     "name their index or folder");
    }
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
