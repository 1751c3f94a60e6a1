#include "checkpoint/models/ggml_mixes.h"

#include <optional>

#include "absl/strings/match.h"
#include "checkpoint/io/glob.h"

namespace numcast::checkpoint {
namespace {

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

}  // namespace

bool IsKeptByGgml(const std::string& name) {
  return !absl::EndsWith(name, "weight") || MatchesAny(kKeptByGgml, name);
}

Format FallBack(const Format& format, std::uint64_t row_length) {
  if (!format.scheme || row_length % format.scheme->tile.columns == 0) return format;
  const GgmlType* type = FindGgmlType(format.scheme->ggml_type);
  const std::optional<Scheme> next =
      type != nullptr ? SchemeFromName(type->fallback) : std::nullopt;
  return next ? FallBack(*next, row_length) : PrimitiveType::kF16;
}

}  // namespace numcast::checkpoint
