#include "checkpoint/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "checkpoint/folder.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// A name's last two words, without ".weight", are the layer's own name and its parent's.
enum Place { kOwnName, kOwnOrParent, kWholeName };

struct Word {
  const char* pattern;
  Place place;
};

// Models lose the most, for the bytes saved, when these are quantized.
constexpr Word kEmbeddingsHeadsAndRouters[] = {
    {"*embed*", kOwnOrParent},
    {"*embd*", kOwnName},
    {"emb", kOwnName},
    {"*_emb", kOwnName},
    {"wte", kOwnName},
    {"wpe", kOwnName},
    {"shared", kOwnName},
    {"relative_attention_bias", kOwnName},
    {"cls_token", kOwnName},

    {"*lm_head*", kOwnOrParent},
    {"head", kOwnOrParent},
    {"classifier", kOwnOrParent},
    {"predictions", kOwnOrParent},
    {"score", kOwnName},
    {"qa_outputs", kOwnName},
    {"output_layer", kOwnName},
    {"output_projection", kOwnName},
    {"output", kWholeName},
    {"fc", kWholeName},
    {"proj_out", kWholeName},

    {"*router*", kOwnOrParent},
    {"gate", kOwnOrParent},
    {"*_expert_gate", kOwnName},
    {"ffn_gate_inp", kOwnName},
};

bool Matches(const char* pattern, const std::string& text) {
  return fnmatch(pattern, text.c_str(), 0) == 0;
}

bool IsEmbeddingHeadOrRouter(const std::string& name) {
  std::vector<std::string> words = absl::StrSplit(absl::AsciiStrToLower(name), '.');
  if (words.size() > 1 && words.back() == "weight") words.pop_back();
  const auto fits = [&](const Word& word) {
    if (word.place == kWholeName && words.size() > 1) return false;
    return Matches(word.pattern, words.back()) || (word.place == kOwnOrParent && words.size() > 1 &&
                                                   Matches(word.pattern, words[words.size() - 2]));
  };
  return std::any_of(std::begin(kEmbeddingsHeadsAndRouters), std::end(kEmbeddingsHeadsAndRouters),
                     fits);
}

bool HoldsFloats(const Tensor& tensor) {
  return tensor.storage.blocks || IsFloat(tensor.storage.encoding.type);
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
  }
  return "invalid";
}

Selection::Selection(const ConvertOptions& options)
    : to_(options.to), has_includes_(!options.include.empty()) {
  for (const std::string& text : options.include) patterns_.push_back({text, true});
  for (const std::string& text : options.exclude) patterns_.push_back({text, false});
}

absl::Status Selection::Survey(const FileSystem& system, const Checkpoint& checkpoint) {
  double narrow = 0, wide = 0;
  for (std::size_t i = 0; i < checkpoint.files().size(); ++i) {
    NUMCAST_ASSIGN_OR_RETURN(const Contents contents, checkpoint.ReadWholeFile(i));
    for (const Tensor& tensor : contents.tensors) {
      // Our own blocks do not tell how wide the model was. What we left beside them does.
      if (tensor.storage.blocks) continue;
      other_tools_.See(tensor);
      if (!HoldsFloats(tensor)) continue;
      (BitWidth(tensor.storage.encoding.type) <= 16 ? narrow : wide) +=
          static_cast<double>(tensor.count);
    }
  }
  is_mostly_narrow_ = narrow > wide;
  if (checkpoint.path() == "-") return absl::OkStatus();

  const std::string folder = FolderOf(checkpoint.path());
  if (!checkpoint.index()) {
    // The file may be one shard, with scales in another.
    ListWeights(system, folder, "", [&](const std::string&, const Index& index) {
      if (index.FindShard(NameOf(checkpoint.path())) == nullptr) return;
      for (const auto& tensor : index.tensors) other_tools_.SeeName(tensor.first);
    });
  }
  if (has_includes_) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(config_says_, QuantizationInConfig(system, folder));
  return absl::OkStatus();
}

bool Selection::IsChosen(const std::string& name) {
  if (patterns_.empty()) return true;
  const std::string shown = Printable(name);
  bool included = !has_includes_, excluded = false;
  for (Pattern& pattern : patterns_) {
    const bool is_exact = pattern.text == name || pattern.text == shown;
    if (!is_exact && !Matches(pattern.text.c_str(), shown)) continue;
    pattern.matched = true;
    (pattern.includes ? included : excluded) = true;
  }
  return included && !excluded;
}

