#include "checkpoint/io/replacement.h"

#include <algorithm>

#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/io/undo_folder.h"

namespace numcast::checkpoint {
namespace {

absl::Status CheckReplaceable(const FileSystem& system, const std::string& path) {
  const FileStatus old = system.FindEntry(path);
  if (!old.exists() || old.kind == FileStatus::kLink) return absl::OkStatus();
  if (old.kind == FileStatus::kRegular) return Cannot("write", path, system.CheckWritable(path));
  return Refusal("cannot replace ", path, ": it is not a regular file");
}

}  // namespace

Replacement::~Replacement() {
  for (const NewFile& file : files_) {
    if (!file.is_named || !CheckStillOurs(file).ok()) continue;
    file.output->Close();  // On Windows an open file stays in its folder.
    system_.Remove(TemporaryPath(file.output->name())).IgnoreError();
  }
  for (auto folder = new_folders_.rbegin(); folder != new_folders_.rend(); ++folder) {
    system_.Remove(*folder).IgnoreError();
  }
}

absl::StatusOr<OutputFile*> Replacement::Add(const std::string& path, const Source& source,
                                             std::string name) {
  if (name.empty()) name = NameOf(path);
  NUMCAST_RETURN_IF_ERROR(CheckStaysInside(system_, folder_, name));
  NUMCAST_RETURN_IF_ERROR(CheckReplaceable(system_, path));
  const std::string temporary = TemporaryPath(path);
  if (system_.FindEntry(temporary).exists()) {
    NUMCAST_RETURN_IF_ERROR(Cannot("remove", temporary, system_.Remove(temporary)));
  }
  // A new folder will be on the file system of the nearest one that exists.
  std::string home = FolderOf(path);
  while (options_.creates_folder && !system_.Find(home).exists() && FolderOf(home) != home) {
    home = FolderOf(home);
  }
  const Permissions permissions = PermissionsOf(name, source);
  NUMCAST_ASSIGN_OR_RETURN(auto file,
                           Cannot("write", path, system_.CreateUnnamed(home, path, permissions)));
  const bool is_named = file == nullptr;
  if (is_named) {
    NUMCAST_RETURN_IF_ERROR(CreateFoldersOf(name));
    FileOr created = system_.Create(temporary, path, permissions);
    if (!created.ok() && !absl::IsAlreadyExists(created.status())) {
      system_.Remove(temporary).IgnoreError();  // It may be there, without its permissions.
    }
    NUMCAST_ASSIGN_OR_RETURN(file, Cannot("write beside", path, std::move(created)));
  }
  const FileStatus status = file->status;
  files_.push_back({std::make_unique<OutputFile>(system_, path, std::move(file), true), is_named,
                    status, std::move(name)});
  return files_.back().output.get();
}

absl::Status Replacement::Finish(OutputFile& output) {
  NewFile& file = *std::find_if(files_.rbegin(), files_.rend(),
                                [&](const NewFile& each) { return each.output.get() == &output; });
  NUMCAST_ASSIGN_OR_RETURN(file.status, output.Finish(options_.waits_for_disk));
  if (file.is_named) output.Close();
  return absl::OkStatus();
}

absl::Status Replacement::Commit(std::vector<std::string>& notes) {
  for (const NewFile& file : files_) {
    NUMCAST_RETURN_IF_ERROR(CheckReplaceable(system_, file.output->name()));
    if (file.is_named) NUMCAST_RETURN_IF_ERROR(CheckStillOurs(file));
  }
  for (const NewFile& file : files_) NUMCAST_RETURN_IF_ERROR(CreateFoldersOf(file.name));
  NUMCAST_RETURN_IF_ERROR(files_.size() == 1 ? PutInPlace(files_[0]) : CommitSeveral(notes));
  new_folders_.clear();
  return absl::OkStatus();
}

Access Replacement::SourceFolder(const std::string& subfolder) const {
  if (options_.source_folder.empty()) return {};
  return system_.Find(Join(options_.source_folder, subfolder)).access;
}

Permissions Replacement::PermissionsOf(const std::string& name, const Source& source) const {
  // A pipe's mode says nothing of its data, and a file that replaces its source stays as it is.
  if (source.status.kind != FileStatus::kRegular ||
      source.status.IsSameFile(system_.Find(Join(folder_, name)))) {
    return {};
  }
  Access limit = source.status.access;
  const bool is_executable = source.is_copied && (limit.mode & Access::kExecute) != 0;
  // A new folder is as closed as its source. In one that exists and is not, the file has to be.
  std::vector<std::string> subfolders = FoldersOn(name);
  subfolders.emplace_back();
  for (const std::string& subfolder : subfolders) {
    const FileStatus there = system_.Find(Join(folder_, subfolder));
    const Access folder = SourceFolder(subfolder);
    const bool is_same = there.IsSameFile(system_.Find(Join(options_.source_folder, subfolder)));
    if (there.exists() && !is_same && there.access.AdmitsMoreThan(folder)) {
      limit = limit.Within(folder);
    }
  }
  return {limit, is_executable};
}

absl::Status Replacement::CreateFoldersOf(const std::string& name) {
  NUMCAST_RETURN_IF_ERROR(CreateFolder(folder_, SourceFolder("")));
  for (const std::string& subfolder : FoldersOn(name)) {
    NUMCAST_RETURN_IF_ERROR(CreateFolder(Join(folder_, subfolder), SourceFolder(subfolder)));
  }
  return absl::OkStatus();
}

absl::Status Replacement::CreateFolder(const std::string& folder, const Access& limit) {
  const auto is_there = [&] { return system_.Find(folder).kind == FileStatus::kFolder; };
  if (!options_.creates_folder || is_there()) return absl::OkStatus();
  if (FolderOf(folder) != folder) {
    const bool is_parent = IsPlainStep(NameOf(folder));  // Else it ends in a slash or a dot.
    NUMCAST_RETURN_IF_ERROR(CreateFolder(FolderOf(folder), is_parent ? Access() : limit));
  }
  if (is_there()) return absl::OkStatus();
  NUMCAST_RETURN_IF_ERROR(Cannot("create the folder", folder, system_.MakeFolder(folder, limit)));
  new_folders_.push_back(folder);
  return absl::OkStatus();
}

// Another run with the same output would have taken the temporary file for a leftover.
absl::Status Replacement::CheckStillOurs(const NewFile& file) const {
  const std::string& path = file.output->name();
  const FileStatus there = system_.FindEntry(TemporaryPath(path));
  // The number of a file that is closed and removed can be given out again.
  const bool is_ours = there.IsSameFile(file.status) &&
                       (file.output->is_open() || there.modified == file.status.modified);
  return is_ours ? absl::OkStatus() : Refusal("another conversion is writing ", path);
}

absl::Status Replacement::PutInPlace(NewFile& file) {
  const std::string& path = file.output->name();
  const std::string temporary = TemporaryPath(path);
  if (!file.is_named) {
    // Only renaming can take the place of an old file.
    const bool has_old = system_.FindEntry(path).exists();
    NUMCAST_RETURN_IF_ERROR(
        Cannot("write", path, system_.GiveName(file.output->file(), has_old ? temporary : path)));
    if (!has_old) return absl::OkStatus();
    file.is_named = true;
  }
  NUMCAST_RETURN_IF_ERROR(Cannot("replace", path, system_.Rename(temporary, path)));
  file.is_named = false;
  return absl::OkStatus();
}

absl::Status Replacement::CommitSeveral(std::vector<std::string>& notes) {
  UndoFolder undo(system_, folder_);
  NUMCAST_RETURN_IF_ERROR(undo.Recover().status());  // This waits for another process to finish.
  std::vector<Change> changes;
  for (const NewFile& file : files_) {
    const std::string& path = file.output->name();
    changes.push_back(
        {file.name, system_.FindEntry(path).exists(), file.status.size, file.status.modified});
  }
  absl::Status status = undo.Begin(changes, options_.waits_for_disk);
  for (auto file = files_.rbegin(); status.ok() && file != files_.rend(); ++file) {
    status = PutInPlace(*file);
  }
  if (status.ok()) status = undo.Keep();

  const absl::Status closed = undo.Close();
  if (closed.ok()) return status;
  if (!status.ok()) return Error(status.code(), status.message(), "; ", closed.message());
  notes.emplace_back(closed.message());
  return status;
}

}  // namespace numcast::checkpoint
