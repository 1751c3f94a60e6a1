#include "cli/staging.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "cli/error.h"

namespace numcast::cli {
namespace {

namespace fs = std::filesystem;

// Unlike fs::canonical, this follows a link to a file that does not exist yet.
fs::path FollowLinks(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

constexpr int kFatalSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

// Holds signals back, so that their handler never sees the lists half changed.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : kFatalSignals) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, &saved_);
  }
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_;
};

std::atomic<const Staging*> current = nullptr;

}  // namespace

Staging::Staging() {
  // A closed pipe and a limit on file size become errors of write(), which unwind the stack.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const SignalBlock block;
  current = this;
  for (const int number : kFatalSignals) {
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (std::signal(number, RemoveAndDie) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Staging::~Staging() {
  Remove();
  current = nullptr;
  std::signal(SIGPIPE, SIG_DFL);
}

void Staging::Remove() const {
  for (const File& file : files_) unlink(file.temporary.c_str());
  for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) rmdir(folder->c_str());
}

void Staging::RemoveAndDie(int signal_number) {
  if (const Staging* staging = current) staging->Remove();
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

int Staging::CreateFile(const std::string& path, Links links) {
  struct stat old = {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (!replaces && errno != ENOENT) FailWithErrno("write", path);
  const fs::path target = links == Links::kFollow ? FollowLinks(path) : fs::path(path);
  if (replaces && !fs::is_symlink(target)) {
    if (!S_ISREG(old.st_mode)) Fail("cannot replace ", path, ": it is not a regular file");
    if (access(path.c_str(), W_OK) != 0) FailWithErrno("write", path);
  }

  const SignalBlock block;
  std::string temporary;
  int descriptor = -1;
  do {
    temporary = target.parent_path() / Cat(".numcast-", getpid(), '-', next_name_++);
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) FailWithErrno("write beside", path);
  files_.push_back({std::move(temporary), target});

  if (replaces) {
    // Only root can keep another user as the owner. Another group does not get the old one's
    // rights.
    const bool keeps_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                             fchown(descriptor, geteuid(), old.st_gid) == 0;
    fchmod(descriptor, old.st_mode & (keeps_group ? 0777 : 0707));
  }
  return descriptor;
}

void Staging::CreateFolder(const std::string& path) {
  const SignalBlock block;
  fs::path folder;
  for (const fs::path& part : fs::path(path)) {
    folder /= part;
    if (fs::is_directory(folder)) continue;
    if (mkdir(folder.c_str(), 0777) != 0) FailWithErrno("create the folder", folder);
    folders_.push_back(folder);
  }
}

void Staging::Commit() {
  const SignalBlock block;
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    if (std::rename(file->temporary.c_str(), file->target.c_str()) != 0) {
      FailWithErrno("replace", file->target);
    }
  }
  files_.clear();
  folders_.clear();
}

}  // namespace numcast::cli
