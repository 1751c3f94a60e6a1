// AutoAWQ's GEMM packing. A weight of N rows and K columns, in G groups, has:
//
//   qweight  s32 [K, N / 8]
//   qzeros   s32 [G, N / 8]
//   scales       [G, N]
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

void SeeConfig(const Json& config, Declaration& declared) {
  if (declared.method != "awq") return;
  for (const char* key : {"version", "format", "checkpoint_format"}) {
    const Json packing = config.value(key, Json());
    const bool is_gemm =
        packing.is_string() && absl::AsciiStrToLower(packing.get<std::string>()) == "gemm";
    if (!is_gemm && !packing.is_null()) declared.Reject(key, packing);
  }
  if (config.value("backend", Json()) == "llm-awq") declared.Reject("backend", "llm-awq");
  if (config.value("zero_point", Json()) == false) declared.Reject("zero_point", false);
  // The second names are those of quant_config.json.
  if (const Json bits = config.value("bits", config.value("w_bit", Json())); bits != 4)
    declared.Reject("bits", bits);
  declared.AddGroup("group_size", config.value("group_size", config.value("q_group_size", Json())));
  // Some models get a layer that divides an activation by scales, to make up for the next weight.
  declared.own_ending = ".scales";
}

absl::StatusOr<bool> Read(const Stored& words, WeightFinder& finder) {
  const std::optional<std::string> layer = Without(words.name, "qweight");
  if (!layer || finder.declared().method != "awq") return false;
  const Stored *scales = finder.Find(*layer + "scales"), *zeros = finder.Find(*layer + "qzeros");
  if (scales == nullptr || zeros == nullptr)
    return finder.Lacks(words, *layer + (zeros == nullptr ? "qzeros" : "scales"));
  if (words.type != Type::kS32 || words.shape.size() != 2)
    return finder.Disagrees(words, "is no matrix of s32");
  const std::int64_t rows = 8 * words.shape[1];
  if (scales->shape.size() != 2 || scales->shape[1] != rows)
    return finder.Disagrees(*scales, "does not have a column for each of ", rows, " outputs");
  NUMCAST_RETURN_IF_ERROR(finder.Expect(*zeros, Type::kS32, {scales->shape[0], words.shape[1]}));

  Weight weight = {words,
                   *layer + "weight",
                   {rows, words.shape[0]},
                   Coding(*SchemeFromName("uint4-row")),
                   {{kScales, scales}, {kZeroPoints, zeros}}};
  weight.coding.has_transposed_parts = true;
  weight.coding.element_words =
      weight.coding.zero_point_words = {4, /*runs_down=*/true, /*is_interleaved=*/true};
  NUMCAST_RETURN_IF_ERROR(finder.FindTile(weight));
  return finder.Add(weight);
}

}  // namespace

Tool AwqTool() {
  Tool tool;  // Its tensors have GPTQ's names.
  tool.files = {{"quant_config.json", true, "awq"}};
  tool.methods = {"awq"};
  tool.see_config = SeeConfig;
  tool.read = Read;
  return tool;
}

}  // namespace numcast::checkpoint
