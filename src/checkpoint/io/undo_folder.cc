#include "checkpoint/io/undo_folder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {

absl::Status CheckStaysInside(const FileSystem& system, const std::string& folder,
                              const std::string& name) {
  for (const std::string& step : FoldersOn(name)) {
    const FileStatus status = system.FindEntry(Join(folder, step));
    if (!status.exists() || status.kind == FileStatus::kFolder) continue;
    return Refusal("cannot write into ", Join(folder, step),
                   ": it is a link or a file, and not a folder");
  }
  return absl::OkStatus();
}

std::string TemporaryPath(const std::string& path) {
  return Join(FolderOf(path), Concat(".numcast-", HashOf(NameOf(path))));
}

UndoFolder::UndoFolder(FileSystem& system, const std::string& folder)
    : system_(system),
      folder_(folder),
      root_(Join(folder, ".numcast-undo")),
      journal_(Join(root_, "journal")),
      old_(Join(root_, "old")),
      replaced_(Join(root_, "replaced")) {}

absl::Status UndoFolder::Begin(const std::vector<Change>& changes, bool waits_for_disk) {
  NUMCAST_RETURN_IF_ERROR(Cannot("create", root_, system_.MakeFolder(root_, {})));
  FileOr lock = system_.Lock(root_);
  is_ours_ = !absl::IsNotFound(lock.status());
  NUMCAST_ASSIGN_OR_RETURN(lock_, Cannot("lock", root_, std::move(lock)));

  NUMCAST_ASSIGN_OR_RETURN(auto file, Cannot("write", journal_, system_.Create(journal_, "", {})));
  OutputFile journal(system_, journal_, std::move(file), true);
  BufferedWriter write(journal);
  // A name can hold anything but a zero.
  for (const Change& change : changes) {
    write(Concat(change.name, change.has_old ? "/1/" : "/0/", change.size, '/', change.modified,
                 '\0'));
  }
  NUMCAST_RETURN_IF_ERROR(write.Flush());
  NUMCAST_RETURN_IF_ERROR(journal.Finish(waits_for_disk).status());

  // An old file may come from a folder that others could not enter.
  const Access owner_only = {Access::kOwner, std::nullopt};
  NUMCAST_RETURN_IF_ERROR(Cannot("create", old_, system_.MakeFolder(old_, owner_only)));
  for (const Change& change : changes) {
    if (!change.has_old) continue;
    for (const std::string& step : FoldersOn(change.name)) {
      const std::string room = Join(old_, step);
      if (!system_.FindEntry(room).exists())
        NUMCAST_RETURN_IF_ERROR(Cannot("create", room, system_.MakeFolder(room, {})));
    }
    const std::string path = Join(folder_, change.name);
    NUMCAST_RETURN_IF_ERROR(Cannot("replace", path, system_.Rename(path, Join(old_, change.name))));
  }
  return absl::OkStatus();
}

absl::Status UndoFolder::Keep() { return Cannot("rename", old_, system_.Rename(old_, replaced_)); }

absl::Status UndoFolder::Close() {
  if (!std::exchange(is_ours_, false)) return absl::OkStatus();
  const std::unique_ptr<File> lock = std::move(lock_);
  if (system_.FindEntry(old_).kind == FileStatus::kFolder) {
    if (const absl::Status undone = Undo(); !undone.ok()) return HalfDone(Concat(undone.message()));
  }
  NUMCAST_RETURN_IF_ERROR(RemoveTree(replaced_, true));
  NUMCAST_RETURN_IF_ERROR(Cannot("remove", journal_, system_.Remove(journal_)));
  return Cannot("remove", root_, system_.Remove(root_));
}

absl::Status UndoFolder::RemoveTree(const std::string& path, bool with_files) {
  if (system_.FindEntry(path).kind == FileStatus::kFolder) {
    NUMCAST_ASSIGN_OR_RETURN(const auto names, Cannot("list", path, system_.List(path)));
    for (const std::string& name : names)
      NUMCAST_RETURN_IF_ERROR(RemoveTree(Join(path, name), with_files));
  } else if (!with_files) {
    return absl::OkStatus();
  }
  return Cannot("remove", path, system_.Remove(path));
}

