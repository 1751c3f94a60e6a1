#include "checkpoint/containers/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

struct Dtype {
  const char* name;
  PrimitiveType type;
};
constexpr Dtype kDtypes[] = {{"bfloat16", PrimitiveType::kBF16},
                             {"float16", PrimitiveType::kF16},
                             {"float32", PrimitiveType::kF32},
                             {"float64", PrimitiveType::kF64}};

bool IsDtypeKey(std::string_view key) { return key == "dtype" || key == "torch_dtype"; }

bool IsQuantizationKey(std::string_view key) {
  return key == "quantization_config" || key == "compression_config" || key == "quantization";
}

// Python writes these, though JSON has none of them. In the document each is a marked string.
constexpr const char* kPythonsNumbers[] = {"-Infinity", "Infinity", "NaN"};
std::string Marked(const char* number) { return Concat(R"("\u0000\u0001)", number, '"'); }

std::string WithMarkedNumbers(const std::string& text) {
  std::string marked;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size();) {
    const auto is_here = [&](const char* number) {
      return absl::StartsWith({text.data() + i, text.size() - i}, number);
    };
    const auto* number =
        std::find_if(std::begin(kPythonsNumbers), std::end(kPythonsNumbers), is_here);
    if (!in_string && number != std::end(kPythonsNumbers)) {
      marked += Marked(*number);
      i += std::string_view(*number).size();
      continue;
    }
    if (text[i] == '"') in_string = !in_string;
    const std::size_t size = in_string && text[i] == '\\' ? 2 : 1;
    marked.append(text, i, size);
    i += size;
  }
  return marked;
}

// Returns whether anything changed. The parts of a multimodal model have configs of their own.
bool Apply(const Config::Changes& changes, const char* dtype, Json& object) {
  Json::object_t kept;
  bool has_changed = false;
  for (auto& [key, value] : object.get_ref<Json::object_t&>()) {
    if (changes.drops_quantization && IsQuantizationKey(key) &&
        (value.is_object() || value.is_null())) {
      has_changed = true;
      continue;
    }
    if (dtype != nullptr && IsDtypeKey(key) && value.is_string() && value != dtype) {
      value = dtype;
      has_changed = true;
    }
    if (value.is_object() && absl::EndsWith(key, "config") && !IsQuantizationKey(key)) {
      has_changed |= Apply(changes, dtype, value);
    }
    kept.emplace_back(key, std::move(value));
  }
  object = std::move(kept);
  return has_changed;
}

}  // namespace

void ForEachMember(const Json& json,
                   const std::function<void(std::string_view, const Json&)>& visit) {
  if (!json.is_object()) return;
  for (const auto& member : json.items()) visit(member.key(), member.value());
  for (const Json& member : json) ForEachMember(member, visit);
}

absl::StatusOr<std::optional<Config>> Config::Read(const FileSystem& system,
                                                   const std::string& folder) {
  Config config;
  config.path_ = Join(folder, kConfigName);
  const FileStatus status = system.Find(config.path_);
  if (status.kind != FileStatus::kRegular) return std::nullopt;
  if (status.size > JsonLimits::kStretch)
    return BadInput(config.path_, " is over the limit of 20 MB");
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(system, config.path_));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(0, static_cast<std::size_t>(status.size)));
  config.text_ = AsText(bytes);

  JsonBuilder builder;
  const auto add = [&](const JsonValue& value) {
    if (builder.Add(value)) return absl::OkStatus();
    return BadInput(config.path_, " is over the limit of ", JsonBuilder::kMostValues,
                    " JSON values");
  };
  const std::string marked = WithMarkedNumbers(config.text_);
  const absl::Status read =
      ReadJson(SourceOf(config.path_, marked), {JsonLimits::kValues, JsonLimits::kValues}, add);
  if (!read.ok()) {
    return BadInput(read.message(),
                    "; it would tell whether the weights are quantized, so mend it,",
                    " or name the weights' file and choose its tensors with --include");
  }
  config.json_ = builder.document();
  return config;
}

std::optional<PrimitiveType> Config::dtype() const {
  std::optional<PrimitiveType> found;
  ForEachMember(*json_, [&](std::string_view key, const Json& value) {
    for (const Dtype& dtype : kDtypes) {
      if (!found && IsDtypeKey(key) && value == dtype.name) found = dtype.type;
    }
  });
  return found;
}

const Json* Config::quantization(std::string* key_found) const {
  const Json* found = nullptr;
  ForEachMember(*json_, [&](std::string_view key, const Json& value) {
    if (found != nullptr || !IsQuantizationKey(key) || !value.is_object() || value.empty()) return;
    found = &value;
    if (key_found != nullptr) *key_found = key;
  });
  return found;
}

std::string Config::Rewritten(const Changes& changes) const {
  const char* dtype = nullptr;
  for (const Dtype& known : kDtypes) {
    if (known.type == changes.dtype) dtype = known.name;
  }
  Json json = *json_;
  bool has_changed = Apply(changes, dtype, json);
  if (dtype != nullptr && !json.value("dtype", Json()).is_string() &&
      !json.value("torch_dtype", Json()).is_string()) {
    // Every version of transformers reads this spelling.
    json["torch_dtype"] = dtype;
    json.erase("dtype");
    has_changed = true;
  }
  if (changes.quantization != nullptr) json["quantization_config"] = *changes.quantization;
  // Python's own reader refuses a byte order mark.
  if (!has_changed && changes.quantization == nullptr && !absl::StartsWith(text_, "\xef"))
    return text_;
  std::string text = json.dump(2, ' ', /*ensure_ascii=*/true) + "\n";
  for (const char* number : kPythonsNumbers) absl::StrReplaceAll({{Marked(number), number}}, &text);
  return text;
}

}  // namespace numcast::checkpoint
