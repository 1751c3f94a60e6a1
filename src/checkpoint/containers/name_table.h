// Finds items by name without copying the names, of which a checkpoint can have 100 MB.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_NAME_TABLE_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_NAME_TABLE_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace numcast::checkpoint {

class NameTable {
 public:
  // The names must stay where they are.
  template <typename Items, typename NameOf>
  NameTable(const Items& items, NameOf name_of) {
    rows_.reserve(items.size());
    for (const auto& item : items) rows_.emplace_back(name_of(item), rows_.size());
    std::sort(rows_.begin(), rows_.end());
  }

  template <typename Items>
  explicit NameTable(const Items& items)
      : NameTable(items, [](const auto& item) -> std::string_view { return item.name; }) {}

  // The position of an item with that name.
  std::optional<std::size_t> Find(std::string_view name) const {
    const auto row = std::lower_bound(rows_.begin(), rows_.end(), Row(name, 0));
    if (row == rows_.end() || row->first != name) return std::nullopt;
    return row->second;
  }

  std::optional<std::string_view> Duplicate() const {
    const auto row = std::adjacent_find(
        rows_.begin(), rows_.end(), [](const Row& a, const Row& b) { return a.first == b.first; });
    if (row == rows_.end()) return std::nullopt;
    return row->first;
  }

 private:
  using Row = std::pair<std::string_view, std::size_t>;

  std::vector<Row> rows_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_NAME_TABLE_H_
