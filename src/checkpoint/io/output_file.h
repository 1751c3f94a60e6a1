// A file, device or pipe that is written by offset.
#ifndef NUMCAST_CHECKPOINT_IO_OUTPUT_FILE_H_
#define NUMCAST_CHECKPOINT_IO_OUTPUT_FILE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "checkpoint/io/file_system.h"

namespace numcast::checkpoint {

class OutputFile {
 public:
  // Drops all that it gets.
  OutputFile() : is_muted_(true) {}
  // `is_new` if the file was made for us.
  OutputFile(FileSystem& system, std::string name, std::unique_ptr<File> file, bool is_new)
      : system_(&system), name_(std::move(name)), file_(std::move(file)), is_new_(is_new) {}

  const std::string& name() const { return name_; }
  const File& file() const { return *file_; }

  bool is_open() const { return file_ != nullptr; }
  bool is_muted() const { return is_muted_; }
  // A stream must be written in order, by one thread.
  bool is_stream() const { return file_ && !file_->start; }

  absl::Status Reserve(std::uint64_t size);
  absl::Status Write(std::uint64_t offset, absl::Span<const std::byte> bytes);

  // Drops all further writes, since the conversion will be refused.
  void Mute() { is_muted_ = true; }

  absl::StatusOr<FileStatus> Finish(bool waits_for_disk);
  void Close() { file_.reset(); }

 private:
  FileSystem* system_ = nullptr;
  std::string name_;
  std::unique_ptr<File> file_;
  bool is_new_ = false;
  std::atomic<bool> is_muted_ = false;
  std::atomic<std::uint64_t> size_ = 0;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_OUTPUT_FILE_H_
