// Joins writes that follow one another in a file.
#ifndef NUMCAST_CHECKPOINT_IO_BUFFERED_WRITER_H_
#define NUMCAST_CHECKPOINT_IO_BUFFERED_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "checkpoint/io/output_file.h"

namespace numcast::checkpoint {

// It cuts at offsets that are multiples of its capacity, because the system's file cache can take
// large aligned writes in large pages. What is not flushed is lost. After an error it does nothing.
class BufferedWriter {
 public:
  explicit BufferedWriter(OutputFile& file, std::size_t capacity = 64 << 10)
      : file_(file), capacity_(capacity) {}

  const absl::Status& status() const { return status_; }

  void Write(std::uint64_t offset, absl::Span<const std::byte> bytes) {
    if (file_.is_muted()) return;
    if (offset != end_) Drain();
    end_ = offset;
    buffer_.reserve(capacity_);
    while (!bytes.empty()) {
      const auto head = bytes.subspan(0, capacity_ - static_cast<std::size_t>(end_ % capacity_));
      buffer_.insert(buffer_.end(), head.begin(), head.end());
      bytes.remove_prefix(head.size());
      end_ += head.size();
      if (end_ % capacity_ == 0) Drain();
    }
  }

  // Writes after the last bytes, or at the file's start.
  void operator()(std::string_view text) {
    Write(end_, {reinterpret_cast<const std::byte*>(text.data()), text.size()});
  }

  absl::Status Flush() {
    Drain();
    return status_;
  }

 private:
  void Drain() {
    if (status_.ok()) status_ = file_.Write(end_ - buffer_.size(), buffer_);
    buffer_.clear();
  }

  OutputFile& file_;
  std::size_t capacity_;
  std::vector<std::byte> buffer_;
  std::uint64_t end_ = 0;  // The offset after the buffer's bytes.
  absl::Status status_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_BUFFERED_WRITER_H_
