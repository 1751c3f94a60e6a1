// numcast's own layout of quantized tensors. docs/checkpoints.md is the contract: files of every
// version must go on opening.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/tensor.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kVersionKey = "numcast.version";
// Files get the last. Version 1 differs only in having fewer schemes.
constexpr const char* kVersions[] = {"1", "2"};
constexpr const char* kRecordPrefix = "numcast.tensor.";

absl::StatusOr<Tensor> ParseRecord(const std::string& key, std::string record,
                                   const std::string& file, Codings& codings) {
  const std::string subject = Concat(file, ": metadata ", Quote(key));
  Tensor tensor;
  tensor.name = key.substr(std::string_view(kRecordPrefix).size());
  std::string field;
  const auto visit = [&](const JsonValue& value) {
    if (value.depth == 1) field = value.key;
    if (field == "format" && value.depth > 0) {
      const std::optional<Scheme> scheme = SchemeFromName(value.text);
      if (!scheme || !CanStore(*scheme)) {
        return BadInput(subject, " has the unknown block format ", Quote(value.text));
      }
      tensor.storage = Storage::Quantized(codings.Share(NumcastLayout().CodingOf(*scheme, {})));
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
  if (!tensor.storage.coding || tensor.shape.empty() || tensor.count == 0 ||
      tensor.name == kMetadataKey) {
    return BadInput(subject, " needs a tensor's name, a format, and a shape of positive sizes");
  }
  const Scheme& scheme = tensor.storage.coding->scheme;
  if (!HasScales(scheme) &&
      static_cast<std::uint64_t>(tensor.shape.back()) % scheme.tile.columns != 0) {
    return BadInput(subject, " has rows that are not whole blocks");
  }
  tensor.layout = &NumcastLayout();
  tensor.record = std::move(record);
  return tensor;
}

class Numcast final : public Layout {
 public:
  Coding CodingOf(const Scheme& scheme, PrimitiveType) const override {
    Coding coding(scheme);
    coding.scheme.tile.crosses_rows = false;
    return coding;
  }

  std::string RecordOf(const Tensor& tensor) const override {
    const Format format = tensor.storage.format();
    Json record = {{"format", format.name()}, {"shape", tensor.shape}};
    const ScaleRule rule = format.scheme->scale_rule;
    if (rule != ScaleRule::kNearest) record["scale_rule"] = Name(rule);
    return record.dump();
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    using Type = PrimitiveType;
    const Coding& coding = *tensor.storage.coding;
    std::vector<Part> parts = {ElementsPart(tensor, ".elements", Type::kU8)};
    if (!HasScales(coding.scheme)) return parts;
    const auto stored = [](Type type) { return BitWidth(type) <= 8 ? Type::kU8 : type; };
    const Shape tiles = ScaleShape(coding, tensor.shape);
    parts.push_back({kScales, ".scales", stored(coding.scheme.scale), tiles});
    if (coding.scheme.zero_point != ZeroPoint::kNone)
      parts.push_back({kZeroPoints, ".zero_points", stored(coding.scheme.element), tiles});
    if (coding.scheme.has_tensor_scale)
      parts.push_back({kTensorScale, ".tensor_scale", Type::kF32, {}});
    return parts;
  }
};

}  // namespace

absl::StatusOr<std::deque<Tensor>> TakeDeclared(Header& header, const std::string& file) {
  Metadata& metadata = header.metadata;
  const auto is_version = [](const auto& pair) { return pair.first == kVersionKey; };
  const auto is_record = [](const auto& pair) {
    return absl::StartsWith(pair.first, kRecordPrefix);
  };
  const auto version = std::find_if(metadata.begin(), metadata.end(), is_version);
  if (version != metadata.end() &&
      std::count(std::begin(kVersions), std::end(kVersions), version->second) == 0) {
    return BadInput(file, " has ", kVersionKey, " ", Quote(version->second),
                    ", and this program reads up to ", kVersions[1], "; use a newer numcast");
  }
  std::deque<Tensor> tensors;
  Codings codings;
  for (const auto& pair : metadata) {
    if (!is_record(pair)) continue;
    if (version == metadata.end()) {
      return BadInput(file, " has the metadata ", Quote(pair.first), " but no ", kVersionKey);
    }
    NUMCAST_ASSIGN_OR_RETURN(tensors.emplace_back(),
                             ParseRecord(pair.first, pair.second, file, codings));
  }
  if (version == metadata.end()) return tensors;
  metadata.erase(version);
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_record), metadata.end());
  header.has_metadata = !metadata.empty();
  return tensors;
}

void Declare(const std::deque<Tensor>& tensors, Metadata& metadata) {
  const std::size_t version = metadata.size();
  for (const Tensor& tensor : tensors) {
    if (tensor.layout != &NumcastLayout()) continue;
    if (metadata.size() == version) metadata.emplace_back(kVersionKey, kVersions[1]);
    metadata.emplace_back(kRecordPrefix + tensor.name, tensor.record);
  }
}

const Layout& NumcastLayout() {
  static const Numcast layout;
  return layout;
}

Tool NumcastTool() {
  Tool tool;
  // These are what is left of our own tensors if their metadata is lost.
  tool.endings = {{".elements", Ending::kWeight},
                  {".scales", Ending::kCompanion},
                  {".tensor_scale", Ending::kCompanion}};
  tool.output = {OutputLayout::kNumcast, "numcast", nullptr};
  return tool;
}

}  // namespace numcast::checkpoint
