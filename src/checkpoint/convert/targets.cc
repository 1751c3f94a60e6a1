#include "checkpoint/convert/targets.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/convert/gguf_options.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/models/importance.h"
#include "numcast/framework_dtype.h"
#include "numcast/quantize.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

// Null for a number outside the enum.
const Tool::Output* FindOutput(OutputLayout layout) {
  for (const Tool& tool : Tools()) {
    if (tool.output && tool.output->layout == layout) return &*tool.output;
  }
  return nullptr;
}

std::vector<Format> FormatsOf(const ConvertOptions& options) {
  std::vector<Format> formats;
  formats.reserve(options.overrides.size() + 1);
  for (const auto& [pattern, format] : options.overrides) formats.push_back(format);
  formats.push_back(options.to);
  formats.back().mix = nullptr;
  return formats;
}

absl::Status CheckUse(const Scheme& scheme, std::optional<ScaleRule> rule, Rounding rounding) {
  QuantizeOptions options = {rule, {}, rounding};
  if (scheme.has_tensor_scale) options.tensor_scale = 1;
  return QuantizePlan::Create(scheme, Type::kF32, options).status();
}

// A tensor is never in memory whole, so its one scale cannot be searched for.
bool TakesRule(const Format& format, ScaleRule rule) {
  return format.scheme && HasScales(*format.scheme) &&
         CheckUse(*format.scheme, rule, Rounding::kDefault).ok() &&
         (rule != ScaleRule::kSearch || format.scheme->tile.rows != Tile::kAll);
}

// The rules that gave the least divergence from the original model: see docs/models.md.
ScaleRule BestRule(const Scheme& scheme) {
  const int bits = BitWidth(scheme.element);
  if (scheme.scale == Type::kF8E8M0FNU)
    return !IsFloat(scheme.element) ? ScaleRule::kFloor
           : bits == 8              ? ScaleRule::kFiniteRceil
                                    : ScaleRule::kFiniteEven;
  return bits <= 4 || IsFloat(scheme.element) ? ScaleRule::kSearch : ScaleRule::kNearest;
}

Format WithRule(const Format& format, const ConvertOptions& options) {
  if (!format.scheme) return format;
  Scheme scheme = *format.scheme;
  for (const std::optional<ScaleRule> rule :
       {std::optional(BestRule(scheme)), options.scale_rule}) {
    if (rule && TakesRule(format, *rule)) scheme.scale_rule = *rule;
  }
  return scheme;
}

absl::Status CheckFormat(const Format& to, const ConvertOptions& options) {
  if (!IsValid(Encoding(to.type, options.order.value_or(ByteOrder::kNative),
                        options.packing.value_or(Packing::kDefault))) ||
      !IsValid(options.rounding) || !IsValid(options.overflow.value_or(Overflow::kDefault)) ||
      !IsValid(options.scale_rule.value_or(ScaleRule::kFloor)) ||
      FindOutput(options.layout.value_or(OutputLayout::kNumcast)) == nullptr) {
    return BadRequest("the target is not set, or an option is outside its enum");
  }
  if (to.mix != nullptr) return BadRequest(to.mix, " is a mix for a whole model, not a type");
  if (options.overflow == Overflow::kWrap && to.scheme) {
    return BadRequest(Spell(option::kOverflow, "wrap"), " is not for ", to.name(),
                      ", whose elements always saturate");
  }
  if (options.overflow == Overflow::kWrap && IsFloat(PartType(to.type))) {
    return BadRequest(Spell(option::kOverflow, "wrap"), " is for integer types, not ", to.type);
  }
  if (!to.scheme) return absl::OkStatus();
  if (HasCustomElements(*to.scheme)) {
    return BadRequest("no file has the elements of ", to.name(),
                      "; use integers of 2, 4, 8 or 16 bits, or a built-in float");
  }
  if (SchemeFromName(ToString(*to.scheme)) != *to.scheme || Format(to.scheme).type != to.type) {
    return BadRequest("a file holds only a scheme that has a name, not ", ToString(*to.scheme));
  }
  if (!CanStore(*to.scheme))
    return BadRequest("a file cannot hold ", to.name(),
                      "; use a scale for each row, group or tile");
  const absl::Status status = CheckUse(*to.scheme, {}, options.rounding);
  return status.ok() ? status : BadRequest(to.name(), ": ", status.message());
}

absl::Status CheckPlainType(Type type) {
  if (DtypeFor(Framework::kSafetensors, type).ok()) return absl::OkStatus();
  std::vector<std::string> floats;
  for (const FrameworkDtype& dtype : AllDtypes(Framework::kSafetensors)) {
    if (IsFloat(dtype.encoding.type)) floats.emplace_back(Name(dtype.encoding.type));
  }
  return BadRequest("safetensors has no type for ", type, "; its floats are ",
                    Listed(floats, "or"));
}

