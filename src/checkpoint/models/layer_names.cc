#include "checkpoint/models/layer_names.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {
namespace {

// A name's last two words, without ".weight", are the layer's own name and its parent's.
enum Place { kOwnName, kOwnOrParent, kWholeName };

struct Word {
  const char* pattern;
  Place place;
};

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

std::string OwnName(const std::string& layer) {
  return absl::AsciiStrToLower(layer.substr(layer.rfind('.') + 1));
}

}  // namespace

bool IsEmbeddingHeadOrRouter(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name), layer = LayerOf(lower).value_or(lower);
  const std::size_t dot = layer.rfind('.');
  const bool has_parent = dot != std::string::npos;
  const std::string own = OwnName(layer), parent = has_parent ? OwnName(layer.substr(0, dot)) : "";
  const auto fits = [&](const Word& word) {
    if (word.place == kWholeName && has_parent) return false;
    return Matches(word.pattern, own) ||
           (word.place == kOwnOrParent && Matches(word.pattern, parent));
  };
  return std::any_of(std::begin(kEmbeddingsHeadsAndRouters), std::end(kEmbeddingsHeadsAndRouters),
                     fits);
}

bool IsOfExperts(const std::string& name) {
  return absl::StrContains(name, "experts.") || absl::StrContains(name, "moe.");
}

}  // namespace numcast::checkpoint
