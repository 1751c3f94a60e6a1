// A file, device or pipe that is read by offset.
#ifndef NUMCAST_CLI_INPUT_FILE_H_
#define NUMCAST_CLI_INPUT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"

namespace numcast::cli {

// Anything but a regular file is a stream: it has no size, and offsets must not go back.
class InputFile {
 public:
  // "-" is standard input.
  explicit InputFile(const std::string& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const std::string& name() const { return name_; }
  std::optional<std::uint64_t> size() const { return size_; }

  // `size` bytes, or fewer at the end of the file. They last until the next call.
  absl::Span<const std::byte> Peek(std::uint64_t offset, std::size_t size);

  // Fails if the file ends first. Threads may share a file that is not a stream.
  void Read(std::uint64_t offset, absl::Span<std::byte> bytes);

 private:
  std::size_t ReadUpTo(std::uint64_t offset, absl::Span<std::byte> bytes) const;

  std::string name_;
  int descriptor_;
  std::optional<std::uint64_t> size_;
  std::vector<std::byte> window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_INPUT_FILE_H_