absl::Status CheckImportanceAndMix(const ConvertOptions& options) {
  const GgufOptions& gguf = options.gguf;
  const auto exclusive = [](const Option& a, const Option& b) {
    return BadRequest(Spell(a), " does not go with ", Spell(b));
  };
  if (gguf.bits && !(*gguf.bits > 0 && *gguf.bits <= 64))
    return BadRequest(Spell(option::kBits), " takes a number above 0 and up to 64, such as 4.5");
  if (gguf.bits && gguf.pure) return exclusive(option::kBits, option::kPure);
  if (!gguf.include_weights.empty() && !gguf.exclude_weights.empty())
    return exclusive(option::kIncludeWeights, option::kExcludeWeights);
  if (options.importance_file && !options.importance.empty())
    return BadRequest("importance comes from a file or from memory, not from both");
  if (HasImportance(options) &&
      options.scale_rule.value_or(ScaleRule::kSearch) != ScaleRule::kSearch) {
    return BadRequest(Spell(option::kImportance),
                      " weights the search for scales, so it does not go with ",
                      Spell(option::kScaleRule, Name(*options.scale_rule)));
  }
  return absl::OkStatus();
}

absl::Status FindMixOf(const ConvertOptions& options, Targets& targets) {
  targets.only_copies = options.to.name() == kCopyMix;
  targets.mix = FindMix(options.to.name());
  if (targets.mix == nullptr) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(targets.formats.back(), ParseFormat(targets.mix->base));
  return absl::OkStatus();
}

absl::StatusOr<const LoaderLayout*> ChooseLoader(const ConvertOptions& options,
                                                 const Config* model) {
  std::vector<Scheme> schemes;
  for (const Format& format : FormatsOf(options)) {
    if (format.scheme) schemes.push_back(*format.scheme);
  }
  const OutputLayout layout = options.layout.value_or(
      model != nullptr ? OutputLayout::kCompressedTensors : OutputLayout::kNumcast);
  if (options.quantizes_activations && layout != OutputLayout::kCompressedTensors) {
    return BadRequest(
        Spell(option::kActivations),
        " is for a model's folder that is quantized in the layout compressed-tensors");
  }
  const Tool::Output& output = *FindOutput(layout);
  if (output.loader == nullptr || schemes.empty()) return nullptr;
  if (model == nullptr)
    return BadRequest("this ", Spell(option::kLayout),
                      " needs a folder with a config.json as IN, and a folder as OUT");
  for (const char* key : {"_diffusers_version", "_class_name", "pretrained_cfg"}) {
    if (!model->json().contains(key)) continue;
    return Refusal(
        model->path(),
        " is of diffusers or timm, whose loaders do not open this layout; use a float type, or ",
        Spell(option::kLayout, "numcast"));
  }
  const LoaderLayout& loader = output.loader(options.quantizes_activations);
  NUMCAST_RETURN_IF_ERROR(loader.CheckSchemes(schemes));
  return &loader;
}

