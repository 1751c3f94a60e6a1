// Reads the names of formats, containers, layouts, loaders and tiles.
#include "numcast/names.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/models/ggml_mixes.h"
#include "engine/spelling.h"
#include "numcast/checkpoint.h"
#include "numcast/format_cast.h"

namespace numcast::checkpoint {

absl::StatusOr<Format> ParseFormat(std::string_view text) {
  const absl::StatusOr<Scheme> scheme = ParseScheme(text);
  if (scheme.ok()) return Format(*scheme);
  if (const Mix* mix = FindMix(text)) {
    NUMCAST_ASSIGN_OR_RETURN(Format format, ParseScheme(mix->base));
    format.mix = mix->name;
    return format;
  }
  if (internal::Squeezed(text) == kCopyMix) {
    Format format = PrimitiveType::kF32;
    format.mix = kCopyMix;
    return format;
  }
  if (!CandidateTypes(text).empty() || IsP3109Name(text)) {
    NUMCAST_ASSIGN_OR_RETURN(const PrimitiveType type, ParseType(text));
    return Format(type);
  }
  if (CandidateSchemes(text).size() > 1) return scheme.status();
  return BadRequest("unknown type or scheme ", Quote(text),
                    "; the names are such as bf16, f8e4m3fn, int8-row, mxfp4 and q4_k_m");
}

absl::StatusOr<Container> ParseContainer(std::string_view text) {
  const std::string name = internal::Squeezed(text);
  if (name == "npy") return Container::kNpy;
  if (name == "raw") return Container::kRaw;
  return BadRequest("unknown format ", Quote(text), "; use npy or raw");
}

absl::StatusOr<OutputLayout> ParseLayout(std::string_view text) {
  const std::string name = internal::Squeezed(text);
  std::vector<std::string> names;
  for (const Tool& tool : Tools()) {
    if (!tool.output) continue;
    if (name == internal::Squeezed(tool.output->name)) return tool.output->layout;
    names.emplace_back(tool.output->name);
  }
  return BadRequest("unknown layout ", Quote(text), "; use ", Listed(names, "or"));
}

absl::StatusOr<Loader> ParseLoader(std::string_view text) {
  for (const Loader loader : kLoaders) {
    if (internal::Squeezed(text) == internal::Squeezed(Name(loader))) return loader;
  }
  return BadRequest("unknown loader ", Quote(text), "; use transformers, vllm or sglang");
}

absl::StatusOr<Tile> ParseTile(std::string_view text) {
  const std::vector<std::string> sides = absl::StrSplit(internal::Lower(text), 'x');
  Tile tile;
  if (sides.size() != 2 || !absl::SimpleAtoi(sides[0], &tile.rows) ||
      !absl::SimpleAtoi(sides[1], &tile.columns)) {
    return BadRequest("a tile is ROWSxCOLUMNS, such as 128x128 or 1x32, not ", Quote(text));
  }
  return tile;
}

}  // namespace numcast::checkpoint
