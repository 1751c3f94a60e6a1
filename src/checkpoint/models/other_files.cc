#include "checkpoint/models/other_files.h"

#include <algorithm>
#include <utility>

#include "checkpoint/io/name_list.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

struct Walk {
  // `above` has the folders on the way to the subfolder, and that itself.
  absl::Status Visit(const std::string& subfolder, std::vector<FileStatus> above) {
    const FileSystem& system = query.system;
    const std::string folder = Join(query.from, subfolder);
    NUMCAST_ASSIGN_OR_RETURN(const auto entries, Cannot("list", folder, system.List(folder)));
    entries_seen += entries.size();
    if (entries_seen > kMaxOtherFiles + query.weights_files ||
        FoldersOn(subfolder).size() > kMaxFolderDepth) {
      return BadInput(query.from, " is over the limit of ", kMaxOtherFiles, " other files or ",
                      kMaxFolderDepth, " levels of folders; name its weights' file or index");
    }
    above.push_back(system.Find(folder));
    for (const std::string& entry : entries) {
      const std::string name = subfolder + entry, path = Join(query.from, name);
      if (entry[0] == '.' || query.is_replaced(name)) continue;
      const FileStatus status = system.Find(path);
      if (status.IsSameFile(system.Find(query.to))) continue;
      const bool is_folder = status.kind == FileStatus::kFolder;
      const auto is_this = [&](const FileStatus& other) { return other.IsSameFile(status); };
      if ((!is_folder && status.kind != FileStatus::kRegular) ||
          std::any_of(above.begin(), above.end(), is_this) ||
          (system.FindEntry(path).kind == FileStatus::kLink && !query.own.Holds(path))) {
        notes.push_back(Printable(
            Concat(path, " is left out: it is no regular file, or a link that leaves the model")));
      } else if (query.is_copy_of_weights(name, is_folder)) {
        left_out.Add(is_folder ? name + "/" : name);
      } else if (is_folder) {
        NUMCAST_RETURN_IF_ERROR(Visit(name + "/", above));
      } else {
        names.push_back(name);
      }
    }
    return absl::OkStatus();
  }

  const OtherFilesQuery& query;
  std::vector<std::string>& notes;
  std::vector<std::string> names = {};
  NameList left_out = {};
  std::size_t entries_seen = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> ListOtherFiles(const OtherFilesQuery& query,
                                                        std::vector<std::string>& notes) {
  Walk walk = {query, notes};
  NUMCAST_RETURN_IF_ERROR(walk.Visit("", {}));
  if (walk.left_out.size() != 0)
    notes.push_back(Concat("left out as other copies of the weights, or their importance: ",
                           walk.left_out.ToString()));
  return std::move(walk.names);
}

}  // namespace numcast::checkpoint
