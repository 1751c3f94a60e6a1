#include "cli/checkpoint/destination.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "cli/names.h"
#include "cli/output_file.h"

namespace numcast::cli {
namespace {

namespace fs = std::filesystem;

// One spelling of a path, whose last step may be a link.
fs::path Entry(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
}

Destination ForOneFile(const std::string& input, const std::string& output) {
  Destination destination;
  std::error_code missing;
  if (absl::EndsWith(output, "/") || fs::is_directory(output, missing)) {
    destination.folder = output;
    destination.files = {output / fs::path(input).filename()};
  } else if (const char* extension = FormatExtension(output);
             extension != nullptr && !HasExtension(output, ".safetensors")) {
    FailUsage("a safetensors file is written as .safetensors, not as ", extension);
  } else {
    destination.files = {output};
  }
  destination.replaces_input = IsSameFile(input, destination.files[0]);
  return destination;
}

// An index with a new name gets shards with new names, so that both can share a folder.
std::vector<std::string> ShardNames(const Checkpoint& input, const fs::path& index) {
  std::vector<std::string> names;
  for (const Index::Shard& shard : input.index()->shards) names.push_back(shard.name);
  const auto has_folder = [](const std::string& name) { return absl::StrContains(name, '/'); };
  if (index.filename() == fs::path(input.path()).filename() &&
      std::none_of(names.begin(), names.end(), has_folder)) {
    return names;
  }
  fs::path stem = index.filename();
  for (const char* extension : {".json", ".index", ".safetensors"}) {
    if (HasExtension(stem, extension)) stem = stem.stem();
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = absl::StrFormat("%s-%05d-of-%05d.safetensors", stem.string(), i + 1, names.size());
  }
  return names;
}

void CheckInputSurvives(const Checkpoint& input, const Destination& destination) {
  std::set<fs::path> inputs = {fs::canonical(input.path())};
  for (const std::string& file : input.files()) inputs.insert({Entry(file), fs::canonical(file)});
  std::vector<std::string> outputs = destination.files;
  outputs.push_back(destination.index);
  for (const std::string& file : outputs) {
    if (inputs.count(Entry(file)) == 0) continue;
    FailUsage("writing ", file, " would destroy a part of ", input.path(),
              "; choose another folder");
  }
}

Destination ForShards(const Checkpoint& input, const std::string& output) {
  const bool names_index = HasExtension(output, ".json");
  std::error_code missing;
  if (!names_index && !fs::is_directory(output, missing) &&
      (output.empty() || output == "-" || FormatExtension(output) != nullptr ||
       fs::exists(output, missing))) {
    FailUsage("a sharded checkpoint is written to a folder or an index file, not to ", output);
  }
  const fs::path index =
      names_index ? fs::path(output) : output / fs::path(input.path()).filename();
  Destination destination = {index.parent_path(), index, {}, Entry(index) == Entry(input.path())};
  for (const std::string& name : ShardNames(input, index)) {
    destination.files.push_back(index.parent_path() / name);
  }
  if (!destination.replaces_input) CheckInputSurvives(input, destination);
  return destination;
}

}  // namespace

Destination ChooseDestination(const Checkpoint& input, const std::string& output) {
  return input.index() ? ForShards(input, output) : ForOneFile(input.path(), output);
}

}  // namespace numcast::cli
