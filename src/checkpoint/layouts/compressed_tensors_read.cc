#include "checkpoint/layouts/compressed_tensors_read.h"

#include <nlohmann/json.hpp>

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

void SeeWeights(const Json& weights, Declaration& declared) {
  const Json strategy = weights.value("strategy", Json());
  if (strategy == "tensor") declared.AddTile({Tile::kAll, Tile::kAll});
  if (strategy == "channel") declared.AddTile({1, Tile::kAll});
  if (strategy != "tensor" && strategy != "channel") {
    // Old configs have a text here, and groups of -1 for whole rows.
    const Json block = weights.value("block_structure", Json());
    const Json group = weights.value("group_size", Json());
    if (!block.is_string()) declared.AddTile("block_structure", block);
    if (!group.is_null() && group != -1) declared.AddTile("group_size", Json::array({1, group}));
  }
  declared.zero_points.insert(weights.value("symmetric", Json()) == false);
  // With "weight" or "static", the columns were quantized in another order but kept their groups.
  const Json order = weights.value("actorder", Json());
  declared.group_indices.insert(order == true || order == "group" || order == "dynamic");
  const Json width = weights.value("num_bits", Json());
  if (width.is_number_unsigned()) declared.bits.insert(width.get<std::int64_t>());
}

absl::StatusOr<bool> ReadPackedFloats(const Stored& packed, const std::string& name,
                                      const Stored& scales, WeightFinder& finder) {
  const Stored* global = finder.Find(name + "_global_scale");
  const bool is_fp6 = global == nullptr && scales.count * 24 == packed.count;
  const std::int64_t bytes = packed.shape[1];
  Weight weight = {packed,
                   name,
                   {packed.shape[0], is_fp6 ? bytes / 3 * 4 : bytes * 2},
                   Coding(*SchemeFromName(global != nullptr ? "nvfp4"
                                          : is_fp6          ? "mxfp6e2m3"
                                                            : "mxfp4")),
                   {{kScales, &scales}}};
  if (global != nullptr) {
    if (global->type != Type::kF32 || global->count != 1)
      return finder.Disagrees(*global, "is not one f32");
    weight.coding.inverts_tensor_scale = true;
    weight.parts[kTensorScale] = global;
  }
  return finder.Add(weight);
}

absl::Status AddZeroPoints(Weight& weight, const Stored& zero_points, const WeightFinder& finder) {
  Scheme& scheme = weight.coding.scheme;
  scheme.zero_point = ZeroPoint::kElement;
  weight.parts[kZeroPoints] = &zero_points;
  Shape shape = weight.scales().shape;
  // They have a byte each beside elements that do, and in the files of early versions.
  if (zero_points.type == Type::kS8 || !scheme.layout.offset_binary || shape.size() != 2) {
    scheme.zero_point_type = Type::kS8;
    return finder.Expect(zero_points, Type::kS8, shape);
  }
  if (finder.declared().zero_points == std::set{false})
    return finder.Disagrees(zero_points, "is there, though ", finder.declared().path,
                            " has symmetric weights");
  // Elements and zero points have the same offset, so as unsigned numbers they have the same
  // difference.
  const int bits = BitWidth(scheme.element);
  scheme.element = EncodingsOf(scheme).elements.type;
  scheme.layout.offset_binary = false;
  weight.coding.zero_point_words = {bits, /*runs_down=*/true};
  shape[0] = static_cast<std::int64_t>(WordCount(static_cast<std::uint64_t>(shape[0]), bits));
  return finder.Expect(zero_points, Type::kS32, shape);
}

absl::StatusOr<bool> AddIntegers(Weight& weight, WeightFinder& finder) {
  const Declaration& declared = finder.declared();
  NUMCAST_RETURN_IF_ERROR(finder.FindTile(weight));
  if (const Stored* zero_points = finder.Find(weight.name + "_zero_point")) {
    NUMCAST_RETURN_IF_ERROR(AddZeroPoints(weight, *zero_points, finder));
  } else if (declared.zero_points == std::set{true}) {
    return finder.Lacks(weight.elements, weight.name + "_zero_point");
  }
  if (const Stored* indices = finder.Find(weight.name + "_g_idx")) {
    NUMCAST_RETURN_IF_ERROR(finder.AddGroupIndices(weight, *indices));
  } else if (declared.group_indices == std::set{true}) {
    return finder.Lacks(weight.elements, weight.name + "_g_idx");
  }
  return finder.Add(weight);
}

absl::StatusOr<bool> ReadPackedIntegers(const Stored& packed, const std::string& name,
                                        const Stored& scales, WeightFinder& finder) {
  const Stored* shape = finder.Find(name + "_shape");
  if (packed.type != Type::kS32 || shape == nullptr) return true;
  if (shape->count != 2 || !IsInteger(shape->type))
    return finder.Disagrees(*shape, "is not two integers");
  NUMCAST_ASSIGN_OR_RETURN(const Shape sizes, finder.ReadAs<std::int64_t>(*shape));
  for (const Type element : {Type::kS8, Type::kS4, Type::kS2}) {
    const std::int64_t per_word = 32 / BitWidth(element);
    if (sizes[0] != packed.shape[0] || sizes[1] <= 0 ||
        (sizes[1] - 1) / per_word + 1 != packed.shape[1] || !finder.HasBits(BitWidth(element)))
      continue;
    Weight weight = {packed, name, sizes, Coding(Scheme{element}), {{kScales, &scales}}};
    weight.coding.scheme.layout.offset_binary = true;
    weight.coding.row_unit = 4;
    finder.Spend(*shape);
    return AddIntegers(weight, finder);
  }
  return finder.Disagrees(packed, "does not hold a matrix of ", sizes,
                          " in the config's 2, 4 or 8 bits");
}

}  // namespace

void SeeCompressedTensorsConfig(const Json& config, Declaration& declared) {
  ForEachMember(config, [&](std::string_view key, const Json& value) {
    // Rotated or sparse weights need more than their scales.
    if (key == "transform_config" && !value.empty()) declared.Reject(key, value);
    if (key == "sparsity_config" && value.is_object() &&
        value.value("format", Json("dense")) != "dense")
      declared.Reject(key, value);
    if (key == "kv_cache_scheme" && !value.empty()) declared.quantizes_cache = true;
    if (key == "weights" && value.is_object()) SeeWeights(value, declared);
  });
  if (declared.method == "compressed-tensors")
    declared.quantizes_only_cache = declared.quantizes_cache && declared.zero_points.empty();
}

absl::StatusOr<bool> ReadCompressedTensors(const Stored& elements, WeightFinder& finder) {
  const std::optional<std::string> name = Without(elements.name, "_packed");
  if (!name) {
    if (elements.type != Type::kS8) return false;
    std::optional<Weight> weight = finder.FindScaledBytes(elements);
    return weight ? AddIntegers(*weight, finder) : false;
  }
  const Stored* scales = finder.Find(*name + "_scale");
  if (scales == nullptr || elements.shape.size() != 2) return true;
  return elements.type == Type::kU8 ? ReadPackedFloats(elements, *name, *scales, finder)
                                    : ReadPackedIntegers(elements, *name, *scales, finder);
}

}  // namespace numcast::checkpoint
