// Chooses the tensors to convert, as someone who wants a working model would.
#ifndef NUMCAST_CHECKPOINT_SELECTION_H_
#define NUMCAST_CHECKPOINT_SELECTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "checkpoint/layouts/other_tools.h"
#include "checkpoint/name_list.h"

namespace numcast::checkpoint {

class Selection {
 public:
  explicit Selection(const ConvertOptions& options);

  // Reads every header, since a choice can depend on the tensors of other shards.
  absl::Status Survey(const FileSystem& system, const Checkpoint& checkpoint);

  // Why the tensor is to be copied, if it is.
  std::optional<Reason> Judge(const Tensor& tensor);

  // Call these when Judge has seen every tensor once.
  //
  // A pattern that matched none may be a slip, which is an error if nothing is left to convert or
  // if the original is about to be lost.
  absl::Status CheckPatterns(bool replaces_input, std::vector<std::string>& notes) const;
  // Fails if another tool has quantized the checkpoint, or if nothing is left to convert.
  absl::Status CheckResult(const std::string& path) const;

 private:
  struct Pattern {
    std::string text;
    bool includes;
    bool matched = false;
  };

  bool IsChosen(const std::string& name);
  std::optional<Reason> FindReason(const Tensor& tensor);
  std::optional<Reason> ApplyDefaults(const Tensor& tensor) const;

  const Format to_;
  const bool has_includes_;
  std::vector<Pattern> patterns_;
  OtherQuantization other_tools_;
  std::optional<std::string> config_says_;
  bool is_mostly_narrow_ = false;
  std::uint64_t converted_ = 0;
  std::map<Reason, NameList> left_alone_;
  NameList taken_for_plain_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_SELECTION_H_
