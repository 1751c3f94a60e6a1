// The importance that a conversion was given, and which of it belongs to a tensor.
#ifndef NUMCAST_CHECKPOINT_MODELS_IMPORTANCE_H_
#define NUMCAST_CHECKPOINT_MODELS_IMPORTANCE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/containers/importance_file.h"
#include "checkpoint/io/file_system.h"
#include "checkpoint/models/family.h"
#include "numcast/quantize_options.h"

namespace numcast::checkpoint {

bool HasImportance(const ConvertOptions& options);

// Its entries have the names that a loader gives the weights, which may differ from a file's.
class ImportanceTable {
 public:
  // It borrows from the options. `family` is that of the model, if that is known. Fails for a
  // weight that is negative or not finite.
  static absl::StatusOr<ImportanceTable> Open(const FileSystem& system,
                                              const ConvertOptions& options,
                                              std::optional<Family> family);

  ImportanceTable() = default;
  ImportanceTable(ImportanceTable&&) = default;
  ImportanceTable(const ImportanceTable&) = delete;

  bool empty() const { return entries_.empty(); }
  const std::string& source() const { return source_; }  // For messages.
  const std::string& first_name() const { return entries_.begin()->first; }
  const std::optional<Family>& family() const { return family_; }

  bool Has(const std::string& name) const { return Find(name).entry != nullptr; }
  // A weight for each column of the tensor, or of each of its matrices, or none if it has no entry.
  // Fails if the entry has another length.
  absl::StatusOr<Importance> Of(const Tensor& tensor) const;

  // What llama-quantize records of an importance matrix.
  std::vector<GgufNewKey> Keys() const;

 private:
  struct Match {
    const TensorImportance* entry = nullptr;
    std::optional<std::size_t> expert = {};  // The entry is of a stack, and the tensor of this one.
  };

  absl::Status Add(const std::string& name, const TensorImportance& entry);
  Match Find(const std::string& name) const;
  const TensorImportance* FindLoaded(const std::string& name) const;
  std::string EssenceOf(const std::string& name) const;

  std::string source_;
  ImportanceFile file_;
  std::optional<Family> family_;
  std::map<std::string, const TensorImportance*> entries_;
  // Null where several entries have one essence.
  std::map<std::string, const TensorImportance*> by_essence_;
  std::size_t pruned_ = 0;  // The entries of dropped layers.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_IMPORTANCE_H_
