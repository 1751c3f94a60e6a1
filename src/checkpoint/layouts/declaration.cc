#include "checkpoint/layouts/declaration.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

using Found = absl::StatusOr<std::optional<Declaration>>;

// Also 128.0.
bool IsSide(const Json& side) {
  constexpr double kLongest = 1 << 30;
  return side.is_number() && side >= 1 && side <= kLongest &&
         std::trunc(side.get<double>()) == side.get<double>();
}

Found Parse(const std::string& path, const std::string& key, const Json& json,
            const char* usual_method = "") {
  if (json.empty()) return std::nullopt;
  Declaration found;
  found.path = path;
  found.key = key;
  const auto see_method = [&](const char* method_key) {
    const Json method = json.value(method_key, Json());
    // ModelOpt gives its own name here, and the method under its own key.
    if (method.is_string() && (found.method.empty() || found.method == "modelopt"))
      found.method = method.get<std::string>();
  };
  see_method("quant_method");
  for (const Tool& tool : Tools()) {
    if (tool.method_key != nullptr) see_method(tool.method_key);
  }
  if (found.method.empty()) found.method = usual_method;
  found.is_readable =
      AnyOfTools(&Tool::methods, [&](const char* method) { return found.method == method; });
  for (const Tool& tool : Tools()) {
    if (tool.see_config != nullptr) tool.see_config(json, found);
  }
  if (!found.is_readable) return found;
  if (!found.bad_tile.empty())
    return BadInput(path, ": ", found.bad_tile, " does not give a tile in positive whole numbers");
  if (found.tiles.size() > Declaration::kMaxTiles)
    return BadInput(path, " is over the limit of ", Declaration::kMaxTiles, " different tiles");
  return found;
}

}  // namespace

void Declaration::AddTile(const Tile& tile) {
  const auto is_before = [](const Tile& a, const Tile& b) {
    return std::pair(a.rows, a.columns) < std::pair(b.rows, b.columns);
  };
  const auto next = std::lower_bound(tiles.begin(), tiles.end(), tile, is_before);
  if (tiles.size() <= kMaxTiles && (next == tiles.end() || is_before(tile, *next)))
    tiles.insert(next, tile);
}

void Declaration::AddTile(std::string_view setting, const Json& sides) {
  if (sides.is_array() && sides.size() == 2 && IsSide(sides[0]) && IsSide(sides[1])) {
    AddTile({sides[0].get<std::size_t>(), sides[1].get<std::size_t>()});
  } else if (!sides.is_null()) {
    bad_tile = setting;
  }
}

void Declaration::AddGroup(std::string_view setting, const Json& size) {
  if (size == -1) return AddTile({1, Tile::kAll});
  AddTile(setting, Json::array({1, size}));
}

void Declaration::Reject(std::string_view setting, const Json& value) {
  is_readable = false;
  if (!obstacle.empty()) return;
  obstacle =
      Concat(" with ", setting, ' ',
             value.is_string() ? Quote(value.get<std::string>()) : Printable(value.dump(), 40));
}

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
  for (const Tool& tool : Tools()) {
    for (const DeclarationFile& other : tool.files) {
      NUMCAST_ASSIGN_OR_RETURN(const std::optional<Config> file,
                               Config::Read(system, folder, other.name));
      if (!file) continue;
      Found found = other.is_whole && file->quantization() == nullptr
                        ? Parse(file->path(), "quantization", file->json(), other.method)
                        : InConfig(*file);
      if (!found.ok() || found->has_value()) return found;
    }
  }
  return std::nullopt;
}

}  // namespace numcast::checkpoint
