// A checkpoint on disk: a safetensors or GGUF file, an index and its shards, or one array.
#ifndef NUMCAST_CHECKPOINT_MODELS_CHECKPOINT_H_
#define NUMCAST_CHECKPOINT_MODELS_CHECKPOINT_H_

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/containers/index.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/layouts/tensor.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// A build without NUMCAST_NPZ has no code for .npz archives, and ContainerOf refuses them.
#ifdef NUMCAST_WITHOUT_NPZ
inline constexpr bool kHasNpz = false;
#else
inline constexpr bool kHasNpz = true;
#endif

// Judges by the first bytes and by the name. An index counts as safetensors.
absl::StatusOr<Container> ContainerOf(InputFile& input, const Input& options);

// What one file holds, as far as it could be read.
struct Contents {
  std::optional<InputFile> input;
  // The entries of either have become the tensors.
  Header header;
  GgufHeader gguf;
  std::deque<Tensor> tensors;
  absl::Status damage;   // Of the file itself.
  absl::Status missing;  // Names the tensors that the index puts here in vain.
  std::vector<std::string> notes;
};

// Only one file's header is in memory at a time.
class Checkpoint {
 public:
  struct Member {
    std::string path;
    std::string name;  // From the index's folder.
    // Weights beside the model, such as an adapter, which its index neither has nor will get.
    bool is_apart = false;
  };

  // With `takes_folder`, an index brings the folder's other weights along. With `keeps_split`, each
  // part of a GGUF model is a file of its own.
  static absl::StatusOr<Checkpoint> Open(const FileSystem& system, InputFile& input,
                                         const Input& options, bool takes_folder,
                                         bool keeps_split = false);

  const std::string& path() const { return path_; }
  Container container() const { return container_; }
  const std::optional<Index>& index() const { return index_; }
  const std::vector<Member>& files() const { return files_; }
  const std::vector<std::string>& notes() const { return notes_; }
  // The paths of a split GGUF model. Empty for any other checkpoint.
  const std::vector<std::string>& gguf_parts() const { return gguf_parts_; }

  // A split model's numbers are those of its parts.
  absl::StatusOr<InputFile> OpenFile(std::size_t number) const;
  // Leaves out a tensor that the index puts in another shard.
  Contents ReadFile(std::size_t number) const;
  // Fails for damage, and for tensors that are missing.
  absl::StatusOr<Contents> ReadWholeFile(std::size_t number) const;
  // The same for a GGUF model as one file, even if its split is kept.
  absl::StatusOr<Contents> ReadWholeGguf() const;

 private:
  Checkpoint(const FileSystem& system, std::string path)
      : system_(&system), path_(std::move(path)) {}

  absl::Status ReadEntries(Contents& contents) const;
  void AddUnlistedFiles(bool takes_folder);
  void ApplyIndex(std::size_t number, Contents& contents) const;

  const FileSystem* system_;
  std::string path_;
  Container container_ = Container::kSafetensors;
  Input array_options_;
  std::optional<Index> index_;
  std::vector<Member> files_;  // The index's shards come first, in its order.
  std::vector<std::string> notes_;
  std::vector<std::string> gguf_parts_;
};

// The header of the safetensors file at `path`.
absl::StatusOr<Header> ReadHeaderAt(const FileSystem& system, const std::string& path);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_CHECKPOINT_H_
