#include "checkpoint/selection.h"
#include "checkpoint/glob.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "checkpoint/layer_names.h"
#include "checkpoint/layouts/gguf_layout.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kOptions[] = {"--include ", "--exclude ", "--for "};

std::uint64_t RowLength(const Tensor& tensor) {
  return static_cast<std::uint64_t>(tensor.shape.back());
}

}  // namespace

std::string_view Name(Reason reason) {
  switch (reason) {
    case Reason::kNotChosen:
      return "left out by a pattern";
    case Reason::kNotFloat:
      return "not of a float type";
    case Reason::kAlreadyInFormat:
      return "already in that format";
    case Reason::kLowRank:
      return "of rank below 2";
    case Reason::kEmpty:
      return "without values";
    case Reason::kShortRows:
      return "with rows shorter than a block";
    case Reason::kEmbeddingHeadOrRouter:
      return "of an embedding, head or router";
    case Reason::kKeptWide:
      return "kept wide in a narrow model";
    case Reason::kOtherQuantization:
      return "quantized by another tool";
    case Reason::kNotLinear:
      return "not known as a Linear layer's weight";
    case Reason::kConv1D:
      return "of a Conv1D layer";
    case Reason::kUndivided:
      return "of a size that the blocks do not divide";
    case Reason::kKeptByGgml:
      return "that llama.cpp needs as they are";
  }
  return "invalid";
}

Selection::Selection(const ConvertOptions& options, const Targets& targets, const Survey& survey)
    : targets_(targets), survey_(survey), has_includes_(!options.include.empty()) {
  for (const auto& [text, format] : options.overrides) patterns_.push_back({text, kOverride});
  for (const std::string& text : options.include) patterns_.push_back({text, kInclude});
  for (const std::string& text : options.exclude) patterns_.push_back({text, kExclude});
  if (!survey.foreign.ok()) return;
  for (const auto& [stored, tensor] : survey.foreign->tensors()) {
    undoes_quantization_ = undoes_quantization_ || Match(tensor.name) || Match(stored);
  }
}

std::optional<std::size_t> Selection::Match(const std::string& name) {
  std::size_t target = targets_.formats.size() - 1;
  if (patterns_.empty()) return target;
  const std::string shown = Printable(name);
  bool included = !has_includes_, excluded = false;
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    Pattern& pattern = patterns_[i];
    const bool is_exact = pattern.text == name || pattern.text == shown;
    if (!is_exact && !Matches(pattern.text, shown)) continue;
    pattern.matched = true;
    target = std::min(target, i);
    included |= pattern.use == kInclude;
    excluded |= pattern.use == kExclude;
  }
  return included && !excluded ? std::optional(target) : std::nullopt;
}

absl::StatusOr<Decision> Selection::Judge(const Tensor& tensor, bool is_apart) {
  const std::optional<std::size_t> target = Match(tensor.name);
  Decision decision = {targets_.formats[target.value_or(0)], Reason::kNotChosen};
  const bool is_claimed = !tensor.storage.coding && survey_.other_tools.Claims(tensor.name);
  if (is_claimed && (target || !has_includes_)) NUMCAST_RETURN_IF_ERROR(survey_.foreign.status());
  if (is_claimed && (undoes_quantization_ || (target && !has_includes_))) {
    decision.left_alone = Reason::kOtherQuantization;
  } else if (target) {
    const Format wanted = decision.to;
    if (targets_.container == Container::kGguf && !tensor.shape.empty())
      decision.to = FallBack(wanted, RowLength(tensor));
    decision.left_alone = FindReason(tensor, decision.to, is_apart);
    if (is_claimed && !decision.left_alone) taken_for_plain_.Add(tensor.name);
    if (decision.to.scheme != wanted.scheme &&
        decision.left_alone.value_or(Reason::kAlreadyInFormat) == Reason::kAlreadyInFormat) {
      fallbacks_[Concat(decision.to.name(), ", since ", wanted.name())].Add(tensor.name);
    }
  }
  if (IsOpaque(tensor) && (!decision.left_alone || targets_.container != Container::kGguf)) {
    return Refusal("tensor ", Quote(tensor.name), " has ggml's type ",
                   tensor.storage.format().name(),
                   ", which numcast can only copy to another GGUF; leave it out with --exclude, or "
                   "start from the 16-bit file");
  }
  if (decision.left_alone) {
    left_alone_[*decision.left_alone].Add(tensor.name);
    // The output has no place for it as it is.
    const bool must_change = IsForeign(tensor) || (survey_.is_model && tensor.storage.coding);
    return must_change ? Decision{survey_.dense} : decision;
  }
  ++converted_;
  if (decision.to.scheme) ++quantized_;
  return decision;
}

