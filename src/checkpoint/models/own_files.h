// Tells a model's own files from those that its links lead to. A stranger's model could link to any
// file of the user's, who may then publish the copy.
#ifndef NUMCAST_CHECKPOINT_MODELS_OWN_FILES_H_
#define NUMCAST_CHECKPOINT_MODELS_OWN_FILES_H_

#include <set>
#include <string>

#include "checkpoint/io/file_system.h"

namespace numcast::checkpoint {

class OwnFiles {
 public:
  // `weights` is the model's file or index.
  OwnFiles(const FileSystem& system, const std::string& weights);

  // Whether the path ends, after all links, at a visible entry of the model's folder, or at a blob
  // of the model's repository in a Hugging Face cache.
  bool Holds(const std::string& path) const;

 private:
  void AddBlobs(const std::string& repository);

  const FileSystem& system_;
  const std::string folder_;     // Without links.
  std::set<std::string> blobs_;  // Likewise.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_OWN_FILES_H_
