#include "cli/checkpoint/index.h"

#include <algorithm>
#include <functional>
#include <map>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/error.h"

namespace numcast::cli {
namespace {

// Without "./" and "//", so that one file has one name.
std::string PlainShardName(std::string_view name, const std::string& file) {
  constexpr std::size_t kLongest = 1024;
  const auto refuse = [&](const auto&... why) {
    Fail(file, ": the shard name ", Quoted(name), " ", why...);
  };
  if (name.size() > kLongest) refuse("is over the limit of ", kLongest, " bytes");
  if (name.find('\0') != std::string_view::npos) refuse("holds a zero byte");
  if (name.find('\\') != std::string_view::npos) refuse("holds a backslash; use / between folders");
  std::vector<absl::string_view> steps =
      absl::StrSplit(absl::string_view(name.data(), name.size()), '/',
                     [](absl::string_view step) { return !step.empty() && step != "."; });
  if (steps.empty()) refuse("names no file");
  if (name[0] == '/' || std::count(steps.begin(), steps.end(), "..") != 0) {
    refuse("could lead out of the index's folder");
  }
  return absl::StrJoin(steps, "/");
}

// `starts_field` is for a member whose neighbours are written elsewhere.
void Keep(const JsonValue& value, bool starts_field, std::deque<char>& json) {
  const auto append = [&](std::string_view text) {
    json.insert(json.end(), text.begin(), text.end());
  };
  if (value.kind != JsonValue::kEnd && (starts_field || !value.is_first)) append(",");
  if (value.has_key) append(JsonString(value.key) + ':');
  if (value.kind == JsonValue::kString) return append(JsonString(value.text));
  append(value.text);
}

class IndexReader {
 public:
  explicit IndexReader(const std::string& file) : file_(file) {}

  void Visit(const JsonValue& value) {
    if (value.depth == 1 && value.has_key) BeginSection(value);
    if (value.depth == 0) return;
    if (section_ == kOther) return Keep(value, value.depth == 1, index_.others);
    if (value.depth == 1) return;
    if (section_ == kWeightMap) return AddTensor(value);
    if (value.depth == 2 && value.has_key) in_total_size_ = value.key == "total_size";
    if (!in_total_size_) Keep(value, value.depth == 2, index_.metadata);
  }

  Index Finish() {
    if (!saw_[kWeightMap]) Fail(file_, " has no weight_map, so it is not a checkpoint's index");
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
    if (twice != tensors.end()) Fail(file_, " has a duplicate tensor name, ", Quoted(twice->first));
    return std::move(index_);
  }

 private:
  enum Section { kWeightMap, kMetadata, kOther };

  void BeginSection(const JsonValue& value) {
    section_ = value.key == "weight_map" ? kWeightMap
               : value.key == "metadata" ? kMetadata
                                         : kOther;
    if (section_ == kOther) return;
    if (std::exchange(saw_[section_], true)) Fail(file_, " has a duplicate ", value.key);
    if (value.kind == JsonValue::kObject) return;
    if (section_ == kMetadata && value.kind == JsonValue::kNull) return;
    Fail(file_, ": ", value.key, " is not a JSON object");
  }

  void AddTensor(const JsonValue& value) {
    if (value.kind != JsonValue::kString) {
      Fail(file_, ": weight_map needs a file name for ", Quoted(value.key));
    }
    auto shard = numbers_.find(value.text);
    if (shard == numbers_.end()) {
      shard = numbers_.emplace(PlainShardName(value.text, file_), numbers_.size()).first;
    }
    if (numbers_.size() > kMaxShards) Fail(file_, " is over the limit of ", kMaxShards, " shards");
    index_.tensors.emplace_back(value.key, shard->second);
  }

  const std::string& file_;
  Index index_;
  std::map<std::string, std::size_t, std::less<>> numbers_;  // Of the shards, as they came.
  Section section_ = kOther;
  bool saw_[kOther] = {};
  bool in_total_size_ = false;
};

}  // namespace

std::optional<std::size_t> Index::Find(std::string_view tensor) const {
  const auto row = std::partition_point(tensors.begin(), tensors.end(),
                                        [&](const auto& pair) { return pair.first < tensor; });
  if (row == tensors.end() || row->first != tensor) return std::nullopt;
  return row - tensors.begin();
}

Index ReadIndex(const Source& file) {
  IndexReader reader(file.name);
  ReadJson(file, kIndexLimits, [&](const JsonValue& value) { reader.Visit(value); });
  return reader.Finish();
}

IndexWriter::IndexWriter(const std::string& file, TextSink write)
    : check_(Cat(file, ": the converted index"), kIndexLimits), write_(std::move(write)) {
  Write("{\n  \"weight_map\": {");
}

void IndexWriter::Add(std::string_view tensor, std::string_view shard) {
  Write(std::exchange(is_first_, false) ? "\n    " : ",\n    ");
  Write(JsonString(tensor) + ": " + JsonString(shard));
}

void IndexWriter::Finish(const Index& old, std::uint64_t total_size) {
  Write(Cat("\n  },\n  \"metadata\": {\"total_size\":", total_size));
  for (const char& byte : old.metadata) Write({&byte, 1});
  Write("}");
  for (const char& byte : old.others) Write({&byte, 1});
  Write("\n}\n");
}

void IndexWriter::Write(std::string_view text) {
  check_.Feed(text);
  write_(text);
}

}  // namespace numcast::cli
