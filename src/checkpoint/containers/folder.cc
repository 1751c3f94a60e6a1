#include "checkpoint/containers/folder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

bool RemoveEnding(std::string& name, const char* ending) {
  if (!HasExtension(name, ending)) return false;
  name.resize(name.size() - std::string_view(ending).size());
  return true;
}

// Takes "-00001-of-00002" out of the name.
bool RemoveNumbers(std::string& name) {
  constexpr const char* kDigits = "0123456789";
  const std::size_t middle = name.rfind("-of-");
  if (middle == std::string::npos || middle == 0) return false;
  const std::size_t dash = name.find_last_not_of(kDigits, middle - 1);
  const std::size_t end = std::min(name.find_first_not_of(kDigits, middle + 4), name.size());
  if (dash == std::string::npos || name[dash] != '-' || dash + 1 == middle || end == middle + 4) {
    return false;
  }
  name.erase(dash, end - dash);
  return true;
}

// Takes a last ".fp16" or ".non_ema" off the name. The ".5" of a version stays.
std::string RemoveVariant(std::string& name) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string::npos || !absl::ascii_isalpha(static_cast<unsigned char>(name[dot + 1]))) {
    return "";
  }
  std::string variant = name.substr(dot + 1);
  name.resize(dot);
  return variant;
}

}  // namespace

std::optional<WeightsName> ParseWeightsName(const std::string& name) {
  if (name.empty() || name[0] == '.') return std::nullopt;
  std::string stem = name, variant;
  WeightsName::Kind kind = WeightsName::kIndex;
  if (RemoveEnding(stem, ".json")) {
    if (!HasExtension(stem, ".index")) variant = RemoveVariant(stem);
    if (!RemoveEnding(stem, ".safetensors.index")) return std::nullopt;
  } else {
    if (!RemoveEnding(stem, ".safetensors")) return std::nullopt;
    kind = RemoveNumbers(stem) ? WeightsName::kNumbered : WeightsName::kWhole;
    RemoveEnding(stem, ".safetensors");  // As in model.safetensors-00001-of-00002.safetensors.
  }
  if (variant.empty()) variant = RemoveVariant(stem);
  return WeightsName{kind, stem, variant};
}

WeightsName IndexName(const std::string& name) {
  if (const auto parsed = ParseWeightsName(name)) return *parsed;
  std::string stem = name;
  for (const char* ending : {".json", ".index", ".safetensors"}) RemoveEnding(stem, ending);
  return {WeightsName::kIndex, stem, ""};
}

std::string ShardName(const WeightsName& index, std::size_t number, std::size_t count) {
  return Concat(index.stem, index.variant.empty() ? "" : ".", index.variant,
                absl::StrFormat("-%05d-of-%05d.safetensors", number, count));
}

std::vector<WeightsFile> ListWeights(
    const FileSystem& system, const std::string& folder, const std::string& known,
    const std::function<void(const std::string& path, const Index&)>& visit) {
  std::vector<WeightsFile> files;
  std::set<std::string> listed;
  for (const std::string& name : system.List(folder).value_or(std::vector<std::string>())) {
    const std::optional<WeightsName> parsed = ParseWeightsName(name);
    const std::string path = Join(folder, name);
    if (!parsed || name == known || system.Find(path).kind == FileStatus::kFolder) continue;
    WeightsFile& file = files.emplace_back(WeightsFile{name, *parsed});
    if (parsed->kind != WeightsName::kIndex) continue;
    const absl::StatusOr<Index> index = ReadIndex(system, path);
    file.is_unreadable = !index.ok();
    if (!index.ok()) continue;
    for (const Index::Shard& shard : index->shards) {
      listed.insert(shard.name);
      if (system.FindEntry(Join(folder, shard.name)).exists()) file.shards.push_back(shard.name);
    }
    if (visit) visit(path, *index);
  }
  for (WeightsFile& file : files) file.is_listed = listed.count(file.name) != 0;
  return files;
}

std::string FolderAt(const FileSystem& system, const std::string& path) {
  return system.Find(path).kind == FileStatus::kFolder ? path : FolderOf(path);
}

absl::StatusOr<std::string> FindInput(const FileSystem& system, const std::string& path) {
  if (path == "-" || system.Find(path).kind != FileStatus::kFolder) return path;
  NUMCAST_ASSIGN_OR_RETURN(const auto names, Cannot("list", path, system.List(path)));
  // Numbered shards are parts, so one other name needs no reading of indexes.
  std::vector<std::string> wholes;
  for (const std::string& name : names) {
    const std::optional<WeightsName> parsed = ParseWeightsName(name);
    if (parsed && parsed->kind != WeightsName::kNumbered) wholes.push_back(name);
  }
  if (wholes.size() == 1 && HasExtension(wholes[0], ".json")) return Join(path, wholes[0]);

  std::vector<WeightsFile> files = ListWeights(system, path);
  const auto prefer = [&](auto is_better) {
    if (std::none_of(files.begin(), files.end(), is_better)) return;
    files.erase(std::remove_if(files.begin(), files.end(), std::not_fn(is_better)), files.end());
  };
  const auto is_index = [](const WeightsFile& file) {
    return file.parsed.kind == WeightsName::kIndex;
  };
  prefer([&](const WeightsFile& file) {
    return is_index(file) ? file.is_live_index() : !file.is_listed;
  });
  // A loader takes a variant only if it is asked to.
  std::set<std::string> plain_stems;
  for (const WeightsFile& file : files) {
    if (file.parsed.variant.empty()) plain_stems.insert(file.parsed.stem);
  }
  prefer([&](const WeightsFile& file) {
    return file.parsed.variant.empty() || plain_stems.count(file.parsed.stem) == 0;
  });
  if (system.Find(Join(path, "config.json")).exists()) {
    prefer([](const WeightsFile& file) { return file.parsed.stem == "model"; });
  }
  prefer(is_index);
  if (files.empty()) return path;
  if (files.size() == 1) return Join(path, files[0].name);
  return Refusal(path, " is a folder with ", files.size(), " checkpoints; name one, such as ",
                 Join(path, files[0].name));
}

}  // namespace numcast::checkpoint
