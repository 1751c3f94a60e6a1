// Makes a command's output appear whole or not at all.
#ifndef NUMCAST_CLI_STAGING_H_
#define NUMCAST_CLI_STAGING_H_

#include <string>
#include <vector>

namespace numcast::cli {

// What writing to a symbolic link changes: the file that it leads to, or the link itself.
enum class Links { kFollow, kReplace };

// Owns temporary files and new folders. They are removed if the object dies before Commit, or if
// a signal such as Ctrl-C ends the program. Have one at a time, and call it only while no other
// thread runs.
class Staging {
 public:
  Staging();
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  // Opens a file that Commit will rename to `path`. It has the permissions of the file that it
  // will replace.
  int CreateFile(const std::string& path, Links links);

  // Also creates missing parents.
  void CreateFolder(const std::string& path);

  // Renames the files in reverse, so that an index comes after its shards. A signal waits until
  // that is done.
  void Commit();

 private:
  struct File {
    std::string temporary, target;
  };

  void Remove() const;
  static void RemoveAndDie(int signal_number);

  std::vector<File> files_;
  std::vector<std::string> folders_;
  int next_name_ = 0;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_STAGING_H_
