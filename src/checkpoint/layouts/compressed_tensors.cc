// compressed-tensors, which transformers, vLLM and SGLang load.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/compressed_tensors_read.h"
#include "checkpoint/layouts/loader_layout.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

bool HasZeroPoints(const Scheme& scheme) { return scheme.zero_point != ZeroPoint::kNone; }
bool HasRowTiles(const Scheme& scheme) {
  return scheme.tile.rows == 1 && scheme.tile.columns == Tile::kAll;
}

// transformers takes the first group whose patterns mention experts for all of them.
constexpr const char* kExperts = R"(re:(.*\.)?experts\.\d+\..*)";

// A model's class adds or drops these at the start of its layers' names, so patterns leave them
// out.
std::string_view WithoutWrappers(std::string_view layer, const std::vector<std::string>& wrappers) {
  for (std::size_t dot = layer.find('.'); dot != std::string::npos; dot = layer.find('.')) {
    const std::string_view word = layer.substr(0, dot);
    if (std::find(wrappers.begin(), wrappers.end(), word) == wrappers.end()) break;
    layer.remove_prefix(dot + 1);
  }
  return layer;
}

// Makes the Python patterns that find some layers, whichever class loads the model.
class Patterns {
 public:
  explicit Patterns(const std::vector<std::string>& wrappers) : wrappers_(wrappers) {}

  // Of layers that the patterns must not find.
  void Avoid(const std::vector<std::string>& layers) {
    for (const std::string& layer : layers) avoided_.insert(Reversed(layer));
  }

  // Appends each layer's name, and a pattern where one is safe.
  void Add(const std::vector<std::string>& layers, Json& list) const {
    for (const std::string& layer : layers) list.push_back(layer);
    for (const std::string& layer : layers) {
      const std::string_view ending = WithoutWrappers(layer, wrappers_);
      const std::string start = Reversed(ending);
      const auto next = avoided_.lower_bound(start);
      if (next != avoided_.end() && absl::StartsWith(*next, start)) continue;
      std::string pattern = R"(re:(.*\.)?)";
      for (const char c : ending) {
        if (absl::ascii_ispunct(static_cast<unsigned char>(c)) && c != '_') pattern += '\\';
        pattern += c;
      }
      list.push_back(pattern + '$');
    }
  }

 private:
  // With a dot at its end. Names with the same last words then sort together.
  static std::string Reversed(std::string_view name) {
    return std::string(name.rbegin(), name.rend()) + '.';
  }

  const std::vector<std::string>& wrappers_;
  std::set<std::string> avoided_;  // Reversed.
};

class CompressedTensors final : public LoaderLayout {
 public:
  explicit CompressedTensors(bool quantizes_activations)
      : quantizes_activations_(quantizes_activations) {}

  absl::Status CheckSchemes(const std::vector<Scheme>& schemes) const override {
    for (const Scheme& scheme : schemes) {
      if (FormatOf(scheme) == nullptr) {
        return Refusal("compressed-tensors cannot hold ", ToString(scheme),
                       "; it has fp8-tensor, fp8-row, fp8-128x128, ",
                       "int8-row, int8-gN, int4-row, int4-gN, those four with uint, mxfp8, "
                       "mxfp6e2m3, mxfp4 and nvfp4. ",
                       Spell(option::kLayout, "numcast"),
                       " holds any scheme, but no loader opens it");
      }
      if (quantizes_activations_ && ActivationsOf(scheme).is_null()) {
        return BadRequest(Spell(option::kActivations),
                          " is for fp8-row, fp8-128x128, int8-row, mxfp8 and mxfp4, not ",
                          ToString(scheme));
      }
    }
    return absl::OkStatus();
  }

  bool Divides(const Scheme& scheme, std::uint64_t, std::uint64_t columns) const override {
    if (scheme.tile.columns == Tile::kAll || (scheme.tile.rows != 1 && !quantizes_activations_))
      return true;
    return columns % scheme.tile.columns == 0;
  }

  // A loader holds float scales in the model's type, so they are chosen among its values.
  Coding CodingOf(const Scheme& scheme, Type dense) const override {
    Coding coding(scheme);
    if (scheme.scale == Type::kF32 && BitWidth(dense) == 16) coding.scheme.scale = dense;
    coding.inverts_tensor_scale = scheme.has_tensor_scale;
    if (PacksIntegers(scheme)) {
      // The loader takes unsigned elements and zero points for signed ones with an offset.
      coding.scheme.layout.offset_binary = !HasZeroPoints(scheme);
      if (HasZeroPoints(scheme))
        coding.zero_point_words = {BitWidth(scheme.element), /*runs_down=*/true};
      coding.row_unit = 4;
    }
    return coding;
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Coding& coding = *tensor.storage.coding;
    const Scheme& scheme = coding.scheme;
    std::vector<Part> parts;
    if (PacksIntegers(scheme)) {
      parts = {ElementsPart(tensor, "_packed", Type::kS32), {kShape, "_shape", Type::kS64, {2}}};
    } else if (BitWidth(scheme.element) < 8) {
      parts = {ElementsPart(tensor, "_packed", Type::kU8)};
    } else {
      parts = {ElementsPart(tensor, "", scheme.element)};
    }
    parts.push_back({kScales, "_scale", HasPowersOfTwo(scheme) ? Type::kU8 : scheme.scale,
                     HasOneTile(coding.scheme) ? Shape{1} : ScaleShape(coding, tensor.shape)});
    if (HasZeroPoints(scheme)) {
      Shape words = parts.back().shape;
      words[0] = static_cast<std::int64_t>(
          WordCount(static_cast<std::uint64_t>(words[0]), BitWidth(scheme.element)));
      parts.push_back({kZeroPoints, "_zero_point", Type::kS32, std::move(words)});
    }
    if (scheme.has_tensor_scale) parts.push_back({kTensorScale, "_global_scale", Type::kF32, {1}});
    return parts;
  }

