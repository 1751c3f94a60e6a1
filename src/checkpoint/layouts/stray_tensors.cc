#include "checkpoint/layouts/stray_tensors.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

// These patterns are for the last word of a name, in lower case.
constexpr const char* kScales[] = {"*scal*",  "*amax*",     "*absmax*", "*zero*",
                                   "*quant*", "*codebook*", "*minmax*", "*exponent*"};

// These are for any word of a name, so they leave out such layers as "upscale" and "quant_conv".
constexpr const char* kScaleWords[] = {"scale", "scales", "qscale", "amax", "absmax"};

// They hold no weights, and say nothing of any. Some models call their mask "bias".
constexpr const char* kBiasesAndBuffers[] = {
    "bias",        "*_bias",       "bias_*",      "*mask",     "*_ids",     "*_index",
    "*_idxs",      "*2eid",        "*freq",       "running_*", "*_tracked", "norm",
    "norm[_0-9]*", "*layer_norm*", "*layernorm*", "lora_*"};

// Parameters that models keep beside a table or another matrix that is not called "weight".
constexpr const char* kUsualParameters[] = {"logit_scale",
                                            "layer_scale*",
                                            "*scale_shift_table*",
                                            "*embed*",
                                            "*token*",
                                            "*_table",
                                            "modulation",
                                            "time_*",
                                            "a_log",
                                            "d",
                                            "b",
                                            "sinks",
                                            "gamma*",
                                            "weight_[guv]",
                                            "original[01]",
                                            "recurrent_param"};

// With its separator. Empty for a name of one word.
std::string_view LayerPart(std::string_view name) {
  return name.substr(0, name.find_last_of("./") + 1);
}

std::string LastWord(std::string_view name) {
  return absl::AsciiStrToLower(std::string(name.substr(LayerPart(name).size())));
}

bool IsWeightWord(const std::string& word) { return word == "weight" || word == "kernel"; }

// A name without its punctuation and its words for weights and scales. A weight shares it with a
// scale that lies outside its layer, as "l.weight" does with "l_weight_scale" or "scales.l.weight".
struct Stem {
  explicit Stem(std::string_view name) {
    const std::string lower = absl::AsciiStrToLower(std::string(name));
    for (const absl::string_view part :
         absl::StrSplit(lower, absl::ByAnyChar("./_-:"), absl::SkipEmpty())) {
      const std::string word(part);
      if (MatchesAny(kScaleWords, word)) {
        is_of_scale = true;
      } else if (!IsWeightWord(word) && word != "inv") {
        hash = HashOf(".", HashOf(word, hash));
      }
    }
  }

  std::uint64_t hash = HashOf("");
  bool is_of_scale = false;
};

// What the last two words of a name tell.
struct Neighbour {
  Neighbour(std::string_view name, std::optional<PrimitiveType> its_type) : type(its_type) {
    const std::string_view layer = LayerPart(name);
    const std::string word = LastWord(name), parent = LastWord(layer.substr(0, layer.size() - 1));
    is_usual = MatchesAny(kUsualParameters, word);
    is_scale = MatchesAny(kScales, word);
    // What is named after the weight describes it. A pruning mask leaves its values as they are.
    const bool describes_weight = absl::StartsWith(word, "weight_") && word != "weight_mask";
    is_bias_or_buffer = !is_scale && !describes_weight && MatchesAny(kBiasesAndBuffers, word);
    is_of_sublayer = absl::StrContains(parent, "norm") ||
                     (!MatchesAny(kScales, parent) && (IsWeightWord(word) || is_bias_or_buffer));
  }

  // `is_below` if it lies in a sublayer of the weight's layer.
  bool RaisesDoubt(StrayTensors::Doubt doubt, PrimitiveType weight_type, bool is_below) const {
    if (is_below ? is_of_sublayer : is_bias_or_buffer) return false;
    if (doubt == StrayTensors::kOfAllButBias) return true;
    if (is_usual) return false;
    return is_scale || (doubt == StrayTensors::kOfUnknowns && type != weight_type);
  }

  std::optional<PrimitiveType> type;
  bool is_usual, is_scale, is_bias_or_buffer, is_of_sublayer;
};

}  // namespace

void StrayTensors::SeeWeight(const Tensor& tensor) {
  const PrimitiveType type = tensor.storage.encoding.type;
  const bool is_narrow = type != PrimitiveType::kPred && BitWidth(type) <= 8;
  if ((!is_narrow && !IsInteger(type)) || tensor.count == 0) return;
  const std::string word = LastWord(tensor.name);
  // Some tools store a matrix flat.
  if (tensor.shape.size() < 2 && (!IsWeightWord(word) || IsFloat(type))) return;
  if (MatchesAny(kBiasesAndBuffers, word)) return;
  const std::string_view layer = LayerPart(tensor.name);
  // Names of one word need not share a layer, and most matrices of wide integers are buffers.
  const bool has_own_layer = !layer.empty() && !MatchesAny(kUsualParameters, word) &&
                             (is_narrow || absl::StrContains(word, "weight"));
  const Doubt doubt = IsWeightWord(word) ? kOfAllButBias : has_own_layer ? kOfUnknowns : kOfScales;
  weights_.emplace(HashOf(tensor.name), Suspect{std::max(doubt, kOfUnknowns), type});
  Suspect& shared = layers_.emplace(HashOf(layer), Suspect{doubt, type}).first->second;
  if (doubt > shared.doubt) shared = {doubt, type};
  if (const Stem stem(tensor.name); !stem.is_of_scale) stems_.emplace(stem.hash, false);
}

void StrayTensors::SeeNeighbour(std::string_view name, std::optional<PrimitiveType> type) {
  const Neighbour neighbour(name, type);
  const std::size_t own_layer = LayerPart(name).size();
  const bool is_layers_weight = IsWeightWord(LastWord(name)) && weights_.count(HashOf(name)) != 0;
  bool is_stray = false;
  const auto blame = [&](Suspect& suspect, bool is_below) {
    if (neighbour.RaisesDoubt(suspect.doubt, suspect.type, is_below))
      is_stray = suspect.has_stray = true;
  };
  // Each start of the name may be a layer, or a weight whose name it extends.
  std::uint64_t hash = HashOf("");
  for (std::size_t size = 0; size < name.size(); hash = HashOf(name.substr(size++, 1), hash)) {
    const bool is_below = size < own_layer;
    if (size == 0 || name[size - 1] == '.' || name[size - 1] == '/') {
      const auto layer = layers_.find(hash);
      if (layer != layers_.end() &&
          (is_below ? layer->second.doubt == kOfAllButBias : !is_layers_weight)) {
        blame(layer->second, is_below);
      }
    }
    if (absl::ascii_isalnum(static_cast<unsigned char>(name[size]))) continue;
    if (const auto weight = weights_.find(hash); weight != weights_.end())
      blame(weight->second, is_below);
  }
  if (const Stem stem(name); stem.is_of_scale && !neighbour.is_usual) {
    if (const auto weight = stems_.find(stem.hash); weight != stems_.end())
      is_stray = weight->second = true;
  }
  if (is_stray) strays_.insert(hash);
}

bool StrayTensors::Claims(std::string_view name) const {
  if (strays_.empty()) return false;
  const std::uint64_t hash = HashOf(name);
  if (strays_.count(hash) != 0) return true;
  const auto weight = weights_.find(hash);
  if (weight == weights_.end()) return false;
  const auto stem = stems_.find(Stem(name).hash);
  return weight->second.has_stray || layers_.at(HashOf(LayerPart(name))).has_stray ||
         (stem != stems_.end() && stem->second);
}

}  // namespace numcast::checkpoint
