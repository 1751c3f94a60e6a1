#include "checkpoint/layouts/claims.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

struct Member {
  std::uint64_t layer;
  Ending::Meaning meaning;
};

Member MemberOf(std::string_view name) {
  const std::string dotted = Concat('.', name);  // So that "weight" ends as "a.weight" does.
  Ending longest = {"", Ending::kWeight};
  for (const Tool& tool : Tools()) {
    for (const Ending& ending : tool.endings) {
      if (ending.text.size() > longest.text.size() &&
          absl::EndsWith(dotted, {ending.text.data(), ending.text.size()})) {
        longest = ending;
      }
    }
  }
  absl::string_view layer(dotted.data(), dotted.size() - longest.text.size());
  absl::ConsumeSuffix(&layer, ".weight");
  return {HashOf({layer.data(), layer.size()}), longest.meaning};
}

bool CouldBeCodes(const Tensor& tensor) {
  const PrimitiveType type = tensor.storage.encoding.type;
  if (type == PrimitiveType::kPred) return false;
  return BitWidth(type) <= 8 || (IsInteger(type) && tensor.shape.size() >= 2);
}

}  // namespace

void OtherQuantization::See(const Tensor& tensor) {
  if (MatchesName(unscaled_, tensor.name)) return;
  SeeEnding(tensor.name);
  strays_.SeeWeight(tensor);
  if (!CouldBeCodes(tensor)) return;
  const Member member = MemberOf(tensor.name);
  if (member.meaning == Ending::kWeight) layers_[member.layer].has_codes = true;
}

absl::Status OtherQuantization::SeeHeader(const Metadata& metadata, const std::string& path) {
  return comfy_.See(metadata, path);
}

void OtherQuantization::SeeAgain(const Tensor& tensor) {
  strays_.SeeNeighbour(tensor.name, tensor.storage.encoding.type);
  if (CouldBeCodes(tensor) && comfy_.Find(tensor.name) != nullptr)
    layers_[MemberOf(tensor.name).layer].is_certain = true;
}

void OtherQuantization::SeeName(const std::string& name) {
  SeeEnding(name);
  if (strays_.has_weights()) strays_.SeeNeighbour(name, std::nullopt);
}

void OtherQuantization::SeeEnding(const std::string& name) {
  const Member member = MemberOf(name);
  if (member.meaning == Ending::kCompanion) layers_[member.layer].has_companion = true;
  if (member.meaning == Ending::kCertain) layers_[member.layer].is_certain = true;
}

bool OtherQuantization::Claims(const std::string& name) const {
  if (layers_.empty() && !strays_.ClaimsAny()) return false;
  const auto found = layers_.find(MemberOf(name).layer);
  return ((found != layers_.end() && found->second.suffices()) || strays_.Claims(name)) &&
         !MatchesName(unscaled_, name);
}

bool OtherQuantization::NeedsScale(const Tensor& tensor) const {
  return IsFp8(tensor.storage.encoding.type) && tensor.shape.size() >= 2 &&
         !MatchesName(unscaled_, tensor.name);
}

bool OtherQuantization::ClaimsAny() const {
  return strays_.ClaimsAny() || std::any_of(layers_.begin(), layers_.end(), [](const auto& layer) {
           return layer.second.suffices();
         });
}

}  // namespace numcast::checkpoint