// Adds what the model's family decides.
absl::Status FitToFamily(const ConvertOptions& options, const Config& model, Targets& targets) {
  NUMCAST_ASSIGN_OR_RETURN(targets.family, Family::Of(model, options.like));
  const Family& family = *targets.family;
  targets.required = options.loaders;
  if (targets.required.empty()) targets.required = {Loader::kTransformers};
  const bool is_for_vllm = std::all_of(targets.required.begin(), targets.required.end(),
                                       [](Loader loader) { return loader == Loader::kVllm; });
  const bool takes_new_names = family.NewLayers().fails.count("new-names") == 0;
  targets.unstacks_experts =
      (family.Has("joins-experts") && takes_new_names) ||
      (family.Has("unstacks-for-vllm") && is_for_vllm) ||
      (family.Has("wants-unstacked") && options.layout != OutputLayout::kFp8);
  if (options.layout) return absl::OkStatus();
  std::set<std::string> schemes;
  for (const Format& format : targets.formats) {
    if (format.scheme) schemes.insert(format.name());
  }
  const std::string only = schemes.size() == 1 ? *schemes.begin() : "";
  if (only == "mxfp4" && family.Has("mxfp4-experts") && !options.quantizes_activations)
    targets.layout = targets.loader = &Mxfp4StacksLayout();
  // In compressed-tensors, at most vLLM takes a mixture's experts in these schemes.
  const bool is_mxfp8 = only == "mxfp8e4m3";
  if ((is_mxfp8 || Matches("fp8-*x*", only)) && family.Has("joins-experts") &&
      !(is_for_vllm && (is_mxfp8 || options.quantizes_activations))) {
    targets.layout = targets.loader = &FindOutput(OutputLayout::kFp8)->loader(false);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Scheme> SchemeAsConverted(const Scheme& scheme, OutputLayout layout, Type dense) {
  ConvertOptions options;
  options.layout = layout;
  NUMCAST_RETURN_IF_ERROR(CheckFormat(scheme, options));
  const Tool::Output& output = *FindOutput(layout);
  const Layout* writer = &NumcastLayout();
  if (output.loader != nullptr) {
    const LoaderLayout& loader = output.loader(/*quantizes_activations=*/false);
    NUMCAST_RETURN_IF_ERROR(loader.CheckSchemes({scheme}));
    writer = &loader;
  }
  return writer->CodingOf(*WithRule(scheme, options).scheme, dense).scheme;
}

bool TakesImportance(const Format& format) {
  return format.scheme && (!HasScales(*format.scheme) || TakesRule(format, ScaleRule::kSearch));
}

absl::StatusOr<Format> ForGguf(const Format& format, const ConvertOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckFormat(format, options));
  // In GGUF, mxfp4 and nvfp4 can only mean ggml's.
  if (const auto twin = SchemeFromName("ggml-" + format.name())) {
    if (!options.scale_rule) return ForGguf(*twin, options);
    return BadRequest(Spell(option::kScaleRule),
                      " is not for GGUF, whose types have ggml's scales");
  }
  const GgufType* type = GgufTypeOf(format);
  if (type != nullptr && type->file_type >= 0) return format;
  std::vector<std::string> names = {"f32", "f16", "bf16"};
  for (const auto& [name, scheme] : kNamedSchemes) {
    if (!HasScales(scheme) && GgufTypeOf(scheme)->file_type >= 0) names.emplace_back(name);
  }
  return BadRequest("GGUF has no weights of ", format.name(),
                    type != nullptr ? " that llama.cpp runs" : "", "; use ", Listed(names, "or"),
                    ", or write .safetensors");
}

bool HasScheme(const ConvertOptions& options) {
  const std::vector<Format> formats = FormatsOf(options);
  return std::any_of(formats.begin(), formats.end(),
                     [](const Format& format) { return format.scheme != nullptr; });
}

absl::Status RefuseUseOutsideGguf(const ConvertOptions& options) {
  NUMCAST_RETURN_IF_ERROR(RefuseGgufOptions(options));
  const std::vector<Format> formats = FormatsOf(options);
  if (!HasImportance(options) || std::any_of(formats.begin(), formats.end(), TakesImportance))
    return absl::OkStatus();
  return BadRequest(Spell(option::kImportance), " is not for ", options.to.name(),
                    "; it weights the search for the scale of each row, group or tile");
}

absl::Status CheckTargets(const ConvertOptions& options) {
  const std::vector<Format> formats = FormatsOf(options);
  for (const Format& format : formats) NUMCAST_RETURN_IF_ERROR(CheckFormat(format, options));
  NUMCAST_RETURN_IF_ERROR(CheckImportanceAndMix(options));
  if (options.seed != 0 && options.rounding != Rounding::kStochastic)
    return BadRequest(Spell(option::kSeed), " needs ", Spell(option::kRounding, "stochastic"));
  if (const std::optional<Tile>& tile = options.from_tile;
      tile && (tile->rows == 0 || tile->columns == 0 || tile->crosses_rows)) {
    return BadRequest(Spell(option::kSourceTile),
                      " needs at least one row and one column, and cannot cross rows");
  }
  if ((options.layout || options.quantizes_activations) && !HasScheme(options)) {
    return BadRequest(Spell(option::kLayout), " and ", Spell(option::kActivations),
                      " are for schemes, not ", options.to.name());
  }
  if (!options.like.empty()) NUMCAST_RETURN_IF_ERROR(FindFamily(options.like).status());
  for (const Loader loader : options.loaders) {
    if (loader > Loader::kSglang) return BadRequest("a loader is outside its enum");
  }
  if (!options.scale_rule) return absl::OkStatus();
  const auto takes_rule = [&](const Format& format) {
    return TakesRule(format, *options.scale_rule);
  };
  if (std::any_of(formats.begin(), formats.end(), takes_rule)) return absl::OkStatus();
  return BadRequest(Spell(option::kScaleRule, Name(*options.scale_rule)), " is not for ",
                    options.to.name(),
                    "; floor, even, ceil, rceil, finite-even and finite-rceil are for the MX "
                    "formats, nearest for other "
                    "scales, and search for both");
}

absl::StatusOr<Targets> Targets::Choose(const ConvertOptions& options, Container output,
                                        const Config* model) {
  if (output == Container::kGguf && options.layout)
    return BadRequest(Spell(option::kLayout), " is for safetensors, not GGUF");
  NUMCAST_ASSIGN_OR_RETURN(const LoaderLayout* const loader, ChooseLoader(options, model));
  Targets targets = {output, FormatsOf(options), loader, loader};
  if (loader != nullptr) {
    NUMCAST_RETURN_IF_ERROR(FitToFamily(options, *model, targets));
  } else {
    targets.layout = output == Container::kGguf ? &GgufLayout() : &NumcastLayout();
    if (!options.loaders.empty()) {
      return BadRequest(
          Spell(option::kLoader),
          " is for a model's folder that gets a scheme, in a layout that loaders open");
    }
  }
  NUMCAST_RETURN_IF_ERROR(output == Container::kGguf ? FindMixOf(options, targets)
                                                     : RefuseUseOutsideGguf(options));
  for (Format& format : targets.formats) {
    if (output == Container::kGguf) {
      NUMCAST_ASSIGN_OR_RETURN(format, ForGguf(format, options));
    } else if (output == Container::kSafetensors && !format.scheme) {
      NUMCAST_RETURN_IF_ERROR(CheckPlainType(format.type));
    }
    format = WithRule(format, options);
  }
  return targets;
}

}  // namespace numcast::checkpoint
