#include "checkpoint/models/gguf_model.h"

#include <algorithm>
#include <charconv>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "checkpoint/io/glob.h"

namespace numcast::checkpoint {
namespace {

// Both columns are shell patterns.
struct Names {
  const char *architecture, *tensor;
};

// Routers, convolutions, tables and small mixing weights, many of which ggml only reads as f32.
// tests/peers/check_gguf_source.py compares the rows with llama.cpp's source.
constexpr Names kKeptByGgml[] = {
    {"*", "*_norm.weight*"},
    {"*", "*ffn_gate_inp.weight*"},
    {"*", "*ffn_gate_tid2eid.weight*"},
    {"*", "*engram_gate.weight*"},
    {"*", "*altup*"},
    {"*", "*laurel*"},
    {"*", "*per_layer_model_proj*"},
    {"*", "position_embd.weight"},
    {"*", "token_types.weight"},
    {"*", "*ssm_conv1d*"},
    {"*", "*shortconv.conv.weight*"},
    {"*", "*conv2d_spatial.weight*"},
    {"*", "a.conv1d.*"},
    {"*", "*conv_dw*"},
    {"*", "a.gen.wav.quant.*"},
    {"*", "*indexer.[qk]_proj.weight*"},
    {"*", "*time_mix_first.weight*"},
    {"*", "*time_mix_[wva][012].weight*"},
    {"*", "*time_mix_g[12].weight*"},
    {"*", "*time_mix_decay_w[12].weight*"},
    {"*", "*time_mix_lerp_fused.weight*"},
    {"*", "*attn_rel_b.weight*"},
    {"*", "*.position_embd*"},
    {"*", "*sam.pos_embd*"},
    {"*", "*sam.neck.*"},
    {"*", "*sam.net_*"},
    {"*", "*.rel_pos*"},
    {"*", "*.patch_embd*"},
    {"*", "*.patch_merger*"},
    {"*", "*a.rvq.codebook*"},
    {"*", "*mm.a.code_embd*"},
    {"*", "*_clip.weight*"},
    {"limite", "*attn_gate.weight*"},
    {"limite", "*attn_ve_gate.weight*"},
    {"limite", "*mudd_*"},
    {"inkling2*", "*_conv.weight*"},
    {"inkling2*", "*_res_query.weight*"},
    {"inkling2*", "*attn_rel_bias.weight*"},
    {"inkling2*", "*.loop_*"},
    {"zaya1", "*ffn_router_*"},
    {"zaya1", "*cca_conv_grp*"},
    {"metis16", "depth_mem_*"},
    {"metis16", "cont_*"},
    {"metis16", "*stream_embd*"},
    {"metis16", "*attn_pass_lora*"},
    {"metis16", "*ffn_exp_embd*"},
    {"metis16", "*hc_*"},
    {"kimi-k31", "*indexer.attn_q_b*"},
    {"kimi-k31", "*indexer.attn_k*"},
    {"kimi-k31", "*indexer.proj*"},
    {"glm5-next", "*hc_*"},
    {"glm5-next", "*indexer.attn_q_b*"},
    {"glm5-next", "*indexer.attn_k*"},
    {"glm5-next", "*indexer.proj*"},
    {"glm5-next", "*indexer_compressor_gate*"},
    {"glm5-next", "*indexer_compressor_ape*"},
    {"glm5-next", "*ssm_[fg]_[ab].weight*"},
    {"glm5-next", "*ssm_beta.weight*"},
    {"glm5-next", "*attn_kv_a_mqa.weight*"},
    {"glm5-next", "*attn_[kv]_b.weight*"},
    {"xing4_0", "*hc_*"},
    {"vllm-decision2", "decision.*"},
};

// In a file for another of ggml's programs, any convolution, router or gate may be such a tensor.
constexpr const char* kKeptElsewhere[] = {"*conv1d*",      "*conv2d*",      "*[._]conv.weight",
                                          "*ffn_router_*", "*engram_gate*", "*attn_rel_b*",
                                          "hc_*",          "*.hc_*"};

// The first that matches counts.
constexpr std::pair<Names, Duty> kDuties[] = {
    {{"*", "output.weight"}, Duty::kOutput},
    {{"*", "token_embd.weight"}, Duty::kEmbedding},
    {{"*", "per_layer_token_embd.weight"}, Duty::kEmbedding},
    {{"*", "*attn_qkv.weight*"}, Duty::kValue},
    {{"*", "*attn_qkv_gate.weight*"}, Duty::kValue},
    {{"*", "*attn_kv_b.weight*"}, Duty::kValue},
    {{"*", "*attn_v.weight*"}, Duty::kValue},
    {{"*", "*attn_k.weight*"}, Duty::kKey},
    {{"*", "*attn_q.weight*"}, Duty::kQuery},
    {{"*", "*attn_output.weight*"}, Duty::kAttentionOutput},
    {{"*", "*ffn_up*"}, Duty::kUp},
    {{"*", "*ffn_gate*"}, Duty::kGate},
    {{"muse-spark", "*ffn_latent*"}, Duty::kDelicate},
    {{"*", "*ffn_latent*"}, Duty::kOther},
    {{"muse-spark", "*attn_gate.weight*"}, Duty::kDelicate},
    {{"*", "*ffn_down*"}, Duty::kDown},
    {{"glm5-next", "*attn_q_[ab]*"}, Duty::kDelicate},
    {{"glm5-next", "*nextn.eh_proj*"}, Duty::kDelicate},
};

// Of all the layers together. These are round numbers near the Fisher information of GPT-2 and
// SmolLM2, which agree within a factor of two. The first that matches counts.
constexpr std::pair<const char*, double> kSensitivities[] = {
    {"*attn_qkv*", 3}, {"*attn_output*", 0.6}, {"*attn_[qkv].*", 1}, {"*ffn_*", 1.5}, {"*", 1}};

// A file without an architecture is not for llama.cpp, and numcast applies every scale.
constexpr const char* kArchitecturesWithScales[] = {"llama", "qwen3", ""};
constexpr const char* kWeightsWithScales[] = {"blk.*.attn_[qkv].weight", "blk.*.attn_output.weight",
                                              "blk.*.ffn_gate.weight", "blk.*.ffn_up.weight",
                                              "blk.*.ffn_down.weight"};

bool Fit(const Names& names, const std::string& architecture, const std::string& tensor) {
  return Matches(names.architecture, architecture) && Matches(names.tensor, tensor);
}

}  // namespace

std::optional<std::uint64_t> BlockOf(const std::string& name) {
  if (!absl::StartsWith(name, "blk.")) return std::nullopt;
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.c_str() + 4, name.c_str() + name.size(), number);
  if (error != std::errc() || *end != '.') return std::nullopt;
  return number;
}

