#include "checkpoint/layer_names.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/glob.h"
#include "checkpoint/io/paths.h"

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

// Routers, convolutions, tables and small mixing weights, many of which ggml only reads as f32.
constexpr const char* kKeptByGgml[] = {"*_norm.weight",
                                       "*ffn_gate_inp.weight",
                                       "*ffn_gate_tid2eid*",
                                       "*ffn_router_*",
                                       "*engram_gate*",
                                       "position_embd.weight",
                                       "token_types.weight",
                                       "*.position_embd*",
                                       "*.patch_embd*",
                                       "*.rel_pos*",
                                       "*attn_rel_b*",
                                       "*conv1d*",
                                       "*conv2d*",
                                       "*conv_dw*",
                                       "*[._]conv.weight",
                                       "*altup*",
                                       "*laurel*",
                                       "*per_layer_model_proj*",
                                       "hc_*",
                                       "*.hc_*",
                                       "*indexer.[qk]_proj*",
                                       "*time_mix_first*",
                                       "*time_mix_[wvag][012].weight",
                                       "*time_mix_decay_w[12]*",
                                       "*time_mix_lerp_fused*"};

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

std::optional<std::string> LayerOf(const std::string& name) {
  constexpr absl::string_view kEnding = ".weight";
  if (!absl::EndsWith(name, kEnding)) return std::nullopt;
  return name.substr(0, name.size() - kEnding.size());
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

bool IsKeptByGgml(const std::string& name) {
  return !absl::EndsWith(name, "weight") || MatchesAny(kKeptByGgml, name);
}

}  // namespace numcast::checkpoint