std::optional<Reason> Selection::FindReason(const Tensor& tensor, const Format& to, bool is_apart) {
  if (!tensor.storage.coding && !IsFloat(tensor.storage.encoding.type)) return Reason::kNotFloat;
  const bool is_gguf = targets_.container == Container::kGguf;
  if (is_gguf && !has_includes_) {
    // ggml does not count slow dimensions of size 1.
    if (tensor.shape.empty() || tensor.count == RowLength(tensor)) return Reason::kLowRank;
    if (IsKeptByGgml(tensor.name)) return Reason::kKeptByGgml;
  }
  const bool keeps_layout = is_gguf || (to.scheme && tensor.layout == targets_.layout);
  if (keeps_layout && tensor.storage.format().name() == to.name()) return Reason::kAlreadyInFormat;
  if (to.scheme) {
    if (tensor.shape.empty()) return Reason::kLowRank;
    if (tensor.count == 0) return Reason::kEmpty;
  }
  if (!has_includes_ && !is_gguf && !survey_.is_array) {
    if (const auto reason = ApplyDefaults(tensor, to)) return reason;
  }
  if (!to.scheme) return std::nullopt;
  if (targets_.loader != nullptr)
    return is_apart ? Reason::kNotLinear : ApplyLoader(tensor, *to.scheme);
  if (to.scheme->ggml_type != 0 && RowLength(tensor) % to.scheme->tile.columns != 0)
    return Reason::kUndivided;
  return std::nullopt;
}

std::optional<Reason> Selection::ApplyDefaults(const Tensor& tensor, const Format& to) const {
  const int from_bits = BitWidth(tensor.storage.encoding.type), to_bits = BitWidth(to.type);
  if ((to.scheme || to_bits <= 8) && tensor.shape.size() < 2) return Reason::kLowRank;
  if (to.scheme) {
    if (IsEmbeddingHeadOrRouter(tensor.name)) return Reason::kEmbeddingHeadOrRouter;
    const Tile& tile = to.scheme->tile;
    const bool has_groups = tile.rows == 1 && tile.columns != Tile::kAll;
    if (targets_.loader == nullptr && has_groups && RowLength(tensor) < tile.columns)
      return Reason::kShortRows;
  }
  if (survey_.is_mostly_narrow && from_bits > 16 && to_bits < from_bits) return Reason::kKeptWide;
  return std::nullopt;
}

// A loader makes up the weights of any other layer, so patterns cannot override these rules.
std::optional<Reason> Selection::ApplyLoader(const Tensor& tensor, const Scheme& scheme) const {
  if (tensor.shape.size() < 2) return Reason::kLowRank;
  if (IsEmbeddingHeadOrRouter(tensor.name)) return Reason::kEmbeddingHeadOrRouter;
  const std::optional<std::string> layer = LayerOf(tensor.name);
  if (!layer || tensor.shape.size() != 2) return Reason::kNotLinear;
  if (IsConv1D(*layer, survey_.model_type)) return Reason::kConv1D;
  // To spell out a layer's own name is to vouch for it.
  const std::string ending = tensor.name.substr(layer->rfind('.') + 1);
  const auto vouches = [&](const Pattern& pattern) {
    return pattern.use != kExclude && absl::EndsWith(pattern.text, ending);
  };
  if (!IsKnownLinear(*layer) && std::none_of(patterns_.begin(), patterns_.end(), vouches))
    return Reason::kNotLinear;
  if (!targets_.loader->Divides(scheme, tensor.count / RowLength(tensor), RowLength(tensor)))
    return Reason::kUndivided;
  return std::nullopt;
}