absl::StatusOr<bool> UndoFolder::Recover() {
  const FileStatus root = system_.FindEntry(root_);
  if (root.kind != FileStatus::kFolder) return false;
  // In a shared folder, another user's journal could name our files.
  if (!root.is_users) {
    if (CheckNone().ok()) return false;
    return HalfDone("it was another user's");
  }
  FileOr lock = system_.Lock(root_);
  if (absl::IsNotFound(lock.status())) return false;
  NUMCAST_ASSIGN_OR_RETURN(lock_, Cannot("lock", root_, std::move(lock)));
  const bool is_half_done = !CheckNone().ok();
  if (is_half_done && !lock_) return HalfDone("without locks, it may still be running");
  if (!lock_) return false;
  is_ours_ = true;
  const absl::Status closed = Close();
  if (is_half_done && !closed.ok()) return closed;
  return is_half_done;
}

absl::Status UndoFolder::CheckNone() const {
  if (system_.FindEntry(old_).kind != FileStatus::kFolder) return absl::OkStatus();
  return HalfDone("the next conversion from or to that folder undoes this");
}

absl::Status UndoFolder::HalfDone(const std::string& why) const {
  return Refusal("a conversion stopped while it replaced files in ", folder_, " (", why,
                 "); to undo it yourself, move the files of ", old_, " back there and remove ",
                 root_);
}

// It can be stopped anywhere and run again. The first file, an index, is the first to go and the
// last to come back, so no loader sees old and new shards together.
absl::Status UndoFolder::Undo() {
  NUMCAST_ASSIGN_OR_RETURN(const std::vector<Change> changes, ReadJournal());
  std::vector<std::string> new_files, old_names;
  for (const Change& change : changes) {
    const std::string path = Join(folder_, change.name);
    new_files.push_back(TemporaryPath(path));
    const bool has_moved = system_.FindEntry(Join(old_, change.name)).exists();
    if (has_moved) old_names.push_back(change.name);
    const FileStatus there = system_.FindEntry(path);
    if (!there.exists() || (change.has_old && !has_moved)) continue;
    if (there.size == change.size && there.modified == change.modified) {
      new_files.push_back(path);
    } else if (has_moved) {
      return Refusal(path, " has changed since");
    }
  }
  for (const std::string& path : new_files) {
    NUMCAST_RETURN_IF_ERROR(Cannot("remove", path, system_.Remove(path)));
  }
  for (auto name = old_names.rbegin(); name != old_names.rend(); ++name) {
    const std::string path = Join(folder_, *name);
    NUMCAST_RETURN_IF_ERROR(Cannot("restore", path, system_.Rename(Join(old_, *name), path)));
  }
  return RemoveTree(old_, false);
}

absl::StatusOr<std::vector<Change>> UndoFolder::ReadJournal() const {
  constexpr std::size_t kLongest = 16 << 20;  // More than the most shards with the longest names.
  const FileStatus status = system_.FindEntry(journal_);
  const absl::Status damaged = BadInput(journal_, " is damaged");
  if (status.kind != FileStatus::kRegular || status.size > kLongest) return damaged;
  NUMCAST_ASSIGN_OR_RETURN(InputFile journal, InputFile::Open(system_, journal_));
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes,
                           journal.Peek(0, static_cast<std::size_t>(status.size)));
  const std::string text(AsText(bytes));
  std::vector<Change> changes;
  for (const absl::string_view line : absl::StrSplit(text, '\0', absl::SkipEmpty())) {
    const std::vector<absl::string_view> fields = absl::StrSplit(line, '/');
    const auto is_odd = [](absl::string_view step) {
      return !IsPlainStep({step.data(), step.size()});
    };
    if (fields.size() < 4 || std::any_of(fields.begin(), fields.end(), is_odd)) return damaged;
    const auto numbers = fields.end() - 3;
    Change change = {absl::StrJoin(fields.begin(), numbers, "/")};
    if (!absl::SimpleAtob(numbers[0], &change.has_old) ||
        !absl::SimpleAtoi(numbers[1], &change.size) ||
        !absl::SimpleAtoi(numbers[2], &change.modified)) {
      return damaged;
    }
    NUMCAST_RETURN_IF_ERROR(CheckStaysInside(system_, folder_, change.name));
    NUMCAST_RETURN_IF_ERROR(CheckStaysInside(system_, old_, change.name));
    changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace numcast::checkpoint
