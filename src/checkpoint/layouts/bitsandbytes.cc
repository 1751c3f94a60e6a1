// bitsandbytes' NF4, which keeps the shape and the size of its blocks as JSON in a tensor.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

absl::StatusOr<bool> Read(const Stored& entry, WeightFinder& finder) {
  if (entry.type != Type::kU8) return false;
  const std::string& name = entry.name;
  const Stored* state = finder.Find(name + ".quant_state.bitsandbytes__nf4");
  if (state == nullptr) return false;
  const Stored *scales = finder.Find(name + ".absmax"),
               *codebook = finder.Find(name + ".quant_map");
  if (scales == nullptr || codebook == nullptr) return true;
  NUMCAST_ASSIGN_OR_RETURN(const auto entries, finder.ReadAs<float>(*codebook));
  if (!std::equal(entries.begin(), entries.end(), std::begin(kNf4Codebook),
                  std::end(kNf4Codebook))) {
    return finder.Disagrees(*codebook, "is not NF4's codebook");
  }
  NUMCAST_ASSIGN_OR_RETURN(const Json json, finder.ReadObject(*state));
  const Json sizes = json.value("shape", Json()), block = json.value("blocksize", Json());
  const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size != 0; };
  if (!sizes.is_array() || sizes.empty() || !std::all_of(sizes.begin(), sizes.end(), is_size) ||
      !is_size(block) || block > 1 << 20) {
    return finder.Disagrees(*state, "does not give a shape and a block size");
  }
  Weight weight = {
      entry, name, sizes.get<Shape>(), Coding(*SchemeFromName("nf4")), {{kScales, scales}}};
  Tile& tile = weight.coding.scheme.tile;
  tile.columns = block.get<std::size_t>();
  tile.crosses_rows = static_cast<std::uint64_t>(weight.shape.back()) % tile.columns != 0;
  const absl::StatusOr<std::size_t> count = ElementCount(Type::kF64, weight.shape);
  if (!count.ok() || DivideUp(*count, 2) != entry.count)
    return finder.Disagrees(entry, "does not hold ", weight.shape, " values");
  finder.Spend(*state);
  finder.Spend(*codebook);

  if (const Stored* map = finder.Find(name + ".nested_quant_map")) {
    const Stored* outer = finder.Find(name + ".nested_absmax");
    const Json bias = json.value("nested_offset", Json());
    if (outer == nullptr || outer->type != Type::kF32 || map->count != 256 ||
        outer->count != DivideUp(scales->count, Coding::kNestedRun) || !bias.is_number() ||
        json.value("nested_blocksize", Json()) != Coding::kNestedRun) {
      return finder.Disagrees(*scales, "does not have nested scales in runs of ",
                              Coding::kNestedRun);
    }
    weight.parts[kOuterScales] = outer;
    weight.coding.scale_bias = bias.get<float>();
    NUMCAST_ASSIGN_OR_RETURN(weight.coding.scale_map, finder.ReadAs<float>(*map));
    finder.Spend(*map);
  }
  return finder.Add(weight);
}

}  // namespace

Tool BitsAndBytesTool() {
  Tool tool;
  tool.endings = {{".quant_state.bitsandbytes__nf4", Ending::kCertain},
                  {".quant_state.bitsandbytes__fp4", Ending::kCertain},
                  {".quant_state", Ending::kCertain},
                  {".quant_map", Ending::kCertain},
                  {".nested_quant_map", Ending::kCertain},
                  {".nested_absmax", Ending::kCertain},
                  {".SCB", Ending::kCertain},
                  {".absmax", Ending::kCompanion}};
  tool.methods = {"bitsandbytes"};
  tool.read = Read;
  return tool;
}

}  // namespace numcast::checkpoint
