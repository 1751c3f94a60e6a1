// Chooses what each tensor becomes, as someone who wants a working model would.
#ifndef NUMCAST_CHECKPOINT_CONVERT_SELECTION_H_
#define NUMCAST_CHECKPOINT_CONVERT_SELECTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/convert/loader_rules.h"
#include "checkpoint/convert/patterns.h"
#include "checkpoint/convert/survey.h"
#include "checkpoint/convert/targets.h"
#include "checkpoint/convert/weighting.h"
#include "checkpoint/io/name_list.h"

namespace numcast::checkpoint {

struct Decision {
  Format to;
  std::optional<Reason> left_alone = {};  // Why it is copied instead.
};

class Selection {
 public:
  // `recipe` is null unless the output is GGUF.
  Selection(const ConvertOptions& options, const Targets& targets, const Survey& survey,
            const ImportanceTable& importance, GgufRecipe* recipe);

  const Targets& targets() const { return targets_; }
  const Survey& survey() const { return survey_; }
  GgufRecipe* recipe() const { return recipe_; }
  Weighting& weighting() { return weighting_; }
  // Whether the tensors of another tool are read as quantized. Otherwise their parts are copied.
  bool undoes_quantization() const { return undoes_quantization_; }

  // Lets CheckPatterns and CheckResult count the tensors of an earlier model too.
  void Continue(const Selection& earlier) {
    patterns_ = earlier.patterns_;
    converted_ = earlier.converted_;
  }

  // Null unless a model gets schemes in a layout that loaders open.
  const LoaderRules* rules() const { return rules_ ? &*rules_ : nullptr; }

  // Call it once, before Judge. For such a model it reads every header.
  absl::Status Preview(const Checkpoint& checkpoint);

  // `is_apart` for a tensor beside the model, such as an adapter's.
  absl::StatusOr<Decision> Judge(const Tensor& tensor, bool is_apart = false);

  // Call these when Judge has seen every tensor once.
  //
  // Fails for a pattern that took no effect.
  absl::Status CheckPatterns() const { return patterns_.Check(converted_ != 0); }
  // Names the tensors that the output's layout kept from their target.
  void NoteExceptions(std::vector<std::string>& notes) const;
  // Fails if the input's quantization is unknown.
  absl::Status CheckOtherTools(const std::string& path) const;
  // Also fails if nothing is left to convert.
  absl::Status CheckResult(const std::string& path) const;

 private:
  bool IsClaimed(const Tensor& tensor) const;
  Decision Choose(const Tensor& tensor, const Format& wanted, bool is_apart);
  std::optional<Reason> FindReason(const Tensor& tensor, const Format& to, bool is_apart);
  std::optional<Reason> ApplyDefaults(const Tensor& tensor, const Format& to) const;
  bool WouldGrow(const Tensor& tensor, const Scheme& scheme) const;
  std::string WayOut(Reason reason) const;

  const Targets& targets_;
  const Survey& survey_;
  GgufRecipe* recipe_;
  Weighting weighting_;
  NamePatterns patterns_;
  std::optional<LoaderRules> rules_;
  const bool has_includes_, has_unscaled_;
  bool undoes_quantization_ = false;
  std::uint64_t converted_ = 0, quantized_ = 0;
  std::map<Reason, NameList> left_alone_;
  std::map<std::string, NameList> fallbacks_;  // By the type that they got.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_SELECTION_H_
