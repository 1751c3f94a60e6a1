// The index of a sharded checkpoint, such as model.safetensors.index.json.
#ifndef NUMCAST_CLI_CHECKPOINT_INDEX_H_
#define NUMCAST_CLI_CHECKPOINT_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/checkpoint/json.h"

namespace numcast::cli {

inline constexpr JsonLimits kIndexLimits = {1'000'000, JsonLimits::kValues};
inline constexpr std::size_t kMaxShards = 10'000;

struct Index {
  struct Shard {
    std::string name;               // A relative path that stays in the index's folder.
    std::vector<std::size_t> rows;  // In `tensors`.
  };

  // The tensor's row.
  std::optional<std::size_t> Find(std::string_view tensor) const;

  std::vector<Shard> shards;                                // Sorted.
  std::deque<std::pair<std::string, std::size_t>> tensors;  // Sorted, each with its shard.
  // JSON for the members of "metadata" but total_size, and for the other outer ones. A comma comes
  // before each.
  std::deque<char> metadata, others;
};

Index ReadIndex(const Source& file);

// Writes an index that keeps the old one's other fields. Fails if ReadIndex would refuse it.
class IndexWriter {
 public:
  // `file` is for messages.
  IndexWriter(const std::string& file, TextSink write);

  void Add(std::string_view tensor, std::string_view shard);
  void Finish(const Index& old, std::uint64_t total_size);

 private:
  void Write(std::string_view text);

  JsonLimitCheck check_;
  TextSink write_;
  bool is_first_ = true;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_INDEX_H_