  absl::Status CheckLayers(const Layers& layers) const override {
    const std::set<std::string> experts = ExpertSchemes(layers);
    if (experts.size() > 1)
      return Refusal(
          "the experts of a mixture must all get one scheme, in blocks that divide all of their "
          "rows");
    for (const auto& [name, members] : layers.quantized) {
      const Scheme scheme = Named(name);
      const bool is_packed = PacksIntegers(scheme) || BitWidth(scheme.element) < 8;
      // It joins the experts into one tensor by a path of its own, which drops NVFP4's tensor
      // scale, takes fp8 only by rows, and looks for packed ones even if they are dense.
      const bool joins_experts = experts.count("") != 0 ? IsFloat(scheme.element) && !is_packed
                                 : is_packed
                                     ? !scheme.has_tensor_scale && !HasZeroPoints(scheme)
                                     : IsFloat(scheme.element) && scheme.tile.columns == Tile::kAll;
      if (!joins_experts && experts.count("") + experts.count(name) != 0) {
        return Refusal("transformers does not load ",
                       experts.count("") != 0 ? "dense experts beside " : "a mixture's experts in ",
                       name, " rightly; give them mxfp4, int4-gN or fp8-row, as in ",
                       Spell(option::kOverrides), " '*.experts.*=mxfp4', or use ",
                       Spell(option::kLayout, "fp8"), " for tiles of fp8");
      }
      if (DequantizesOnLoad(layers)) continue;
      if (BitWidth(scheme.scale) == 8 && layers.dtype != Type::kBF16) {
        return Refusal("with ", Spell(option::kActivations),
                       " or several schemes, transformers runs ", name,
                       " only in a bf16 model; convert it ", Spell(option::kTo, "bf16"), " first");
      }
      if (is_packed && layers.reads_dense_weights) {
        return Refusal("with ", Spell(option::kActivations),
                       " or several schemes, transformers does not load ", Quote(layers.model_type),
                       " in ", name, "; use one scheme");
      }
    }
    return absl::OkStatus();
  }

  Json ConfigOf(const Layers& layers) const override {
    Json groups = Json::object();
    std::set<std::string> formats;
    const auto add_group = [&](const std::string& name, Json targets) {
      const Scheme scheme = Named(name);
      formats.insert(FormatOf(scheme));
      const std::string key = Concat("group_", groups.size());
      groups[key] = {
          {"format", FormatOf(scheme)},
          {"targets", std::move(targets)},
          {"weights", WeightsOf(scheme)},
          {"input_activations", quantizes_activations_ ? ActivationsOf(scheme) : Json()}};
    };
    for (const std::string& name : ExpertSchemes(layers)) {
      if (!name.empty() && layers.quantized.size() > 1) add_group(name, Json::array({kExperts}));
    }
    const auto most =
        std::max_element(layers.quantized.begin(), layers.quantized.end(),
                         [](auto& a, auto& b) { return a.second.size() < b.second.size(); });
    Patterns for_dense(layers.wrappers);
    for (auto [name, members] : layers.quantized) {
      for_dense.Avoid(members);
      members.erase(std::remove_if(members.begin(), members.end(), IsExpert), members.end());
      Json targets = Json::array();
      if (name == most->first) {
        targets.push_back("Linear");  // A loader looks at names before it looks at classes.
      } else {
        Patterns patterns(layers.wrappers);
        for (const auto& other : layers.quantized) {
          if (other.first != name) patterns.Avoid(other.second);
        }
        patterns.Add(members, targets);
      }
      if (!targets.empty()) add_group(name, std::move(targets));
    }
    Json ignore = Json::array();
    if (std::count(layers.dense.begin(), layers.dense.end(), "lm_head") == 0)
      ignore.push_back("lm_head");
    for_dense.Add(layers.dense, ignore);
    ignore.push_back(layers.tied_heads);
    Json config = {{"quant_method", "compressed-tensors"},
                   {"quantization_status", "compressed"},
                   {"format", formats.size() == 1 ? *formats.begin() : "mixed-precision"},
                   {"config_groups", std::move(groups)},
                   {"ignore", std::move(ignore)}};
    if (DequantizesOnLoad(layers)) config["dequantize"] = true;
    return config;
  }

