#include "checkpoint/containers/index.h"

#include <algorithm>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// Without "./" and "//", so that one file has one name.
absl::StatusOr<std::string> PlainShardName(std::string_view name, const std::string& file) {
  constexpr std::size_t kLongest = 1024;
  const auto refuse = [&](const auto&... why) {
    return BadInput(file, ": the shard name ", Quote(name), " ", why...);
  };
  if (name.size() > kLongest) return refuse("is over the limit of ", kLongest, " bytes");
  if (name.find('\0') != std::string_view::npos) return refuse("holds a zero byte");
  if (name.find('\\') != std::string_view::npos) {
    return refuse("holds a backslash; use / between folders");
  }
  std::vector<absl::string_view> steps =
      absl::StrSplit(absl::string_view(name.data(), name.size()), '/',
                     [](absl::string_view step) { return !step.empty() && step != "."; });
  if (steps.empty()) return refuse("names no file");
  const auto is_plain = [](absl::string_view step) {
    return IsPlainStep({step.data(), step.size()});
  };
  if (name[0] == '/' || !std::all_of(steps.begin(), steps.end(), is_plain)) {
    return refuse("could lead out of the index's folder");
  }
  return absl::StrJoin(steps, "/");
}

class IndexReader {
 public:
  explicit IndexReader(const std::string& file) : file_(file) {}

  absl::Status Visit(const JsonValue& value) {
    if (value.depth == 0 || value.kind == JsonValue::kEnd) return absl::OkStatus();
    if (value.depth == 1) NUMCAST_RETURN_IF_ERROR(BeginSection(value));
    if (!in_weight_map_) return Keep(value);
    return value.depth == 1 ? absl::OkStatus() : AddTensor(value);
  }

  absl::StatusOr<Index> Finish() {
    if (!saw_weight_map_) {
      return BadInput(file_, " has no weight_map, so it is not a checkpoint's index");
    }
    std::vector<std::size_t> sorted_number(numbers_.size());
    for (const auto& [name, number] : numbers_) {
      sorted_number[number] = index_.shards.size();
      index_.shards.push_back({name, {}});
    }
    auto& tensors = index_.tensors;
    std::sort(tensors.begin(), tensors.end());
    for (std::size_t row = 0; row < tensors.size(); ++row) {
      std::size_t& shard = tensors[row].second;
      shard = sorted_number[shard];
      index_.shards[shard].rows.push_back(row);
    }
    const auto twice = std::adjacent_find(tensors.begin(), tensors.end(),
                                          [](auto& a, auto& b) { return a.first == b.first; });
    if (twice != tensors.end()) {
      return BadInput(file_, " has a duplicate tensor name, ", Quote(twice->first));
    }
    index_.others = others_.document();
    return std::move(index_);
  }

 private:
  absl::Status BeginSection(const JsonValue& value) {
    in_weight_map_ = value.key == "weight_map";
    if (!in_weight_map_ && value.key != "metadata") return absl::OkStatus();
    if (std::exchange(in_weight_map_ ? saw_weight_map_ : saw_metadata_, true)) {
      return BadInput(file_, " has a duplicate ", value.key);
    }
    if (value.kind == JsonValue::kObject || (!in_weight_map_ && value.kind == JsonValue::kNull)) {
      return absl::OkStatus();
    }
    return BadInput(file_, ": ", value.key, " is not a JSON object");
  }

  absl::Status Keep(const JsonValue& value) {
    if (others_.Add(value)) return absl::OkStatus();
    return BadInput(file_, " is over the limit of ", JsonBuilder::kMostValues,
                    " JSON values outside its weight_map");
  }

  absl::Status AddTensor(const JsonValue& value) {
    if (value.kind != JsonValue::kString) {
      return BadInput(file_, ": weight_map needs a file name for ", Quote(value.key));
    }
    auto shard = numbers_.find(value.text);
    if (shard == numbers_.end()) {
      NUMCAST_ASSIGN_OR_RETURN(std::string name, PlainShardName(value.text, file_));
      shard = numbers_.emplace(std::move(name), numbers_.size()).first;
    }
    if (numbers_.size() > kMaxShards) {
      return BadInput(file_, " is over the limit of ", kMaxShards, " shards");
    }
    index_.tensors.emplace_back(value.key, shard->second);
    return absl::OkStatus();
  }

  const std::string& file_;
  Index index_;
  std::map<std::string, std::size_t, std::less<>> numbers_;  // Of the shards, as they came.
  bool in_weight_map_ = false, saw_weight_map_ = false, saw_metadata_ = false;
  JsonBuilder others_;
};

}  // namespace

std::optional<std::size_t> Index::Find(std::string_view tensor) const {
  const auto row = std::partition_point(tensors.begin(), tensors.end(),
                                        [&](const auto& pair) { return pair.first < tensor; });
  if (row == tensors.end() || row->first != tensor) return std::nullopt;
  return row - tensors.begin();
}

const Index::Shard* Index::FindShard(std::string_view name) const {
  const auto shard = std::partition_point(shards.begin(), shards.end(),
                                          [&](const Shard& each) { return each.name < name; });
  return shard != shards.end() && shard->name == name ? &*shard : nullptr;
}

absl::StatusOr<Index> ReadIndex(const Source& file) {
  IndexReader reader(file.name);
  NUMCAST_RETURN_IF_ERROR(
      ReadJson(file, kIndexLimits, [&](const JsonValue& value) { return reader.Visit(value); }));
  return reader.Finish();
}

absl::StatusOr<Index> ReadIndex(const FileSystem& system, const std::string& path) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system, path));
  NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(input));
  return ReadIndex(source);
}

IndexWriter::IndexWriter(const std::string& file, TextSink write)
    : writer_(Concat(file, ": the converted index"), kIndexLimits, JsonWriter::kLines,
              std::move(write)) {
  writer_.OpenObject("weight_map");
}

void IndexWriter::Add(std::string_view tensor, const std::string& shard) {
  writer_.Add(tensor, shard);
}

absl::Status IndexWriter::Finish(const Index& old, std::uint64_t total_size) {
  writer_.Close();
  writer_.OpenObject("metadata");
  writer_.Add("total_size", total_size);
  if (const auto metadata = old.others->find("metadata"); metadata != old.others->end()) {
    for (const auto& member : metadata->items()) {
      if (member.key() != "total_size") writer_.Add(member.key(), member.value());
    }
  }
  writer_.Close();
  for (const auto& member : old.others->items()) {
    if (member.key() != "metadata") writer_.Add(member.key(), member.value());
  }
  return writer_.Finish().status();
}

}  // namespace numcast::checkpoint
