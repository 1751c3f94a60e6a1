// The MXFP4 experts of gpt-oss, in blocks of 16 bytes.
#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

absl::StatusOr<bool> Read(const Stored& blocks, WeightFinder& finder) {
  if (blocks.type != PrimitiveType::kU8 || blocks.shape.size() < 3 || blocks.shape.back() != 16)
    return false;
  for (const char separator : {'_', '.'}) {
    const auto name = Without(blocks.name, Concat(separator, "blocks"));
    const Stored* scales = name ? finder.Find(Concat(*name, separator, "scales")) : nullptr;
    if (scales == nullptr) continue;
    Shape shape(blocks.shape.begin(), blocks.shape.end() - 1);
    shape.back() *= 32;
    // transformers, whose names have the underscore, multiplies by the transpose.
    return finder.Add({blocks,
                       *name,
                       shape,
                       Coding(*SchemeFromName("mxfp4")),
                       {{kScales, scales}},
                       separator == '_'});
  }
  return false;
}

}  // namespace

Tool GptOssTool() {
  Tool tool;
  tool.endings = {
      {"_blocks", Ending::kWeight}, {".blocks", Ending::kWeight}, {"_scales", Ending::kCompanion}};
  tool.methods = {"mxfp4"};
  tool.read = Read;
  return tool;
}

}  // namespace numcast::checkpoint