 private:
  // Otherwise transformers does it in the first call, always to bf16, and only in layers that it
  // finds by name. That serves the usual language models. Doing it while loading serves any, in one
  // scheme.
  bool DequantizesOnLoad(const Layers& layers) const {
    return layers.quantized.size() == 1 && !quantizes_activations_ &&
           !(layers.is_causal_lm && layers.dtype == Type::kBF16);
  }

  // vLLM takes integers that meet float activations only in words.
  bool PacksIntegers(const Scheme& scheme) const {
    return IsInteger(scheme.element) && !quantizes_activations_;
  }

  // Null if it has none.
  const char* FormatOf(const Scheme& scheme) const {
    const Type element = scheme.element;
    if (!HasScales(scheme) || scheme.unit_bits != 0) return nullptr;
    if (scheme.has_tensor_scale)
      return scheme.scale == Type::kF8E4M3FN ? "nvfp4-pack-quantized" : nullptr;
    if (HasPowersOfTwo(scheme)) {
      if (element == Type::kF8E4M3FN) return "mxfp8-quantized";
      if (element == Type::kF6E2M3FN) return "mxfp6-pack-quantized";
      return element == Type::kF4E2M1FN ? "mxfp4-pack-quantized" : nullptr;
    }
    const Tile& tile = scheme.tile;
    if (element == Type::kF8E4M3FN)
      return tile.rows != 1 || HasRowTiles(scheme) ? "float-quantized" : nullptr;
    if (!IsInteger(element) || (BitWidth(element) != 8 && BitWidth(element) != 4) ||
        scheme.codebook != nullptr || tile.rows != 1)
      return nullptr;
    return PacksIntegers(scheme) ? "pack-quantized" : "int-quantized";
  }

  static Json WeightsOf(const Scheme& scheme) {
    Json weights = {{"num_bits", BitWidth(scheme.element)},
                    {"type", IsFloat(scheme.element) ? "float" : "int"},
                    {"symmetric", !HasZeroPoints(scheme)},
                    {"dynamic", false}};
    const Tile& tile = scheme.tile;
    if (tile.columns == Tile::kAll) {
      weights["strategy"] = tile.rows == 1 ? "channel" : "tensor";
    } else if (tile.rows != 1) {
      weights["strategy"] = "block";
      weights["block_structure"] = {tile.rows, tile.columns};
    } else {
      weights["strategy"] = scheme.has_tensor_scale ? "tensor_group" : "group";
      weights["group_size"] = tile.columns;
    }
    if (BitWidth(scheme.scale) == 8) {
      weights["scale_dtype"] = HasPowersOfTwo(scheme) ? "torch.uint8" : "torch.float8_e4m3fn";
    }
    return weights;
  }

  // Null where the loader would need calibration, or has no kernel.
  static Json ActivationsOf(const Scheme& scheme) {
    Scheme dynamic = scheme;
    dynamic.tile.rows = 1;
    const int bits = BitWidth(scheme.element);
    const bool has_kernel = HasPowersOfTwo(scheme)
                                ? bits != 6
                                : bits == 8 && (HasRowTiles(scheme) || scheme.tile.rows == 128);
    if (!has_kernel || HasZeroPoints(scheme)) return {};
    Json activations = WeightsOf(dynamic);
    activations["dynamic"] = true;
    if (HasRowTiles(scheme)) activations["strategy"] = "token";
    return activations;
  }

  bool quantizes_activations_;
};

const LoaderLayout& Loader(bool quantizes_activations) {
  static const CompressedTensors weights_only(false), with_activations(true);
  return quantizes_activations ? with_activations : weights_only;
}

}  // namespace

Tool CompressedTensorsTool() {
  Tool tool;
  tool.endings = {{".weight_scale", Ending::kCertain},
                  {".weight_global_scale", Ending::kCertain},
                  {".weight_zero_point", Ending::kCertain},
                  {".weight_packed", Ending::kCertain},
                  {".weight_g_idx", Ending::kCertain},
                  {".weight_shape", Ending::kCompanion},
                  {".input_zero_point", Ending::kCompanion},
                  {".input_global_scale", Ending::kCompanion},
                  {"_scale", Ending::kCompanion}};
  tool.methods = {"compressed-tensors"};
  tool.see_config = SeeCompressedTensorsConfig;
  tool.read = ReadCompressedTensors;
  tool.scale_suffixes = {"_scale"};
  tool.leftovers = {"input_global_scale", "input_zero_point"};
  tool.run_scales = {"*.[qkv]_scale", "*.kv_scale", "*.prob_scale", "*.[qkv]_zero_point"};
  tool.output = {OutputLayout::kCompressedTensors, "compressed-tensors", Loader};
  return tool;
}

}  // namespace numcast::checkpoint
