// What a model says of its own quantization: in config.json, in a header, or in a file beside it.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_DECLARATION_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_DECLARATION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/containers/config.h"
#include "checkpoint/containers/header.h"
#include "numcast/scheme.h"

namespace numcast::checkpoint {

// Mistral's config, which is about its consolidated.safetensors.
inline constexpr const char* kParamsName = "params.json";

struct Declaration {
  static constexpr std::size_t kMaxTiles = 256;

  // Each gives nothing if no quantization is declared there.
  static absl::StatusOr<std::optional<Declaration>> InConfig(const Config& config);
  static absl::StatusOr<std::optional<Declaration>> InHeader(const Metadata& metadata,
                                                             const std::string& path);
  static absl::StatusOr<std::optional<Declaration>> InOtherFiles(const FileSystem& system,
                                                                 const std::string& folder);

  // For Tool::see_config. `sides` are two sizes or null, and `setting` is their key.
  void AddTile(const Tile& tile);
  void AddTile(std::string_view setting, const Json& sides);
  // The same for a group of columns, where -1 stands for a whole row.
  void AddGroup(std::string_view setting, const Json& size);
  // Makes it unreadable, because of that setting.
  void Reject(std::string_view setting, const Json& value);

  std::string path, key;  // Where it stands.
  std::string method;     // Empty if it names none.
  bool is_readable = false;
  std::string obstacle;  // A setting that makes it unreadable, as words that can follow the method.
  bool quantizes_cache = false;
  bool quantizes_only_cache = false;
  // Whether weights have these. Each set has what any group of the config says.
  std::set<bool> zero_points, group_indices;
  bool zero_points_lack_one = false;
  // A tensor whose name ends so belongs to the quantization, and must be a part of a weight.
  std::string_view own_ending;
  std::vector<Tile> tiles;      // Empty if any will do.
  std::set<std::int64_t> bits;  // The same.
  std::string bad_tile;         // A setting that should give a tile, and does not.
};

// Whether InHeader looks at this key.
bool IsDeclarationKey(std::string_view key);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_DECLARATION_H_
