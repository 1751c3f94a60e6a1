// Chooses what each tensor becomes, as someone who wants a working model would.
#ifndef NUMCAST_CHECKPOINT_SELECTION_H_
#define NUMCAST_CHECKPOINT_SELECTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/name_list.h"
#include "checkpoint/survey.h"
#include "checkpoint/targets.h"

namespace numcast::checkpoint {

struct Decision {
  Format to;
  std::optional<Reason> left_alone = {};  // Why it is copied instead.
};

class Selection {
 public:
  Selection(const ConvertOptions& options, const Targets& targets, const Survey& survey);

  const Targets& targets() const { return targets_; }
  const Survey& survey() const { return survey_; }
  // Whether the tensors of another tool are read as quantized. Otherwise their parts are copied.
  bool undoes_quantization() const { return undoes_quantization_; }

  // `is_apart` for a tensor beside the model, such as an adapter's.
  absl::StatusOr<Decision> Judge(const Tensor& tensor, bool is_apart = false);

  // Call these when Judge has seen every tensor once.
  //
  // A pattern that matched none may be a slip, which is an error if nothing is left to convert or
  // if the original is about to be lost.
  absl::Status CheckPatterns(bool replaces_input, std::vector<std::string>& notes) const;
  // Names the tensors that the output's layout kept from their target.
  void NoteExceptions(std::vector<std::string>& notes) const;
  // Fails if the input's quantization is unknown, or if nothing is left to convert.
  absl::Status CheckResult(const std::string& path) const;

 private:
  enum Use { kInclude, kExclude, kOverride };
  struct Pattern {
    std::string text;
    Use use;
    bool matched = false;
  };

  // The target's place among the formats. Nothing if the patterns leave the tensor out.
  std::optional<std::size_t> Match(const std::string& name);
  std::optional<Reason> FindReason(const Tensor& tensor, const Format& to, bool is_apart);
  std::optional<Reason> ApplyDefaults(const Tensor& tensor, const Format& to) const;
  std::optional<Reason> ApplyLoader(const Tensor& tensor, const Scheme& scheme) const;
  absl::Status CheckOtherTools(const std::string& path) const;

  const Targets& targets_;
  const Survey& survey_;
  const bool has_includes_;
  bool undoes_quantization_ = false;
  std::vector<Pattern> patterns_;  // The overrides come first.
  std::uint64_t converted_ = 0, quantized_ = 0;
  std::map<Reason, NameList> left_alone_;
  std::map<std::string, NameList> fallbacks_;  // By the type that they got.
  NameList taken_for_plain_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_SELECTION_H_
