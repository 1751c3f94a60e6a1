// GPTQ, as AutoGPTQ and GPTQModel store it. A weight of N rows and K columns, in G groups, has:
//
//   qweight  s32 [K * bits / 32, N]
//   qzeros   s32 [G, N * bits / 32]   In the first version, each is one too small.
//   scales       [G, N]
//   g_idx    s32 [K]                  The oldest files lack it.
#include <nlohmann/json.hpp>

#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

void SeeSizes(const Json& settings, Declaration& declared) {
  if (const auto bits = settings.find("bits"); bits != settings.end()) {
    if (*bits != 2 && *bits != 3 && *bits != 4 && *bits != 8) return declared.Reject("bits", *bits);
    declared.bits.insert(bits->get<std::int64_t>());
  }
  if (const auto group = settings.find("group_size"); group != settings.end())
    declared.AddGroup("group_size", *group);
}

void SeeConfig(const Json& config, Declaration& declared) {
  if (declared.method != "gptq") return;
  SeeSizes(config, declared);
  if (declared.bits.empty()) declared.Reject("bits", Json());
  if (!config.contains("group_size")) declared.Reject("group_size", Json());
  // Settings for some layers, by patterns.
  for (const Json& settings : config.value("dynamic", Json())) SeeSizes(settings, declared);

  const Json format = config.value("checkpoint_format", config.value("format", Json("gptq")));
  if (format != "gptq" && format != "gptq_v2") declared.Reject("format", format);
  declared.zero_points_lack_one = format == "gptq";
  for (const auto& [key, usual] : {std::pair("is_marlin_format", Json(false)),
                                   {"pack_dtype", Json("int32")},
                                   {"rotation", Json()}}) {
    if (const Json value = config.value(key, usual); value != usual) declared.Reject(key, value);
  }
  // With static groups, the columns were quantized in another order but kept their groups.
  declared.group_indices = {config.value("desc_act", Json()) == true &&
                            config.value("static_groups", Json()) != true};
}

absl::StatusOr<bool> Read(const Stored& words, WeightFinder& finder) {
  const Declaration& declared = finder.declared();
  const std::optional<std::string> layer = Without(words.name, "qweight");
  if (!layer || declared.method != "gptq") return false;
  const Stored *scales = finder.Find(*layer + "scales"), *zeros = finder.Find(*layer + "qzeros"),
               *indices = finder.Find(*layer + "g_idx");
  if (scales == nullptr) return finder.Lacks(words, *layer + "scales");
  if (zeros == nullptr) return finder.Lacks(words, *layer + "qzeros");
  if (indices == nullptr && declared.group_indices.count(true) != 0)
    return finder.Lacks(words, *layer + "g_idx");
  if (words.type != Type::kS32 || words.shape.size() != 2)
    return finder.Disagrees(words, "is no matrix of s32");
  const std::int64_t rows = words.shape[1];
  if (scales->shape.size() != 2 || scales->shape[1] != rows)
    return finder.Disagrees(*scales, "does not have a column for each of ", rows, " outputs");

  // Layers may differ in their bits, which the size of the zero points tells.
  const auto zeros_shape = [&](int bits) {
    return Shape{scales->shape[0],
                 static_cast<std::int64_t>(WordCount(static_cast<std::uint64_t>(rows), bits))};
  };
  int bits = static_cast<int>(*declared.bits.begin()), fitting = 0;
  for (const std::int64_t each : declared.bits) {
    if (zeros->shape != zeros_shape(static_cast<int>(each))) continue;
    bits = static_cast<int>(each);
    ++fitting;
  }
  NUMCAST_RETURN_IF_ERROR(finder.Expect(*zeros, Type::kS32, zeros_shape(bits)));
  if (fitting > 1) return finder.Disagrees(*zeros, "fits several of the config's numbers of bits");
  const std::uint64_t stored = words.count / static_cast<std::uint64_t>(rows);
  const std::uint64_t columns =
      indices != nullptr ? indices->count : stored * 32 / static_cast<std::uint64_t>(bits);
  if (WordCount(columns, bits) != stored || (bits == 3 && (columns % 32 != 0 || rows % 32 != 0)))
    return finder.Disagrees(words, "does not hold ", columns, " inputs of ", bits,
                            " bits for each output");

  Scheme scheme = {bits == 2 ? Type::kU2 : bits == 8 ? Type::kU8 : Type::kU4};
  scheme.zero_point = ZeroPoint::kElement;
  Weight weight = {words,
                   *layer + "weight",
                   {rows, static_cast<std::int64_t>(columns)},
                   Coding(scheme),
                   {{kScales, scales}, {kZeroPoints, zeros}}};
  weight.coding.has_transposed_parts = true;
  weight.coding.element_words = weight.coding.zero_point_words = {bits};
  weight.coding.zero_point_words.runs_down = true;
  weight.coding.zero_point_words.lacks_one = declared.zero_points_lack_one;
  NUMCAST_RETURN_IF_ERROR(finder.FindTile(weight));
  if (indices != nullptr) NUMCAST_RETURN_IF_ERROR(finder.AddGroupIndices(weight, *indices));
  return finder.Add(weight);
}

}  // namespace

Tool GptqTool() {
  Tool tool;
  tool.endings = {{".qweight", Ending::kCertain},
                  {".qzeros", Ending::kCertain},
                  {".g_idx", Ending::kCompanion}};
  tool.files = {{"quantize_config.json", true, "gptq"}};
  tool.methods = {"gptq"};
  tool.see_config = SeeConfig;
  tool.read = Read;
  return tool;
}

}  // namespace numcast::checkpoint
