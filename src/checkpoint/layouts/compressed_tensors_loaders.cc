#include "checkpoint/layouts/compressed_tensors_loaders.h"

#include <string>

#include "absl/algorithm/container.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"

namespace numcast::checkpoint {
namespace {

enum Servers : std::uint8_t { kNeither, kOnlyVllm, kBoth };

struct Support {
  const char* schemes;
  bool quantizes_activations;
  Servers linear, experts;
};

// Groups and tiles of other sizes pass their selection too, but have no kernels.
constexpr Support kSupport[] = {
    {"fp8-tensor", false, kBoth, kNeither},
    {"fp8-row", false, kBoth, kNeither},
    {"fp8-128x128", false, kOnlyVllm, kNeither},
    {"*int[48]-row", false, kBoth, kBoth},
    {"*int[48]-g32", false, kBoth, kBoth},
    {"*int[48]-g64", false, kBoth, kBoth},
    {"*int[48]-g128", false, kBoth, kBoth},
    {"mxfp8e4m3", false, kOnlyVllm, kOnlyVllm},
    {"mxfp6e2m3", false, kOnlyVllm, kOnlyVllm},
    {"mxfp4", false, kBoth, kBoth},
    {"nvfp4", false, kBoth, kBoth},

    {"fp8-row", true, kBoth, kBoth},
    {"fp8-128x128", true, kBoth, kBoth},
    {"int8-row", true, kBoth, kOnlyVllm},
    {"mxfp8e4m3", true, kBoth, kOnlyVllm},
    {"mxfp4", true, kBoth, kBoth},
};

bool HasScheme(Loader server, const std::string& scheme, bool quantizes_activations,
               bool for_experts) {
  return absl::c_any_of(kSupport, [&](const Support& row) {
    return Matches(row.schemes, scheme) && row.quantizes_activations == quantizes_activations &&
           (for_experts ? row.experts : row.linear) >=
               (server == Loader::kVllm ? kOnlyVllm : kBoth);
  });
}

// transformers joins the experts by a path of its own, which drops tensor scales and zero points,
// and takes unpacked elements only as fp8 with a scale for whole rows.
bool CanJoin(const Scheme& scheme, bool is_packed) {
  return is_packed ? !scheme.has_tensor_scale && scheme.zero_point == ZeroPoint::kNone
                   : IsFloat(scheme.element) && scheme.tile.columns == Tile::kAll;
}

}  // namespace

absl::StatusOr<Dequantizing> ChooseDequantizing(const Layers& layers, const LoaderLayout& layout,
                                                bool quantizes_activations) {
  if (layers.wants_unstacked && !layers.dense_experts.empty()) {
    return Refusal(
        "transformers would make up the experts of ", Quote(layers.model_type),
        " unless they are quantized too; give them a scheme whose blocks divide them, or "
        "use ",
        Spell(option::kLayout, "fp8"));
  }
  std::size_t schemes = 0;
  bool packs = false, packs_touched = false;
  std::string needs_bf16;
  for (const auto& [name, members] : layers.quantized) {
    const Scheme scheme = Named(name);
    const bool is_packed = layout.Packs(scheme);
    packs |= is_packed;
    if (layers.joins_experts && absl::c_any_of(members, IsExpert) && !CanJoin(scheme, is_packed)) {
      return Refusal("transformers does not load a mixture's experts in ", name,
                     " rightly; give them mxfp4, int4-gN or fp8-row, as in ",
                     Spell(option::kOverrides), " '*.experts.*=mxfp4', or use ",
                     Spell(option::kLayout, "fp8"), " for tiles of fp8");
    }
    if (layers.joins_experts && absl::c_all_of(members, IsExpert)) continue;
    ++schemes;
    packs_touched |= is_packed && absl::c_any_of(members, layers.is_touched);
    if (BitWidth(scheme.scale) == 8 && layers.dtype != PrimitiveType::kBF16) needs_bf16 = name;
  }
  const auto fails = [&](const char* way) {
    return layers.fails.count(Concat(way, packs ? "-packed" : "")) != 0;
  };
  const bool can_be_eager = schemes <= 1 && !fails("eager");
  const bool can_be_lazy = !packs_touched && !fails("lazy");
  if (can_be_lazy && needs_bf16.empty() && (quantizes_activations || !can_be_eager))
    return Dequantizing::kLazily;
  if (can_be_eager) return Dequantizing::kEagerly;
  if (can_be_lazy) {
    return Refusal("beside another scheme, transformers runs ", needs_bf16,
                   " only in a bf16 model; convert it ", Spell(option::kTo, "bf16"), " first");
  }
  const bool has_other_scheme = layers.fails.count(packs ? "eager" : "eager-packed") == 0 ||
                                (packs && layers.fails.count("lazy") == 0);
  return Refusal("transformers does not load ", Quote(layers.model_type), " rightly in ",
                 !fails("eager")    ? "several schemes; use one"
                 : has_other_scheme ? Concat("this scheme; use ", packs ? "fp8-row" : "int8-row")
                                    : Concat("any scheme; use a float type, or ",
                                             Spell(option::kLayout, "numcast")));
}

absl::Status CheckServer(Loader server, const Layers& layers, bool quantizes_activations) {
  for (const auto& [name, members] : layers.quantized) {
    const bool for_experts = absl::c_any_of(members, IsExpert);
    if (HasScheme(server, name, quantizes_activations, for_experts)) continue;
    const bool is_mended = HasScheme(server, name, !quantizes_activations, for_experts);
    return Refusal(Name(server), " has no scheme for ",
                   for_experts ? "a mixture's experts in " : "", name,
                   quantizes_activations ? " with " : " without ", Spell(option::kActivations),
                   is_mended ? "; change that option" : "; use int8-row, int4-g64, mxfp4 or nvfp4");
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