absl::Status Selection::CheckPatterns(bool replaces_input, std::vector<std::string>& notes) const {
  const bool includes_any = std::any_of(patterns_.begin(), patterns_.end(), [](const Pattern& p) {
    return p.use == kInclude && p.matched;
  });
  for (const Pattern& pattern : patterns_) {
    if (pattern.matched) continue;
    const std::string message =
        Concat(kOptions[pattern.use], Quote(pattern.text),
               " matches no tensor; a pattern must match a whole name, as in '*.bias'");
    if (replaces_input || (pattern.use == kInclude && !includes_any)) return BadRequest(message);
    notes.push_back(message);
  }
  if (taken_for_plain_.size() != 0) {
    notes.push_back(Concat("--include takes ", taken_for_plain_.ToString(),
                           " for plain floats, though another tool quantized them"));
  }
  return absl::OkStatus();
}

void Selection::NoteExceptions(std::vector<std::string>& notes) const {
  for (const auto& [reason, names] : left_alone_) {
    if (reason != Reason::kNotLinear && reason != Reason::kConv1D && reason != Reason::kUndivided)
      continue;
    notes.push_back(Concat("left dense: ", Counted(names.size(), "tensor"), " ", reason, ": ",
                           names.ToString(),
                           reason == Reason::kUndivided ? "; smaller blocks may fit them" : ""));
  }
  for (const auto& [why, names] : fallbacks_) {
    notes.push_back(Concat(Counted(names.size(), "tensor"), " got ", why,
                           " does not divide their rows: ", names.ToString()));
  }
}

absl::Status Selection::CheckOtherTools(const std::string& path) const {
  std::vector<std::string> signs;
  std::string key;
  const Json* config = survey_.config ? survey_.config->quantization(&key) : nullptr;
  const auto others = left_alone_.find(Reason::kOtherQuantization);
  const bool is_known = survey_.foreign.ok() && !survey_.foreign->tensors().empty();
  const bool keeps_it = (has_includes_ || is_known) && targets_.loader == nullptr;
  if (config != nullptr && (others != left_alone_.end() || (!undoes_quantization_ && !keeps_it))) {
    const Json method = config->value("quant_method", Json());
    signs.push_back(
        Concat(survey_.config->path(), " has a ", key,
               method.is_string() ? Concat(" of ", Quote(method.get<std::string>())) : ""));
  }
  if (others != left_alone_.end())
    signs.push_back(Concat("its weights and scales include ", others->second.ToString()));
  if (signs.empty()) return absl::OkStatus();
  return Refusal(path, " was quantized by another tool, in a way that numcast does not know: ",
                 Listed(signs, "and"),
                 "; as plain floats they would be wrong. If it is one shard, name its folder. Else "
                 "dequantize it with that tool first, or ",
                 "name the tensors that are plain with --include");
}

absl::Status Selection::CheckResult(const std::string& path) const {
  NUMCAST_RETURN_IF_ERROR(CheckOtherTools(path));
  const std::uint64_t done = targets_.loader != nullptr ? quantized_ : converted_;
  if (done != 0 || left_alone_.count(Reason::kAlreadyInFormat) != 0) return absl::OkStatus();
  std::vector<std::string> reasons;
  bool has_default = false;
  for (const auto& [reason, names] : left_alone_) {
    reasons.push_back(
        Concat(Counted(names.size(), "tensor"), " ", reason, " (", names.ToString(1), ")"));
    has_default |=
        reason != Reason::kNotChosen && reason != Reason::kNotFloat && reason != Reason::kUndivided;
  }
  const char* way_out = has_default && !has_includes_ ? "; --include overrides the defaults" : "";
  if (targets_.loader != nullptr) {
    way_out =
        "; loaders quantize only Linear layers, in whole blocks. Use smaller blocks, a float type "
        "such as bf16, or --layout numcast";
  }
  return Refusal("nothing is left to convert to ", targets_.formats.back().name(), ": ", path,
                 " has ", reasons.empty() ? "no tensors" : Listed(reasons, "and"), way_out);
}

}  // namespace numcast::checkpoint
