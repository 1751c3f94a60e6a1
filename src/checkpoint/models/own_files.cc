// Hugging Face's cache looks like this:
//
//   models--ORG--NAME/snapshots/REVISION/FILE   A link to a blob. FILE may lie in a subfolder.
//   models--ORG--NAME/blobs/HASH                The bytes, or a link to a shared blob.
//   blobs/XX/HASH                               A blob that repositories share.
#include "checkpoint/models/own_files.h"

#include <vector>

#include "absl/strings/match.h"
#include "checkpoint/containers/config.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

bool IsHash(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool IsNamedAsRepository(const std::string& folder) {
  return absl::StartsWith(NameOf(folder), "models--");
}

}  // namespace

OwnFiles::OwnFiles(const FileSystem& system, const std::string& weights)
    : system_(system), folder_(system.RealPath(FolderOf(weights))) {
  for (std::string inner = folder_; FolderOf(inner) != inner; inner = FolderOf(inner)) {
    if (NameOf(FolderOf(inner)) != "snapshots") continue;
    AddBlobs(FolderOf(FolderOf(inner)));
    return;
  }
  // The folder may be a copy of a snapshot's links.
  for (const std::string& file : {weights, Join(folder_, kConfigName)}) {
    const std::string blobs = FolderOf(system.RealPath(file)), repository = FolderOf(blobs);
    if (NameOf(blobs) == "blobs" && IsNamedAsRepository(repository) &&
        system.Find(Join(repository, "snapshots")).kind == FileStatus::kFolder) {
      AddBlobs(repository);
      return;
    }
  }
}

void OwnFiles::AddBlobs(const std::string& repository) {
  const std::string blobs = Join(repository, "blobs"), shared = Join(FolderOf(repository), "blobs");
  if (system_.FindEntry(blobs).kind != FileStatus::kFolder) return;
  for (const std::string& name : system_.List(blobs).value_or(std::vector<std::string>())) {
    // A repository that was moved or mounted may have lost its name, but its blobs keep theirs.
    if (name[0] == '.' || (!IsHash(name) && !IsNamedAsRepository(repository))) continue;
    const std::string path = Join(blobs, name), real = system_.RealPath(path);
    const bool is_shared = FolderOf(FolderOf(real)) == shared && IsHash(NameOf(real));
    if (real == path || is_shared) blobs_.insert(real);
  }
}

bool OwnFiles::Holds(const std::string& path) const {
  const std::string real = system_.RealPath(path), start = Join(folder_, "");
  if (blobs_.count(real) != 0) return system_.Find(real).kind == FileStatus::kRegular;
  // RealPath leaves a path as it is if it cannot follow it.
  return absl::StartsWith(real, start) && real.find("/.", start.size() - 1) == std::string::npos &&
         system_.FindEntry(real).kind != FileStatus::kLink;
}

}  // namespace numcast::checkpoint
