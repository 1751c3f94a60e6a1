#include "checkpoint/layouts/declaration.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "checkpoint/glob.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

using Found = absl::StatusOr<std::optional<Declaration>>;

struct OtherFile {
  const char* name;
  bool is_whole;  // The file is the declaration. Otherwise it has one as config.json does.
};
constexpr OtherFile kOtherFiles[] = {{"hf_quant_config.json", true},      // ModelOpt
                                     {kParamsName, false},                // Mistral
                                     {"quantize_config.json", true},      // GPTQ
                                     {"quant_config.json", true},         // AWQ
                                     {"quantization_config.json", true},  // AutoRound and ExLlama
                                     {"quantization_map.json", true},     // Quanto
                                     {"quanto_qmap.json", true}};

// The keys that name a method in the configs of transformers, ModelOpt and Mistral.
constexpr const char* kMethodKeys[] = {"quant_method", "quant_algo", "qformat_weight"};
constexpr const char* kReadableMethods[] = {
    "compressed-tensors",        "fp8",     "mxfp8", "fbgemm_fp8", "mxfp4", "bitsandbytes", "FP8",
    "FP8_PER_CHANNEL_PER_TOKEN", "fp8_e4m3"};

// Also 128.0.
bool IsSide(const Json& side) {
  constexpr double kLongest = 1 << 30;
  return side.is_number() && side >= 1 && side <= kLongest &&
         std::trunc(side.get<double>()) == side.get<double>();
}

class Tiles {
 public:
  void Add(std::size_t rows, std::size_t columns) { sides_.emplace(rows, columns); }

  void Add(std::string_view key, const Json& sides) {
    if (sides.is_array() && sides.size() == 2 && IsSide(sides[0]) && IsSide(sides[1])) {
      Add(sides[0].get<std::size_t>(), sides[1].get<std::size_t>());
    } else if (!sides.is_null()) {
      bad_key_ = key;
    }
  }

  absl::StatusOr<std::vector<Tile>> Finish(const std::string& path) const {
    if (!bad_key_.empty())
      return BadInput(path, ": ", bad_key_, " does not give a tile in positive whole numbers");
    if (sides_.size() > Declaration::kMaxTiles)
      return BadInput(path, " is over the limit of ", Declaration::kMaxTiles, " different tiles");
    std::vector<Tile> tiles;
    tiles.reserve(sides_.size());
    for (const auto& [rows, columns] : sides_) tiles.push_back({rows, columns});
    return tiles;
  }

 private:
  std::set<std::pair<std::size_t, std::size_t>> sides_;
  std::string bad_key_;
};

void AddWeights(const Json& weights, Tiles& tiles, std::set<std::int64_t>& bits) {
  const Json strategy = weights.value("strategy", Json());
  if (strategy == "tensor") tiles.Add(Tile::kAll, Tile::kAll);
  if (strategy == "channel") tiles.Add(1, Tile::kAll);
  if (strategy != "tensor" && strategy != "channel") {
    // Old configs of compressed-tensors have a text here, and groups of -1 for whole rows.
    const Json block = weights.value("block_structure", Json());
    const Json group = weights.value("group_size", Json());
    if (!block.is_string()) tiles.Add("block_structure", block);
    if (!group.is_null() && group != -1) tiles.Add("group_size", Json::array({1, group}));
  }
  const Json width = weights.value("num_bits", Json());
  if (width.is_number_unsigned()) bits.insert(width.get<std::int64_t>());
}

Found Parse(const std::string& path, const std::string& key, const Json& json) {
  if (json.empty()) return std::nullopt;
  Declaration found;
  found.path = path;
  found.key = key;
  for (const char* method_key : kMethodKeys) {
    const Json method = json.value(method_key, Json());
    if (method.is_string() && (found.method.empty() || found.method == "modelopt"))
      found.method = method.get<std::string>();
  }
  found.is_readable = MatchesAny(kReadableMethods, found.method);
  Tiles tiles;
  ForEachMember(json, [&](std::string_view name, const Json& value) {
    // Rotated or sparse weights need more than their scales.
    if (name == "transform_config" && !value.empty()) found.is_readable = false;
    if (name == "sparsity_config" && value.is_object() &&
        value.value("format", Json("dense")) != "dense") {
      found.is_readable = false;
    }
    if (name == "kv_cache_scheme" && !value.empty()) found.quantizes_cache = true;
    if (name == "weight_block_size") tiles.Add(name, value);
    if (name == "weights" && value.is_object()) AddWeights(value, tiles, found.bits);
  });
  if (!found.is_readable) return found;
  NUMCAST_ASSIGN_OR_RETURN(found.tiles, tiles.Finish(path));
  return found;
}

}  // namespace

bool IsDeclarationKey(std::string_view key) { return key == "quantization_config"; }

Found Declaration::InConfig(const Config& config) {
  std::string key;
  const Json* json = config.quantization(&key);
  return json != nullptr ? Parse(config.path(), key, *json) : std::nullopt;
}

Found Declaration::InHeader(const Metadata& metadata, const std::string& path) {
  for (const auto& [key, text] : metadata) {
    if (!IsDeclarationKey(key) || text.empty() || text == "null") continue;
    NUMCAST_ASSIGN_OR_RETURN(const auto json,
                             ParseJson(Concat(path, ": metadata ", Quote(key)), text));
    return Parse(path, key, *json);
  }
  return std::nullopt;
}

Found Declaration::InOtherFiles(const FileSystem& system, const std::string& folder) {
  for (const OtherFile& other : kOtherFiles) {
    NUMCAST_ASSIGN_OR_RETURN(const std::optional<Config> file,
                             Config::Read(system, folder, other.name));
    if (!file) continue;
    Found found = other.is_whole && file->quantization() == nullptr
                      ? Parse(file->path(), "quantization", file->json())
                      : InConfig(*file);
    if (!found.ok() || found->has_value()) return found;
  }
  return std::nullopt;
}

}  // namespace numcast::checkpoint
