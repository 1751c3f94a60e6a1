// ComfyUI's account of each quantized layer, which is JSON in the header or in a tensor.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_COMFY_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_COMFY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/containers/header.h"
#include "checkpoint/containers/json.h"

namespace numcast::checkpoint {

struct ComfyLayer {
  enum Kind : std::uint8_t {
    kUnknown,
    kFp8,
    kMxfp8,  // Its scales are in the 128 x 4 order.
  };

  static ComfyLayer Parse(const Json& json);

  Kind kind = kUnknown;
  std::optional<Shape> shape;  // Before it was padded.
};

// The layers that the headers list.
class ComfyLayers {
 public:
  absl::Status See(const Metadata& metadata, const std::string& path);

  // Whether a header has the list. It may call the layers by other names than their tensors have.
  bool exists() const { return exists_; }
  // Null if that weight's layer is not listed.
  const ComfyLayer* Find(const std::string& weight) const;

 private:
  bool exists_ = false;
  std::map<std::string, ComfyLayer> layers_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_COMFY_H_
