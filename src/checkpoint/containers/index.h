// The index of a sharded checkpoint, such as model.safetensors.index.json.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_INDEX_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checkpoint/containers/json.h"

namespace numcast::checkpoint {

inline constexpr JsonLimits kIndexLimits = {1'000'000, JsonLimits::kValues};
inline constexpr std::size_t kMaxShards = 10'000;

struct Index {
  struct Shard {
    std::string name;               // A relative path that stays in the index's folder.
    std::vector<std::size_t> rows;  // In `tensors`.
  };

  // The tensor's row.
  std::optional<std::size_t> Find(std::string_view tensor) const;
  const Shard* FindShard(std::string_view name) const;

  std::vector<Shard> shards;                                // Sorted.
  std::deque<std::pair<std::string, std::size_t>> tensors;  // Sorted, each with its shard.
  std::shared_ptr<const Json> others;                       // All but the weight_map.
};

absl::StatusOr<Index> ReadIndex(const Source& file);
absl::StatusOr<Index> ReadIndex(const FileSystem& system, const std::string& path);

// Writes an index that keeps the old one's other fields.
class IndexWriter {
 public:
  // `file` is for messages.
  IndexWriter(const std::string& file, TextSink write);

  void Add(std::string_view tensor, const std::string& shard);
  // Fails if ReadIndex would refuse the result.
  absl::Status Finish(const Index& old, std::uint64_t total_size);

 private:
  JsonWriter writer_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_INDEX_H_
