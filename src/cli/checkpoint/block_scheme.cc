#include "cli/checkpoint/block_scheme.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "cli/checkpoint/json.h"
#include "cli/checkpoint/name_table.h"

namespace numcast::cli {
namespace {

constexpr const char* kVersionKey = "numcast.version";
constexpr const char* kVersion = "1";
constexpr const char* kRecordPrefix = "numcast.tensor.";

std::string_view NameOf(const Tensor& tensor) { return tensor.name; }

Storage BlockStorage(BlockFormat format) { return {ElementType(format), 0, format}; }

Tensor ParseRecord(const std::string& key, std::string record, const std::string& file) {
  const std::string subject = Cat(file, ": metadata ", Quoted(key));
  Tensor tensor;
  tensor.name = key.substr(std::string_view(kRecordPrefix).size());
  std::string field;
  ReadJson(SourceOf(subject, record), {kMaxRank, kMaxRank}, [&](const JsonValue& value) {
    if (value.depth == 1) field = value.key;
    if (field == "format") {
      const auto format = BlockFormatFromName(value.text);
      if (!format) Fail(subject, " has the unknown block format ", Quoted(value.text));
      tensor.storage = BlockStorage(*format);
    } else if (field == "shape" && value.depth > 1) {
      if (value.kind != JsonValue::kWhole) Fail(subject, " has the size ", Quoted(value.text));
      tensor.shape.push_back(static_cast<std::int64_t>(value.whole));
    }
  });
  tensor.count = Unwrap(ElementCount(PrimitiveType::kF32, tensor.shape), subject);
  if (!tensor.storage.format || !CanQuantize(tensor) || tensor.name == kMetadataKey) {
    Fail(subject, " needs a tensor's name, a format, and a shape of two or more positive sizes");
  }
  tensor.record = std::move(record);
  return tensor;
}

// The tensors that the metadata describes, without offsets.
std::deque<Tensor> TakeRecords(Header& header, const std::string& file) {
  auto& metadata = header.metadata;
  const auto is_version = [](const auto& pair) { return pair.first == kVersionKey; };
  const auto is_record = [](const auto& pair) {
    return absl::StartsWith(pair.first, kRecordPrefix);
  };
  const auto version = std::find_if(metadata.begin(), metadata.end(), is_version);
  if (version != metadata.end() && version->second != kVersion) {
    Fail(file, " has ", kVersionKey, " ", Quoted(version->second), ", and this program reads ",
         kVersion, "; use a newer numcast");
  }
  std::deque<Tensor> tensors;
  for (auto& pair : metadata) {
    if (!is_record(pair)) continue;
    if (version == metadata.end()) {
      Fail(file, " has the metadata ", Quoted(pair.first), " but no ", kVersionKey);
    }
    tensors.push_back(ParseRecord(pair.first, std::move(pair.second), file));
  }
  if (version == metadata.end()) return tensors;
  metadata.erase(version);
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_record), metadata.end());
  header.has_metadata = !metadata.empty();
  return tensors;
}

}  // namespace

std::vector<Part> PartsOf(const Tensor& tensor) {
  const Storage& storage = tensor.storage;
  if (!storage.format) return {{"", storage.encoding.type, tensor.shape, &Storage::offset}};
  const auto row = static_cast<std::uint64_t>(tensor.shape.back());
  const auto bytes = [&](const char* suffix, std::uint64_t per_row, auto offset) {
    Part part = {suffix, PrimitiveType::kU8, tensor.shape, offset};
    part.shape.back() = static_cast<std::int64_t>(per_row);
    return part;
  };
  const std::uint64_t row_size = DataSize(storage.encoding, PaddedCount(storage.encoding, row));
  std::vector<Part> parts = {
      bytes(kElementsSuffix, row_size, &Storage::offset),
      bytes(".scales", ScaleCount(*storage.format, row), &Storage::scales_offset)};
  if (storage.format == BlockFormat::kNvFp4) {
    parts.push_back({".tensor_scale", PrimitiveType::kF32, {}, &Storage::tensor_scale_offset});
  }
  return parts;
}

bool CanQuantize(const Tensor& tensor) { return tensor.shape.size() >= 2 && tensor.count > 0; }

void StoreAsBlocks(Tensor& tensor, BlockFormat format, ScaleRule rule) {
  tensor.storage = BlockStorage(format);
  tensor.record =
      Cat(R"({"format":")", Name(format), R"(","shape":[)", absl::StrJoin(tensor.shape, ","), "]",
          format == BlockFormat::kNvFp4 ? "" : Cat(R"(,"scale_rule":")", Name(rule), '"'), "}");
}

void StoreAsPlain(Tensor& tensor, PrimitiveType type) {
  tensor.storage = {{type, ByteOrder::kLittle}};
  tensor.record.clear();
}

void JoinParts(Header& header, const std::string& file) {
  std::deque<Tensor> joined = TakeRecords(header, file);
  std::deque<Tensor>& stored = header.tensors;
  if (joined.empty()) return;

  // A joined tensor takes the place of its elements.
  const NameTable names(stored, NameOf);
  std::vector<Tensor*> replacements(stored.size());
  std::vector<bool> is_part(stored.size());
  for (Tensor& tensor : joined) {
    for (const Part& part : PartsOf(tensor)) {
      const std::string name = tensor.name + part.suffix;
      const auto found = names.Find(name);
      if (!found || stored[*found].storage.encoding.type != part.type ||
          stored[*found].shape != part.shape) {
        Fail(file, ": the ", tensor.storage.name(), " tensor ", Quoted(tensor.name), " needs ",
             Quoted(name), ", of type ", Name(part.type), " and shape ", FormatShape(part.shape));
      }
      tensor.storage.*part.offset = stored[*found].storage.offset;
      is_part[*found] = true;
      if (part.offset == &Storage::offset) replacements[*found] = &tensor;
    }
  }
  std::deque<Tensor> tensors;
  for (std::size_t i = 0; !stored.empty(); ++i, stored.pop_front()) {
    if (replacements[i] != nullptr) tensors.push_back(std::move(*replacements[i]));
    if (!is_part[i]) tensors.push_back(std::move(stored.front()));
  }
  stored = std::move(tensors);
  CheckNames(header, file);
}

void VisitBlockMetadata(const Header& header,
                        const std::function<void(std::string_view, std::string_view)>& visit) {
  bool is_first = true;
  for (const Tensor& tensor : header.tensors) {
    if (!tensor.storage.format) continue;
    if (std::exchange(is_first, false)) visit(kVersionKey, kVersion);
    visit(kRecordPrefix + tensor.name, tensor.record);
  }
}

void CheckNames(const Header& header, const std::string& file) {
  const NameTable names(header.tensors, NameOf);
  if (const auto name = names.Duplicate()) {
    Fail(file, " has a duplicate tensor name, ", Quoted(*name));
  }
  for (const Tensor& tensor : header.tensors) {
    if (!tensor.storage.format) continue;
    for (const Part& part : PartsOf(tensor)) {
      const std::string name = tensor.name + part.suffix;
      if (names.Find(name)) FailCollision(file, name, tensor);
    }
  }
}

void FailCollision(const std::string& file, std::string_view name, const Tensor& generator) {
  Fail(file, ": the tensor ", Quoted(name), " collides with a name that ", generator.storage.name(),
       " generates for ", Quoted(generator.name));
}

}  // namespace numcast::cli
