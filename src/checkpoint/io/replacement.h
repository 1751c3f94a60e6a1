// Makes new files appear in a folder, all of them or none.
#ifndef NUMCAST_CHECKPOINT_IO_REPLACEMENT_H_
#define NUMCAST_CHECKPOINT_IO_REPLACEMENT_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "checkpoint/io/output_file.h"

namespace numcast::checkpoint {

// Until Commit nothing in the folder changes. Where the system allows, the new files have no name
// until then, so not even a kill leaves them behind.
class Replacement {
 public:
  struct Options {
    bool creates_folder = false;
    bool waits_for_disk = false;  // For files that will be the only copy of their data.
    // The folder whose files these are made from, if they are a whole folder's. It and its
    // subfolders may keep out users whom the files' own modes admit.
    std::string source_folder = {};
  };

  // The file that a new one is made from. The new one is no more open.
  struct Source {
    FileStatus status;
    bool is_copied = false;  // Only a copy stays executable.
  };

  Replacement(FileSystem& system, std::string folder, Options options)
      : system_(system), folder_(std::move(folder)), options_(std::move(options)) {}
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  // The file that will be `path`, which lies in the folder. It replaces a symbolic link, and not
  // what that leads to. Add an index first: the first file is missing while the others change.
  // One in a subfolder also needs its `name`, the path from the folder.
  absl::StatusOr<OutputFile*> Add(const std::string& path, const Source& source,
                                  std::string name = "");
  // Call it for each file, once that is written.
  absl::Status Finish(OutputFile& output);

  // After an error every old file is in its place. `notes` hears of what could not be cleared away.
  absl::Status Commit(std::vector<std::string>& notes);

 private:
  struct NewFile {
    std::unique_ptr<OutputFile> output;
    bool is_named;  // It lies at its TemporaryPath.
    FileStatus status;
    std::string name;
  };

  Access SourceFolder(const std::string& subfolder) const;
  Permissions PermissionsOf(const std::string& name, const Source& source) const;
  absl::Status CreateFolder(const std::string& folder, const Access& limit);
  absl::Status CreateFoldersOf(const std::string& name);
  absl::Status CheckStillOurs(const NewFile& file) const;
  absl::Status PutInPlace(NewFile& file);
  absl::Status CommitSeveral(std::vector<std::string>& notes);

  FileSystem& system_;
  const std::string folder_;
  const Options options_;
  std::vector<NewFile> files_;
  std::vector<std::string> new_folders_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_REPLACEMENT_H_
