// What the table of families tells about the layers of one model.
#ifndef NUMCAST_CHECKPOINT_MODELS_FAMILY_H_
#define NUMCAST_CHECKPOINT_MODELS_FAMILY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checkpoint/containers/config.h"
#include "checkpoint/layouts/loader_layout.h"
#include "checkpoint/models/family_row.h"

namespace numcast::checkpoint {

// How a tensor with a matrix for each expert divides into the weights of their layers.
struct Unstacking {
  std::string experts;             // The name of their module.
  std::vector<std::string> parts;  // The layers of one expert, whose rows follow one another.
  bool is_transposed;
  std::uint64_t rows, columns;  // Of one layer.
};

// The words that the classes of any family may put before a layer's name.
inline std::vector<std::string> UsualWrappers() {
  return {"model", "language_model", "transformer"};
}

// Fails, with the way out, unless the table has a family of that name.
absl::StatusOr<const FamilyRow*> FindFamily(std::string_view name);

// A multimodal model has a row of its own, and one for each model in it. Its own row comes first.
class Family {
 public:
  enum Kind : std::uint8_t { kLinear, kConv1D, kKept, kUnknown };

  // `like` names the family of a model that has no row, and is otherwise empty.
  static absl::StatusOr<Family> Of(const Config& config, const std::string& like);

  std::string name() const { return rows_.front().model_type; }
  bool is_assumed() const { return is_assumed_; }  // Only `like` says so.
  const std::vector<std::string>& wrappers() const { return wrappers_; }
  bool IsIn(Loader loader) const;
  bool Has(std::string_view trait) const;
  // Whether that way of loading, as in Layers::fails, went wrong in the sweep.
  bool Fails(std::string_view way) const;

  Kind KindOf(const std::string& layer) const;
  bool IsTouched(const std::string& layer) const;

  // The same number for the layers that a server fuses into one matrix, and 0 for any other.
  std::uint64_t FusedGroupOf(const std::string& layer) const;
  bool IsLastOfFused(const std::string& layer) const;
  // The same for the layers that share a tensor scale, which is safe wherever they might be fused.
  std::uint64_t ScaleGroupOf(const std::string& layer) const;

  // The layer's own name in the file, and then those that a loader may give it.
  std::vector<std::string> NamesOf(const std::string& layer) const;
  // Whether these have the names that transformers 5 gives them, in place of those that servers
  // read.
  bool AreRenamed(const std::vector<std::string>& layers) const;

  std::optional<Unstacking> UnstackingOf(const Tensor& tensor) const;
  // For one expert's layer: the names of the stacks that a loader may put it in, with its number.
  std::vector<std::pair<std::string, std::size_t>> StacksOf(const std::string& layer) const;

  // With no layers yet. It refers to this object.
  Layers NewLayers() const;

 private:
  using Words = std::vector<std::string>;
  using Rules = std::vector<std::pair<Words, Words>>;
  struct Row {
    explicit Row(const FamilyRow& row);

    std::string model_type;
    Words traits, linear, conv1d, kept, touched, fails;
    Rules fused, renamed, stacked;
  };

  void Add(const FamilyRow& row);
  const Rules::value_type* FusionOf(const std::string& layer) const;

  std::vector<Row> rows_;
  Words wrappers_ = UsualWrappers();
  std::int64_t hidden_size_ = 0;
  bool is_assumed_ = false;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_FAMILY_H_
