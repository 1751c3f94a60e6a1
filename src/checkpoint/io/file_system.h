// All that the checkpoint library asks of the operating system. A port implements this class.
// Every call that changes something is virtual, so that a test can make it fail.
#ifndef NUMCAST_CHECKPOINT_IO_FILE_SYSTEM_H_
#define NUMCAST_CHECKPOINT_IO_FILE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "checkpoint/io/access.h"

namespace numcast::checkpoint {

struct FileStatus {
  enum Kind { kMissing, kRegular, kFolder, kLink, kNullDevice, kOther };

  Kind kind = kMissing;
  std::uint64_t size = 0;
  std::uint64_t device = 0, number = 0;  // The number is 0 for a pipe or device of Windows.
  std::int64_t modified = 0;             // In nanoseconds.
  bool is_users = false;                 // For a folder: its owner is the user that we run as.
  Access access = {};
  std::uint64_t high_number = 0;  // Windows' ReFS has numbers of 128 bits.

  bool exists() const { return kind != kMissing; }
  bool IsSameFile(const FileStatus& other) const {
    const bool is_known = number != 0 || high_number != 0 || kind == kRegular || kind == kFolder;
    return exists() && other.exists() && is_known && device == other.device &&
           number == other.number && high_number == other.high_number;
  }
};

// An open file. Destroying it closes it.
struct File {
  File(std::intptr_t system_handle, const FileStatus& found)
      : handle(system_handle), status(found) {}
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  std::intptr_t handle;
  FileStatus status;  // When it was opened.
  // Where offset 0 lies. None for a stream, which is read or written in order.
  std::optional<std::uint64_t> start;
  bool is_terminal = false;
};

using FileOr = absl::StatusOr<std::unique_ptr<File>>;

// An error's message is only the system's reason. Threads may share the object.
class FileSystem {
 public:
  // `keeps_waiting` is asked when a signal interrupts a call. If it says no, the call is Cancelled.
  explicit FileSystem(std::function<bool()> keeps_waiting = [] { return true; })
      : keeps_waiting_(std::move(keeps_waiting)) {}
  virtual ~FileSystem() = default;

  // A path that cannot be reached counts as missing. Only the first follows a last symbolic link.
  FileStatus Find(const std::string& path) const;
  FileStatus FindEntry(const std::string& path) const;

  absl::StatusOr<std::vector<std::string>> List(const std::string& folder) const;  // Sorted.
  // Absolute and without links, as far as it exists.
  std::string RealPath(const std::string& path) const;
  absl::Status CheckWritable(const std::string& path) const;

  // "-" is standard input.
  FileOr OpenToRead(const std::string& path) const;
  // Fewer bytes only at the end of the file.
  absl::StatusOr<std::size_t> Read(const File& file, std::uint64_t offset,
                                   absl::Span<std::byte> bytes) const;

  // Opens a pipe, a device, a name of a descriptor, or "-" for standard output. Null for all else.
  FileOr OpenDirectly(const std::string& path) const;

  // Both make a new file, with the owner, permissions and ACL of `model` if that exists, as far as
  // `permissions` allows. The first has no name, so that it vanishes with the process. It is null
  // if the system has none to give.
  virtual FileOr CreateUnnamed(const std::string& folder, const std::string& model,
                               const Permissions& permissions);
  virtual FileOr Create(const std::string& path, const std::string& model,
                        const Permissions& permissions);
  virtual absl::Status GiveName(const File& unnamed, const std::string& path);

  // Claims the disk space, where the system can, so that a full disk fails at once.
  virtual absl::Status Reserve(const File& file, std::uint64_t size);
  virtual absl::Status Write(const File& file, std::uint64_t offset,
                             absl::Span<const std::byte> bytes);
  // Reports the errors that closing would, and leaves a shared position after `size` bytes.
  virtual absl::StatusOr<FileStatus> Finish(const File& file, std::uint64_t size,
                                            bool waits_for_disk);

  virtual absl::Status Rename(const std::string& from, const std::string& to);
  virtual absl::Status MakeFolder(const std::string& path, const Access& limit);
  // A file, a link or an empty folder. It is no error if there is none.
  virtual absl::Status Remove(const std::string& path);

  // Waits until no other holds the folder, and holds it while the result lives. Null if the file
  // system has no locks. NotFound if the folder has gone.
  virtual FileOr Lock(const std::string& folder);

 private:
  template <typename Call>
  auto Retry(Call call) const;

  std::function<bool()> keeps_waiting_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_FILE_SYSTEM_H_
