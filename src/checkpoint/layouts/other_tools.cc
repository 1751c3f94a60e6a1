#include "checkpoint/layouts/other_tools.h"

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "checkpoint/containers/json.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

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
  SeeName(tensor.name);
  if (!CouldBeCodes(tensor)) return;
  const Member member = MemberOf(tensor.name);
  if (member.meaning == kWeight) layers_[member.layer].has_codes = true;
}

void OtherQuantization::SeeName(std::string_view name) {
  const Member member = MemberOf(name);
  if (member.meaning == kCompanion) layers_[member.layer].has_companion = true;
  if (member.meaning == kCertain) layers_[member.layer].is_certain = true;
}

bool OtherQuantization::Claims(std::string_view name) const {
  if (layers_.empty()) return false;
  const auto found = layers_.find(MemberOf(name).layer);
  if (found == layers_.end()) return false;
  const Evidence& evidence = found->second;
  return evidence.is_certain || (evidence.has_codes && evidence.has_companion);
}

absl::StatusOr<std::optional<std::string>> QuantizationInConfig(const FileSystem& system,
                                                                const std::string& folder) {
  const std::string path = Join(folder, "config.json");
  const FileStatus status = system.Find(path);
  if (status.kind != FileStatus::kRegular) return std::nullopt;
  if (status.size > JsonLimits::kStretch) return BadInput(path, " is over the limit of 20 MB");
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(system, path));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(0, static_cast<std::size_t>(status.size)));
  // Python writes these two, though JSON has neither.
  const std::string text =
      absl::StrReplaceAll(std::string(AsText(bytes)), {{"Infinity", "1"}, {"NaN", "0"}});

  std::string field, method;
  std::size_t depth = 0;  // Of the members of the object that we are in, if that is the one.
  bool has_members = false;
  const auto visit = [&](const JsonValue& value) {
    if (value.depth < depth) depth = 0;
    if (depth != 0) {
      has_members = true;
      if (value.depth == depth && value.key == "quant_method") method = Quote(value.text);
    } else if (value.kind == JsonValue::kObject &&
               (value.key == "quantization_config" || value.key == "compression_config" ||
                value.key == "quantization")) {
      field = value.key;
      depth = value.depth + 1;
    }
    return absl::OkStatus();
  };
  const absl::Status read =
      ReadJson(SourceOf(path, text), {JsonLimits::kValues, JsonLimits::kValues}, visit);
  if (!read.ok()) {
    return BadInput(read.message(), "; it would tell whether the weights are quantized, so mend it",
                    " or choose the tensors with --include");
  }
  if (!has_members) return std::nullopt;
  return Concat(path, " has a ", field, method.empty() ? "" : " with the method ", method);
}

}  // namespace numcast::checkpoint
