// A model's config.json.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_CONFIG_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_CONFIG_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/containers/json.h"
#include "numcast/primitive_type.h"

namespace numcast::checkpoint {

inline constexpr const char* kConfigName = "config.json";

class Config {
 public:
  // Nothing if the folder has none. Other files of settings are read in the same way.
  static absl::StatusOr<std::optional<Config>> Read(const FileSystem& system,
                                                    const std::string& folder,
                                                    const char* name = kConfigName);

  const std::string& path() const { return path_; }
  const Json& json() const { return *json_; }

  // The float type that it names for the weights.
  std::optional<PrimitiveType> dtype() const;
  // The object, at any depth, that says how they are quantized, and its key. Null if there is none.
  const Json* quantization(std::string* key = nullptr) const;

  struct Changes {
    std::optional<PrimitiveType> dtype;
    bool drops_quantization = false;
    const Json* quantization = nullptr;
  };
  // The text with these changes. Without any that matter, it is the file's own.
  std::string Rewritten(const Changes& changes) const;

 private:
  std::string path_, text_;
  std::shared_ptr<const Json> json_;
};

// Calls visit(key, value) for each member of each object in a document, outer ones first.
void ForEachMember(const Json& json,
                   const std::function<void(std::string_view, const Json&)>& visit);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_CONFIG_H_
