#include "checkpoint/containers/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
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

bool NamesFloat(const Json& value) {
  constexpr const char* kSpellings[] = {"*float*", "fp[0-9]*", "bf16", "*half", "*double"};
  return value.is_string() && MatchesAny(kSpellings, value.get_ref<const std::string&>());
}

// Returns whether anything changed. The parts of a multimodal model have configs of their own.
// Other objects use "dtype" for their own ends, unless it repeats `outer_dtype`, the whole model's.
bool Apply(const Config::Changes& changes, const char* dtype, const Json& outer_dtype,
           bool is_model, Json& object) {
  Json::object_t kept;
  bool has_changed = false;
  for (auto& [key, value] : object.get_ref<Json::object_t&>()) {
    if (changes.drops_quantization && IsQuantizationKey(key) &&
        (value.is_object() || value.is_null())) {
      has_changed = true;
      continue;
    }
    const bool is_of_weights = is_model || key == "torch_dtype" || value == outer_dtype;
    if (dtype != nullptr && IsDtypeKey(key) && is_of_weights && NamesFloat(value) &&
        value != dtype) {
      value = dtype;
      has_changed = true;
    }
    if (value.is_object() && absl::EndsWith(key, "config") && !IsQuantizationKey(key)) {
      has_changed |= Apply(changes, dtype, outer_dtype, value.contains("model_type"), value);
    }
    kept.emplace_back(key, std::move(value));
  }
  object = std::move(kept);
  return has_changed;
}

// A value to a line, as transformers writes it.
void WriteMembers(const Json& json, JsonWriter& writer) {
  for (auto member = json.begin(); member != json.end(); ++member) {
    const std::string key = json.is_object() ? member.key() : "";
    if (!member->is_structured()) {
      writer.Add(key, *member);
      continue;
    }
    member->is_object() ? writer.OpenObject(key) : writer.OpenArray(key);
    WriteMembers(*member, writer);
    writer.Close();
  }
}

}  // namespace

void ForEachMember(const Json& json,
                   const std::function<void(std::string_view, const Json&)>& visit) {
  if (!json.is_object()) return;
  for (const auto& member : json.items()) visit(member.key(), member.value());
  for (const Json& member : json) ForEachMember(member, visit);
}

absl::StatusOr<std::optional<Config>> Config::Read(const FileSystem& system,
                                                   const std::string& folder, const char* name) {
  Config config;
  config.path_ = Join(folder, name);
  const FileStatus status = system.Find(config.path_);
  if (status.kind != FileStatus::kRegular) return std::nullopt;
  if (status.size > JsonLimits::kStretch)
    return BadInput(config.path_, " is over the limit of 20 MB");
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(system, config.path_));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(0, static_cast<std::size_t>(status.size)));
  config.text_ = AsText(bytes);

  const auto read = ParseJson(config.path_, WithMarkedNumbers(config.text_));
  if (!read.ok()) {
    return BadInput(
        read.status().message(), "; it would tell whether the weights are quantized, so mend it,",
        " or name the weights' file and choose its tensors with ", Spell(option::kInclude));
  }
  config.json_ = *read;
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
  const Json outer_dtype = json.value("dtype", json.value("torch_dtype", Json()));
  bool has_changed = Apply(changes, dtype, outer_dtype, true, json);
  if (dtype != nullptr && !json.value("dtype", Json()).is_string() &&
      !json.value("torch_dtype", Json()).is_string()) {
    // Every version of transformers reads this spelling.
    json["torch_dtype"] = dtype;
    if (json.value("dtype", Json()).is_null()) json.erase("dtype");
    has_changed = true;
  }
  if (changes.quantization != nullptr) json["quantization_config"] = *changes.quantization;
  // Python's own reader refuses a byte order mark.
  if (!has_changed && changes.quantization == nullptr && !absl::StartsWith(text_, "\xef"))
    return text_;
  std::string text;
  JsonWriter writer(path_, {JsonLimits::kValues, JsonLimits::kValues}, JsonWriter::kAsciiLines,
                    [&](std::string_view piece) { text += piece; });
  WriteMembers(json, writer);
  writer.Finish().IgnoreError();  // The text is whole, also past the writer's limits.
  for (const char* number : kPythonsNumbers) absl::StrReplaceAll({{Marked(number), number}}, &text);
  return text;
}

}  // namespace numcast::checkpoint
