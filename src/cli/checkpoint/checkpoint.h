// A checkpoint on disk: one safetensors file, or an index and its shards.
#ifndef NUMCAST_CLI_CHECKPOINT_CHECKPOINT_H_
#define NUMCAST_CLI_CHECKPOINT_CHECKPOINT_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/checkpoint/index.h"
#include "cli/checkpoint/tensor.h"
#include "cli/commands.h"
#include "cli/input_file.h"

namespace numcast::cli {

// The only index in a folder, or else its only safetensors file. Any other path is returned as is.
std::string FindInput(const std::string& path);

// Judges by the first bytes and by the name.
bool IsCheckpoint(InputFile& input, const InputOptions& options);

// Only one file's header is in memory at a time.
class Checkpoint {
 public:
  Checkpoint(InputFile& input, const InputOptions& options);

  const std::string& path() const { return path_; }
  const std::optional<Index>& index() const { return index_; }
  const std::vector<std::string>& files() const { return files_; }

  // `input` is files()[number]. Fails unless it holds the tensors that the index says.
  Header ReadFile(std::size_t number, InputFile& input) const;

 private:
  std::string path_;
  std::optional<Index> index_;
  std::vector<std::string> files_;
};

// For numcast info.
void DescribeCheckpoint(const Checkpoint& checkpoint);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_CHECKPOINT_H_
