// numcast's own layout of block formats. docs/checkpoints.md is the contract: files of every
// version must go on opening.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kVersionKey = "numcast.version";
constexpr const char* kVersion = "1";
constexpr const char* kRecordPrefix = "numcast.tensor.";

absl::StatusOr<Tensor> ParseRecord(const std::string& key, std::string record,
                                   const std::string& file) {
  const std::string subject = Concat(file, ": metadata ", Quote(key));
  Tensor tensor;
  tensor.name = key.substr(std::string_view(kRecordPrefix).size());
  std::string field;
  const auto visit = [&](const JsonValue& value) {
    if (value.depth == 1) field = value.key;
    if (field == "format" && value.depth > 0) {
      const auto format = BlockFormatFromName(value.text);
      if (!format) return BadInput(subject, " has the unknown block format ", Quote(value.text));
      tensor.storage = {ElementType(*format), format};
    } else if (field == "shape" && value.depth > 1) {
      if (value.kind != JsonValue::kWhole) {
        return BadInput(subject, " has the size ", Quote(value.text));
      }
      tensor.shape.push_back(static_cast<std::int64_t>(value.whole));
    }
    return absl::OkStatus();
  };
  NUMCAST_RETURN_IF_ERROR(ReadJson(SourceOf(subject, record), {kMaxRank, kMaxRank}, visit));
  NUMCAST_ASSIGN_OR_RETURN(tensor.count,
                           InFile(subject, ElementCount(PrimitiveType::kF32, tensor.shape)));
  if (!tensor.storage.blocks || tensor.shape.empty() || tensor.count == 0 ||
      tensor.name == kMetadataKey) {
    return BadInput(subject, " needs a tensor's name, a format, and a shape of positive sizes");
  }
  tensor.layout = &NumcastLayout();
  tensor.record = std::move(record);
  return tensor;
}

class Numcast final : public Layout {
 public:
  void Adopt(Tensor& tensor, Format format, ScaleRule rule) const override {
    tensor.storage = {format.type, format.blocks};
    tensor.layout = this;
    Json record = {{"format", format.name()}, {"shape", tensor.shape}};
    if (format.blocks != BlockFormat::kNvFp4) record["scale_rule"] = Name(rule);
    tensor.record = record.dump();
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Storage& storage = tensor.storage;
    const auto row = static_cast<std::size_t>(tensor.shape.back());
    const auto bytes = [&](Role role, const char* suffix, std::uint64_t per_row) {
      Part part = {role, suffix, PrimitiveType::kU8, tensor.shape, tensor.count / row * per_row};
      part.shape.back() = static_cast<std::int64_t>(per_row);
      return part;
    };
    const std::uint64_t row_size = DataSize(storage.encoding, PaddedCount(storage.encoding, row));
    std::vector<Part> parts = {bytes(kElements, ".elements", row_size),
                               bytes(kScales, ".scales", ScaleCount(*storage.blocks, row))};
    if (storage.blocks == BlockFormat::kNvFp4) {
      parts.push_back({kTensorScale, ".tensor_scale", PrimitiveType::kF32, {}, 1});
    }
    return parts;
  }

  absl::StatusOr<std::deque<Tensor>> TakeDeclared(Header& header,
                                                  const std::string& file) const override {
    Metadata& metadata = header.metadata;
    const auto is_version = [](const auto& pair) { return pair.first == kVersionKey; };
    const auto is_record = [](const auto& pair) {
      return absl::StartsWith(pair.first, kRecordPrefix);
    };
    const auto version = std::find_if(metadata.begin(), metadata.end(), is_version);
    if (version != metadata.end() && version->second != kVersion) {
      return BadInput(file, " has ", kVersionKey, " ", Quote(version->second),
                      ", and this program reads ", kVersion, "; use a newer numcast");
    }
    std::deque<Tensor> tensors;
    for (const auto& pair : metadata) {
      if (!is_record(pair)) continue;
      if (version == metadata.end()) {
        return BadInput(file, " has the metadata ", Quote(pair.first), " but no ", kVersionKey);
      }
      NUMCAST_ASSIGN_OR_RETURN(tensors.emplace_back(), ParseRecord(pair.first, pair.second, file));
    }
    if (version == metadata.end()) return tensors;
    metadata.erase(version);
    metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_record), metadata.end());
    header.has_metadata = !metadata.empty();
    return tensors;
  }

  void Declare(const std::deque<Tensor>& tensors, Metadata& metadata) const override {
    bool is_first = true;
    for (const Tensor& tensor : tensors) {
      if (tensor.layout != this) continue;
      if (std::exchange(is_first, false)) metadata.emplace_back(kVersionKey, kVersion);
      metadata.emplace_back(kRecordPrefix + tensor.name, tensor.record);
    }
  }
};

}  // namespace

const Layout& NumcastLayout() {
  static const Numcast layout;
  return layout;
}

}  // namespace numcast::checkpoint
