#include "checkpoint/convert/weighting.h"

namespace numcast::checkpoint {

// A loader's layout has its weights turned before they come here.
bool Weighting::HasInputsAlongRows(const Tensor& tensor) const {
  const std::optional<Family>& family = table_.family();
  if (!family || targets_.loader != nullptr) return true;
  if (tensor.shape.size() == 3) {
    const std::optional<Unstacking> unstacking = family->UnstackingOf(tensor);
    return !family->Has("mxfp4-experts") && !(unstacking && unstacking->is_transposed);
  }
  return family->KindOf(LayerOf(tensor.name).value_or("")) != Family::kConv1D;
}

absl::StatusOr<Importance> Weighting::For(const Tensor& tensor, const Format* to) {
  const bool has_entry = table_.Has(tensor.name);
  matches_any_ |= has_entry;
  if (to == nullptr || !to->scheme) return Importance();
  const Duty duty = recipe_ != nullptr ? recipe_->model().DutyOf(tensor.name) : Duty::kOther;
  Importance importance;
  if (!table_.empty() && TakesImportance(*to)) {
    if (!has_entry) {
      // llama.cpp collects none for these two, unless it is asked to.
      if (duty != Duty::kEmbedding && duty != Duty::kOutput) unmatched_.Add(tensor.name);
    } else if (!HasInputsAlongRows(tensor)) {
      transposed_.Add(tensor.name);
    } else {
      NUMCAST_ASSIGN_OR_RETURN(importance, table_.Of(tensor));
    }
  }
  weights_any_ |= !importance.empty();
  if (!has_entry && recipe_ != nullptr) importance = recipe_->EstimatedImportanceOf(tensor.name);
  if (!importance.empty() || HasScales(*to->scheme)) return importance;
  const std::string type = to->name();
  if (recipe_ != nullptr ? !NeedsImportance(type, duty, targets_.mix) : !NeedsImportance(type))
    return importance;
  return Refusal("tensor ", Quote(tensor.name), " is to be ", type, ", which needs importance; ",
                 table_.empty() ? Concat("give it with ", Spell(option::kImportance))
                                : Concat(table_.source(), " has none for it"),
                 ", or choose another type");
}

absl::Status Weighting::Conclude(std::vector<std::string>& notes) const {
  if (table_.empty()) return absl::OkStatus();
  // Scripts pass one matrix for all of a GGUF model's types, also for those that ignore it.
  const bool is_in_vain = recipe_ != nullptr ? !matches_any_ : !weights_any_;
  if (is_in_vain && transposed_.size() != 0) {
    return Refusal(table_.source(), " cannot weight ", transposed_.ToString(),
                   ", which are stored with a row for each input");
  }
  if (is_in_vain) {
    return Refusal(table_.source(), " matches no tensor",
                   matches_any_ ? " that it could weight" : "", ": it has names such as ",
                   Quote(table_.first_name()),
                   unmatched_.size() != 0 ? ", and the model " + unmatched_.ToString(1) : "");
  }
  if (unmatched_.size() != 0) {
    notes.push_back(
        Printable(Concat(table_.source(), " has no importance for ",
                         Counted(unmatched_.size(), "tensor"), ": ", unmatched_.ToString())));
  }
  if (transposed_.size() != 0) {
    notes.push_back(Concat("importance cannot weight ", Counted(transposed_.size(), "tensor"),
                           " with a row for each input: ", transposed_.ToString()));
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
