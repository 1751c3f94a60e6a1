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
  };

  Replacement(FileSystem& system, std::string folder, Options options)
      : system_(system), folder_(std::move(folder)), options_(options) {}
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  // The file that will be `path`, which lies in the folder. It replaces a symbolic link, and not
  // what that leads to. Add an index first: the first file is missing while the others change.
  // One in a subfolder also needs its `name`, the path from the folder.
  absl::StatusOr<OutputFile*> Add(const std::string& path, std::string name = "");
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

  absl::Status CreateFolder(const std::string& folder);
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
