// Makes a change of several files in one folder reversible, also by a later process.
//
//   .numcast-undo/journal     The names that change. It is whole before `old` is made.
//   .numcast-undo/old/        The old files. While this exists, the change is to be undone.
//   .numcast-undo/replaced/   The same folder once the change stands, until it is deleted.
//
// The process that works on it holds its lock.
#ifndef NUMCAST_CHECKPOINT_IO_UNDO_FOLDER_H_
#define NUMCAST_CHECKPOINT_IO_UNDO_FOLDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/io/file_system.h"

namespace numcast::checkpoint {

struct Change {
  std::string name;  // A path from the folder, through no link.
  bool has_old = false;
  // Of the new file, so that undoing removes no other.
  std::uint64_t size = 0;
  std::int64_t modified = 0;
};

// Unless Keep has succeeded, destroying it undoes the change.
class UndoFolder {
 public:
  UndoFolder(FileSystem& system, const std::string& folder);
  ~UndoFolder() { Close().IgnoreError(); }
  UndoFolder(const UndoFolder&) = delete;
  UndoFolder& operator=(const UndoFolder&) = delete;

  // Moves the old files away, in order. The caller then puts the new ones in place, in reverse.
  absl::Status Begin(const std::vector<Change>& changes, bool waits_for_disk);
  absl::Status Keep();
  // Undoes the change or deletes the old files, and removes the folder.
  absl::Status Close();

  // Closes what a killed process left. Returns whether that undid a change.
  absl::StatusOr<bool> Recover();
  // For a caller that must not write: an error that says what to do, if a change is half done.
  absl::Status CheckNone() const;

 private:
  absl::Status Undo();
  absl::Status RemoveTree(const std::string& path, bool with_files);
  absl::StatusOr<std::vector<Change>> ReadJournal() const;
  absl::Status HalfDone(const std::string& why) const;

  FileSystem& system_;
  const std::string folder_, root_, journal_, old_, replaced_;
  std::unique_ptr<File> lock_;
  bool is_ours_ = false;
};

// Fails if a folder on the way from `folder` to its file `name` is a link, or no folder.
absl::Status CheckStaysInside(const FileSystem& system, const std::string& folder,
                              const std::string& name);

// Where the file that is to become `path` lies, if it needs a name before that. It is the same in
// every run, so that the next one finds what a kill has left.
std::string TemporaryPath(const std::string& path);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_UNDO_FOLDER_H_
