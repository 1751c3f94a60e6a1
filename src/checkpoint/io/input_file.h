// A file, device or pipe that is read by offset.
#ifndef NUMCAST_CHECKPOINT_IO_INPUT_FILE_H_
#define NUMCAST_CHECKPOINT_IO_INPUT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "checkpoint/io/file_system.h"

namespace numcast::checkpoint {

// Anything but a regular file is a stream: it has no size, and offsets must not go back.
class InputFile {
 public:
  // "-" is standard input.
  static absl::StatusOr<InputFile> Open(const FileSystem& system, const std::string& path);
  // For a file that the user did not name. Opening a pipe could wait for ever.
  static absl::StatusOr<InputFile> OpenRegular(const FileSystem& system, const std::string& path);

  const std::string& name() const { return name_; }
  const FileStatus& status() const { return file_->status; }
  std::optional<std::uint64_t> size() const;

  // `size` bytes, or fewer at the end of the file. They last until the next call.
  absl::StatusOr<absl::Span<const std::byte>> Peek(std::uint64_t offset, std::size_t size);

  // Fails if the file ends first. Threads may share a file that is not a stream.
  absl::Status Read(std::uint64_t offset, absl::Span<std::byte> bytes);

  // Windows does not replace an open file. After this, only name() may be called.
  void Close() { file_.reset(); }

 private:
  InputFile(const FileSystem& system, std::string name, std::unique_ptr<File> file)
      : system_(&system), name_(std::move(name)), file_(std::move(file)) {}

  const FileSystem* system_;
  std::string name_;
  std::unique_ptr<File> file_;
  std::vector<std::byte> window_;
  std::uint64_t window_offset_ = 0;
};

inline std::string_view AsText(absl::Span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The status of the file at `path`, less the access of users whom the folders that a link leads
// into keep out.
FileStatus BehindLink(const FileSystem& system, const std::string& path, FileStatus status);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_INPUT_FILE_H_
