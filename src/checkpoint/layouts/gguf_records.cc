#include "checkpoint/layouts/gguf_records.h"

#include <algorithm>
#include <set>

#include "absl/strings/strip.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/gguf.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

absl::Status Reshape(const GgufKey& key, Tensor& tensor, const std::string& file) {
  const absl::StatusOr<std::size_t> count = ElementCount(PrimitiveType::kF64, key.integers);
  if (key.integers.empty() || !count.ok() || *count != tensor.count) {
    return BadInput(file, ": metadata ", Quote(key.name), " is not a shape of the tensor's ",
                    Counted(tensor.count, "value"));
  }
  tensor.shape = key.integers;
  if (!tensor.storage.coding) return absl::OkStatus();
  Coding coding = *tensor.storage.coding;
  Tile& block = coding.scheme.tile;
  block.crosses_rows = static_cast<std::uint64_t>(tensor.shape.back()) % block.columns != 0;
  if (block.crosses_rows) tensor.storage.coding = std::make_shared<Coding>(coding);
  return absl::OkStatus();
}

// False if the scale is a parameter in its own right, as that of a router's input is.
absl::StatusOr<bool> TakeScale(const Tensor& scale, Tensor& weight, const std::string& file) {
  const bool is_for_each_expert = weight.shape.size() == 3 && scale.shape == Shape{weight.shape[0]};
  const bool fits = scale.count == 1 || is_for_each_expert;
  Storage& storage = weight.storage;
  const bool is_float = !storage.coding && IsFloat(storage.encoding.type);
  if (is_float && (!fits || weight.shape.size() < 2)) return false;
  // The product must be exact in f64.
  const bool has_types = scale.storage.format().name() == "f32" &&
                         (storage.coding || (is_float && BitWidth(storage.encoding.type) <= 32));
  if (!fits || !has_types) {
    return Refusal(file, ": numcast does not know how ", Quote(scale.name), ", of type ",
                   scale.storage.format().name(), " and shape ", scale.shape, ", scales ",
                   Quote(weight.name), "; write a .gguf, which keeps both");
  }
  storage.factors = scale.count == 1 ? Storage::kOneFactor : Storage::kFactorForEachMatrix;
  const Place place = scale.storage.At(kElements);
  storage.Set({kFactors, place.file, place.offset});
  return true;
}

}  // namespace

absl::Status ApplyGgufRecords(const GgufHeader& header, std::deque<Tensor>& tensors,
                              const std::string& file) {
  const NameTable names(tensors);
  for (const GgufKey& key : header.keys) {
    absl::string_view name = key.name;
    if (!absl::ConsumePrefix(&name, "comfy.gguf.orig_shape.")) continue;
    if (const auto found = names.Find({name.data(), name.size()}))
      NUMCAST_RETURN_IF_ERROR(Reshape(key, tensors[*found], file));
  }
  std::set<std::string> spent;
  for (Tensor& weight : tensors) {
    const std::optional<std::string> layer = LayerOf(weight.name);
    const auto scale = layer ? names.Find(*layer + ".scale") : std::nullopt;
    if (!scale) continue;
    NUMCAST_ASSIGN_OR_RETURN(const bool is_taken, TakeScale(tensors[*scale], weight, file));
    // The second is for quantizing the layer's input.
    if (is_taken) spent.insert({*layer + ".scale", *layer + ".input_scale"});
  }
  const auto is_spent = [&](const Tensor& tensor) { return spent.count(tensor.name) != 0; };
  tensors.erase(std::remove_if(tensors.begin(), tensors.end(), is_spent), tensors.end());
  return absl::OkStatus();
}

bool DependsOnGgufRecords(const Tensor& tensor) {
  return tensor.storage.factors != Storage::kNoFactor ||
         (tensor.layout == &GgufLayout() && tensor.storage.coding->scheme.tile.crosses_rows);
}

}  // namespace numcast::checkpoint
