#include "checkpoint/layouts/other_tools.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/patterns.h"

namespace numcast::checkpoint {
namespace {

enum Meaning {
  kWeight,
  kCompanion,  // Plain models use such names too, so it counts only beside narrow codes.
  kCertain,    // Only a quantized layer has it.
};

struct Ending {
  const char* text;
  Meaning meaning;
};

// The first that fits a name counts.
constexpr Ending kEndings[] = {
    // compressed-tensors, ModelOpt, DeepSeek and Qwen
    {".weight_scale", kCertain},
    {".weight_scale_inv", kCertain},
    {".weight_scale_2", kCertain},
    {".weight_global_scale", kCertain},
    {".weight_zero_point", kCertain},
    {".weight_packed", kCertain},
    {".weight_shape", kCompanion},
    {".weight_g_idx", kCertain},
    {".pre_quant_scale", kCertain},
    {".input_zero_point", kCompanion},
    {".activation_scale", kCompanion},
    {".input_scale", kCompanion},
    {".input_global_scale", kCompanion},
    // ComfyUI
    {".scale_weight", kCertain},
    {".comfy_quant", kCertain},
    {".scale_input", kCompanion},
    // bitsandbytes
    {".quant_state.bitsandbytes__nf4", kCertain},
    {".quant_state.bitsandbytes__fp4", kCertain},
    {".quant_state", kCertain},
    {".quant_map", kCertain},
    {".nested_quant_map", kCertain},
    {".nested_absmax", kCertain},
    {".SCB", kCertain},
    {".absmax", kCompanion},
    // GPTQ, AWQ, HQQ and Quanto
    {".qweight", kCertain},
    {".qzeros", kCertain},
    {".W_q", kCertain},
    {"._data", kWeight},
    {"._scale", kCompanion},
    {"._shift", kCompanion},
    {".zero", kCompanion},
    // gpt-oss, and our own parts if their metadata is lost
    {"_blocks", kWeight},
    {".blocks", kWeight},
    {".elements", kWeight},
    {"_scales", kCompanion},
    {".scales", kCompanion},
    {".tensor_scale", kCompanion},
    // MLX, and fused experts
    {".biases", kCompanion},
    {".scale", kCompanion},
    {"_scale", kCompanion},
    {"_scale_inv", kCompanion},
};

struct Member {
  std::uint64_t layer;
  Meaning meaning;
};

Member MemberOf(std::string_view name) {
  const std::string dotted = Concat('.', name);  // So that "weight" ends as "a.weight" does.
  absl::string_view layer = dotted;
  Meaning meaning = kWeight;
  for (const Ending& ending : kEndings) {
    if (!absl::ConsumeSuffix(&layer, ending.text)) continue;
    meaning = ending.meaning;
    break;
  }
  absl::ConsumeSuffix(&layer, ".weight");
  return {HashOf({layer.data(), layer.size()}), meaning};
}

bool CouldBeCodes(const Tensor& tensor) {
  const PrimitiveType type = tensor.storage.encoding.type;
  if (type == PrimitiveType::kPred) return false;
  return BitWidth(type) <= 8 || (IsInteger(type) && tensor.shape.size() >= 2);
}

}  // namespace

void OtherQuantization::See(const Tensor& tensor) {
  if (MatchesName(unscaled_, tensor.name)) return;
  SeeEnding(tensor.name);
  strays_.SeeWeight(tensor);
  if (!CouldBeCodes(tensor)) return;
  const Member member = MemberOf(tensor.name);
  if (member.meaning == kWeight) layers_[member.layer].has_codes = true;
}

absl::Status OtherQuantization::SeeHeader(const Metadata& metadata, const std::string& path) {
  return comfy_.See(metadata, path);
}

void OtherQuantization::SeeAgain(const Tensor& tensor) {
  strays_.SeeNeighbour(tensor.name, tensor.storage.encoding.type);
  if (CouldBeCodes(tensor) && comfy_.Find(tensor.name) != nullptr)
    layers_[MemberOf(tensor.name).layer].is_certain = true;
}

void OtherQuantization::SeeName(const std::string& name) {
  SeeEnding(name);
  if (strays_.has_weights()) strays_.SeeNeighbour(name, std::nullopt);
}

void OtherQuantization::SeeEnding(const std::string& name) {
  const Member member = MemberOf(name);
  if (member.meaning == kCompanion) layers_[member.layer].has_companion = true;
  if (member.meaning == kCertain) layers_[member.layer].is_certain = true;
}

bool OtherQuantization::Claims(const std::string& name) const {
  if (layers_.empty() && !strays_.ClaimsAny()) return false;
  const auto found = layers_.find(MemberOf(name).layer);
  return ((found != layers_.end() && found->second.suffices()) || strays_.Claims(name)) &&
         !MatchesName(unscaled_, name);
}

bool OtherQuantization::NeedsScale(const Tensor& tensor) const {
  return IsFp8(tensor.storage.encoding.type) && tensor.shape.size() >= 2 &&
         !MatchesName(unscaled_, tensor.name);
}

bool OtherQuantization::ClaimsAny() const {
  return strays_.ClaimsAny() || std::any_of(layers_.begin(), layers_.end(), [](const auto& layer) {
           return layer.second.suffices();
         });
}

}  // namespace numcast::checkpoint
