// Adds up what became of each tensor, and judges the loss: rounding is what the user asked for, and
// anything worse stops the conversion.
#ifndef NUMCAST_CHECKPOINT_CONVERT_TALLY_H_
#define NUMCAST_CHECKPOINT_CONVERT_TALLY_H_

#include <string>
#include <vector>

#include "checkpoint/io/name_list.h"
#include "checkpoint/layouts/storage.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// Whether this much is enough to refuse the conversion, whatever the other values do.
bool HasRefusedValues(const Loss& loss, const ConvertOptions& options);

// Such a tensor gives up its unimportant columns by design, so its relative error is not judged.
bool IsWeightedAndCoarse(const Importance& importance, const Storage& to);

class Tally {
 public:
  explicit Tally(const ConvertOptions& options);

  Report& report() { return report_; }

  void Add(TensorReport tensor, bool judges_error = true);

  // The message names the tensors, the counts and the ways out.
  absl::Status Judge() const;
  // Notes the loss that the options have accepted.
  void NoteAcceptedLoss();

 private:
  std::vector<std::string> Faults(bool refused) const;

  const ConvertOptions& options_;
  Report report_;
  std::vector<NameList> by_kind_;  // The tensors that have each kind of lost value.
  NameList inaccurate_, coarse_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_TALLY_H_