std::optional<Reason> Selection::Judge(const Tensor& tensor) {
  const std::optional<Reason> reason = FindReason(tensor);
  if (reason) left_alone_[*reason].Add(tensor.name);
  if (!reason) ++converted_;
  return reason;
}

std::optional<Reason> Selection::FindReason(const Tensor& tensor) {
  if (!IsChosen(tensor.name)) return Reason::kNotChosen;
  const bool is_claimed = !tensor.storage.blocks && other_tools_.Claims(tensor.name);
  if (is_claimed && !has_includes_) return Reason::kOtherQuantization;
  if (!HoldsFloats(tensor)) return Reason::kNotFloat;
  if (is_claimed) taken_for_plain_.Add(tensor.name);
  if (to_.blocks) {
    if (tensor.storage.blocks == to_.blocks) return Reason::kAlreadyInFormat;
    if (tensor.shape.empty()) return Reason::kLowRank;
    if (tensor.count == 0) return Reason::kEmpty;
  }
  return has_includes_ ? std::nullopt : ApplyDefaults(tensor);
}

std::optional<Reason> Selection::ApplyDefaults(const Tensor& tensor) const {
  const int from_bits = BitWidth(tensor.storage.encoding.type), to_bits = BitWidth(to_.type);
  if (to_bits <= 8 && tensor.shape.size() < 2) return Reason::kLowRank;
  if (to_.blocks) {
    if (IsEmbeddingHeadOrRouter(tensor.name)) return Reason::kEmbeddingHeadOrRouter;
    if (static_cast<std::uint64_t>(tensor.shape.back()) < BlockSize(*to_.blocks)) {
      return Reason::kShortRows;
    }
  }
  if (is_mostly_narrow_ && from_bits > 16 && to_bits < from_bits) return Reason::kKeptWide;
  return std::nullopt;
}

absl::Status Selection::CheckPatterns(bool replaces_input, std::vector<std::string>& notes) const {
  const bool includes_any = std::any_of(patterns_.begin(), patterns_.end(),
                                        [](const Pattern& p) { return p.includes && p.matched; });
  for (const Pattern& pattern : patterns_) {
    if (pattern.matched) continue;
    const std::string message =
        Concat(pattern.includes ? "--include " : "--exclude ", Quote(pattern.text),
               " matches no tensor; a pattern must match a whole name, as in '*.bias'");
    if (replaces_input || (pattern.includes && !includes_any)) return BadRequest(message);
    notes.push_back(message);
  }
  if (taken_for_plain_.size() != 0) {
    notes.push_back(Concat("--include takes ", taken_for_plain_.ToString(),
                           " for plain floats, though another tool quantized them"));
  }
  return absl::OkStatus();
}

absl::Status Selection::CheckResult(const std::string& path) const {
  const auto others = left_alone_.find(Reason::kOtherQuantization);
  if (others != left_alone_.end() || config_says_) {
    std::vector<std::string> signs;
    if (config_says_) signs.push_back(*config_says_);
    if (others != left_alone_.end()) {
      signs.push_back(Concat("its weights and scales include ", others->second.ToString()));
    }
    return Refusal(path, " was quantized by another tool: ", Listed(signs, "and"),
                   "; as plain floats they would be wrong. Dequantize it with that tool first, or ",
                   "name the tensors that are plain with --include");
  }
  if (converted_ != 0 || left_alone_.count(Reason::kAlreadyInFormat) != 0) return absl::OkStatus();
  std::vector<std::string> reasons;
  bool has_default = false;
  for (const auto& [reason, names] : left_alone_) {
    reasons.push_back(
        Concat(Counted(names.size(), "tensor"), " ", reason, " (", names.ToString(1), ")"));
    has_default |= reason != Reason::kNotChosen && reason != Reason::kNotFloat;
  }
  return Refusal("nothing is left to convert to ", to_.name(), ": ", path, " has ",
                 reasons.empty() ? "no tensors" : Listed(reasons, "and"),
                 has_default && !has_includes_ ? "; --include overrides the defaults" : "");
}

}  // namespace numcast::checkpoint
