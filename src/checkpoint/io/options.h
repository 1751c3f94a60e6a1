// The options that messages name. Each front end spells them in its own way.
//
//   return BadRequest(Spell(option::kSeed), " needs ", Spell(option::kRounding, "stochastic"));
#ifndef NUMCAST_CHECKPOINT_IO_OPTIONS_H_
#define NUMCAST_CHECKPOINT_IO_OPTIONS_H_

#include <string>
#include <string_view>

#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

namespace option {
inline constexpr Option kTo = {"to"};
inline constexpr Option kRounding = {"rounding"};
inline constexpr Option kOverflow = {"overflow"};
inline constexpr Option kSeed = {"seed"};
inline constexpr Option kScaleRule = {"scale_rule"};
inline constexpr Option kAllowLoss = {"allow_loss", true};
inline constexpr Option kDryRun = {"dry_run", true};
inline constexpr Option kInclude = {"include"};
inline constexpr Option kExclude = {"exclude"};
inline constexpr Option kOverrides = {"overrides"};
inline constexpr Option kUnscaled = {"unscaled"};
inline constexpr Option kSourceTile = {"source_tile"};
inline constexpr Option kLayout = {"layout"};
inline constexpr Option kActivations = {"activations", true};
inline constexpr Option kLoader = {"loader"};
inline constexpr Option kLike = {"like"};
inline constexpr Option kImportance = {"importance"};
inline constexpr Option kBits = {"bits"};
inline constexpr Option kPure = {"pure", true};
inline constexpr Option kOutputTensorType = {"output_tensor_type"};
inline constexpr Option kTokenEmbeddingType = {"token_embedding_type"};
inline constexpr Option kTensorType = {"tensor_type"};
inline constexpr Option kTensorTypeFile = {"tensor_type_file"};
inline constexpr Option kLeaveOutputTensor = {"leave_output_tensor", true};
inline constexpr Option kIncludeWeights = {"include_weights"};
inline constexpr Option kExcludeWeights = {"exclude_weights"};
inline constexpr Option kKeepSplit = {"keep_split", true};
inline constexpr Option kPruneLayers = {"prune_layers"};
inline constexpr Option kOverrideKv = {"override_kv"};
inline constexpr Option kFormat = {"format"};
inline constexpr Option kByteOrder = {"byte_order"};
inline constexpr Option kPacking = {"packing"};
inline constexpr Option kSourceType = {"source_type"};
inline constexpr Option kSourceByteOrder = {"source_byte_order"};
inline constexpr Option kSourcePacking = {"source_packing"};
inline constexpr Option kCount = {"count"};
}  // namespace option

// `value` is one of the library's own words, and never a user's text.
std::string Spell(const Option& option, std::string_view value = "");

// While it lasts, Spell uses this spelling on this thread. A message is then final when it is made,
// so nothing ever has to tell an option from a user's text in it.
class SpellingScope {
 public:
  explicit SpellingScope(OptionSpelling spelling);
  ~SpellingScope();
  SpellingScope(const SpellingScope&) = delete;
  SpellingScope& operator=(const SpellingScope&) = delete;

 private:
  OptionSpelling outer_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_OPTIONS_H_
