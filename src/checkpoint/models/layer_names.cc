#include "checkpoint/models/layer_names.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"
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

constexpr const char* kLinears[] = {
    "*_proj",      "*_proj_with_mqa", "proj",          "in_proj_*",   "qkv",
    "wqkv",        "query",           "key",           "value",       "query_key_value",
    "dense",       "dense_h_to_4h",   "dense_4h_to_h", "fc1",         "fc2",
    "fc_in",       "fc_out",          "[qkvo]",        "w[qkvoi123]", "wi_[01]",
    "w[qk]_[ab]",  "wkv_[ab]",        "[qkv]_lin",     "out_lin",     "lin[12]",
    "linear_[12]", "linear_fc[12]",   "c_attn",        "c_fc",        "q_attn"};

constexpr const char* kConv1Ds[] = {"c_attn", "c_proj", "c_fc", "q_attn"};

constexpr const char* kModelsWithoutConv1D[] = {"gpt_bigcode", "gpt_neo", "starcoder2", "qwen",
                                                "exaone"};

struct Fusion {
  const char* pattern;
  const char* group;
};
constexpr Fusion kFusions[] = {{"[qkv]_proj", "qkv"},   {"w[qkv]", "qkv"},
                               {"query", "qkv"},        {"key", "qkv"},
                               {"value", "qkv"},        {"gate_proj", "gate_up"},
                               {"up_proj", "gate_up"},  {"w[13]", "gate_up"},
                               {"q_a_proj", "qkv_a"},   {"kv_a_proj_with_mqa", "qkv_a"},
                               {"in_proj_qkv", "qkvz"}, {"in_proj_z", "qkvz"},
                               {"in_proj_[ab]", "ba"}};

// Each head that may be tied to an embedding, and so be missing from the files. A loader would take
// it for quantized, and give NaN.
constexpr const char* kTiedHeads =
    R"(re:(.*\.)?(lm_head|lm_head\.decoder|predictions\.decoder|decoder|proj_out|embed_out|vocab_projector|output_projection|classifier|score|qa_outputs)$)";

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

bool IsKnownLinear(const std::string& layer) { return MatchesAny(kLinears, OwnName(layer)); }

bool IsConv1D(const std::string& layer, const std::string& model_type) {
  return MatchesAny(kConv1Ds, OwnName(layer)) && !MatchesAny(kModelsWithoutConv1D, model_type);
}

std::uint64_t FusedGroupOf(const std::string& layer) {
  const std::string own = OwnName(layer);
  for (const Fusion& fusion : kFusions) {
    if (Matches(fusion.pattern, own))
      return HashOf(layer.substr(0, layer.size() - own.size()) + fusion.group);
  }
  return 0;
}

Layers LayersOf(const std::string& model_type) {
  Layers layers;
  layers.wrappers = {"model", "language_model", "transformer", "roberta", model_type};
  layers.tied_heads = kTiedHeads;
  layers.reads_dense_weights = absl::StrContains(model_type, "t5");
  layers.model_type = model_type;
  return layers;
}

}  // namespace numcast::checkpoint