GgufModel GgufModel::Of(const GgufHeader& header, const std::deque<Tensor>& tensors) {
  GgufModel model;
  if (const GgufKey* key = FindKey(header, "general.architecture")) model.architecture = key->shown;
  const auto number = [&](const char* name) { return NumberOf(header, model.Key(name)); };
  const std::optional<std::uint64_t> layers = number("block_count");
  // A model's vision and audio encoders have files of their own, which count no layers.
  model.follows_conventions = layers || model.architecture == "clip";
  model.experts = number("expert_count").value_or(0);
  model.heads = number("attention.head_count").value_or(0);
  model.value_heads = number("attention.head_count_kv").value_or(model.heads);
  for (const Tensor& tensor : tensors) {
    const Duty duty = model.DutyOf(tensor.name);
    model.has_output |= duty == Duty::kOutput;
    if (duty == Duty::kValue) ++model.value_tensors;
    if (const auto block = BlockOf(tensor.name)) model.layers = std::max(model.layers, *block + 1);
  }
  model.layers = layers.value_or(model.layers);
  return model;
}

Duty GgufModel::DutyOf(const std::string& name) const {
  for (const auto& [names, duty] : kDuties) {
    if (Fit(names, architecture, name)) return duty;
  }
  return Duty::kOther;
}

bool GgufModel::GivesLogits(const std::string& name) const {
  return DutyOf(name) == (has_output ? Duty::kOutput : Duty::kEmbedding);
}

double GgufModel::SensitivityOf(const std::string& name) const {
  const std::optional<std::uint64_t> block = BlockOf(name);
  if (!block || *block >= layers) return GivesLogits(name) ? 10 : 0.25;
  const auto matches = [&](const auto& row) { return Matches(row.first, name); };
  // The layers at both ends matter most.
  const std::uint64_t depth = std::min(*block, layers - 1 - *block);
  const double factor = depth == 0 ? 3 : depth <= 2 ? 1.5 : 1;
  return factor * absl::c_find_if(kSensitivities, matches)->second / static_cast<double>(layers);
}

std::optional<Reason> GgufModel::WhyKept(const Tensor& tensor) const {
  // ggml does not count slow dimensions of size 1.
  if (tensor.shape.empty() || tensor.count == static_cast<std::uint64_t>(tensor.shape.back()))
    return Reason::kLowRank;
  const std::string& name = tensor.name;
  const auto fits = [&](const Names& names) { return Fit(names, architecture, name); };
  if (!absl::EndsWith(name, "weight") || absl::c_any_of(kKeptByGgml, fits) ||
      (!follows_conventions && MatchesAny(kKeptElsewhere, name))) {
    return Reason::kKeptByGgml;
  }
  return std::nullopt;
}

bool GgufModel::AppliesScaleOf(const std::string& name) const {
  return absl::c_linear_search(kArchitecturesWithScales, architecture) &&
         MatchesAny(kWeightsWithScales, name);
}

}  // namespace numcast::checkpoint
