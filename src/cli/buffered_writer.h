// Joins writes that follow one another in a file.
#ifndef NUMCAST_CLI_BUFFERED_WRITER_H_
#define NUMCAST_CLI_BUFFERED_WRITER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "cli/output_file.h"

namespace numcast::cli {

// It cuts at offsets that are multiples of its capacity, because the system's file cache can take
// large aligned writes in large pages. What is not flushed is lost.
class BufferedWriter {
 public:
  explicit BufferedWriter(OutputFile& file, std::size_t capacity = 64 << 10)
      : file_(file), capacity_(capacity) {}

  void Write(std::uint64_t offset, absl::Span<const std::byte> bytes) {
    if (offset != end_) Flush();
    end_ = offset;
    buffer_.reserve(capacity_);
    while (!bytes.empty()) {
      const absl::Span<const std::byte> head = bytes.subspan(0, capacity_ - end_ % capacity_);
      buffer_.insert(buffer_.end(), head.begin(), head.end());
      bytes.remove_prefix(head.size());
      end_ += head.size();
      if (end_ % capacity_ == 0) Flush();
    }
  }

  // Writes after the last bytes, or at the file's start.
  void operator()(std::string_view text) {
    Write(end_, {reinterpret_cast<const std::byte*>(text.data()), text.size()});
  }

  void Flush() {
    file_.Write(end_ - buffer_.size(), buffer_);
    buffer_.clear();
  }

 private:
  OutputFile& file_;
  std::size_t capacity_;
  std::vector<std::byte> buffer_;
  std::uint64_t end_ = 0;  // The offset after the buffer's bytes.
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_BUFFERED_WRITER_H_
