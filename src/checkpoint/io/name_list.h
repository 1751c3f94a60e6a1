// Names for a message, of which there may be too many to show.
#ifndef NUMCAST_CHECKPOINT_IO_NAME_LIST_H_
#define NUMCAST_CHECKPOINT_IO_NAME_LIST_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {

class NameList {
 public:
  void Add(std::string_view name, std::string_view remark = "") {
    if (++size_ <= kMostShown) shown_.push_back(Concat(Quote(name), remark));
  }

  std::uint64_t size() const { return size_; }

  // "'a' and 'b'", or "'a', 'b', 'c', 'd' and 5 more".
  std::string ToString(std::size_t most_shown = kMostShown) const {
    std::vector<std::string> words = shown_;
    if (words.size() > most_shown) words.resize(most_shown);
    if (size_ > words.size()) words.push_back(Concat(size_ - words.size(), " more"));
    return Listed(words, "and");
  }

 private:
  static constexpr std::size_t kMostShown = 4;

  std::vector<std::string> shown_;
  std::uint64_t size_ = 0;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_NAME_LIST_H_
