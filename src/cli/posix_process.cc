#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <pthread.h>
#endif

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "cli/process.h"

namespace numcast::cli {
namespace {

std::atomic<int> first_signal = 0;

void Remember(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
  alarm(1);  // Ends a wait for a pipe that began just after this signal.
}

// glibc reserves 72 MB of address space for each thread's stack and heap. Without this, a
// conversion on many threads fails under a `ulimit -v` of the 256 MB that docs/limits.md promises.
void KeepThreadsSmall() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#endif
}

bool IsSameFile(const struct stat& a, const char* path) {
  struct stat b = {};
  return stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

void PrepareStandardStreams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Opened the wrong way round, it fails as a closed one does.
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

std::vector<std::string> ArgumentsOf(int argc, char** argv) {
  return {argv + (argc > 0 ? 1 : 0), argv + argc};
}

void PrepareToConvert() {
  KeepThreadsSmall();
  // A closed pipe and a limit on file size become errors of write().
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2}) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    // A signal that the parent ignores, as nohup does, stays ignored.
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = Remember;
    sigaction(number, &action, nullptr);
  }
  // A new shard can do without a name only while it is open.
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

bool WasSignalled() { return first_signal != 0; }

void DieOfSignal() {
  std::signal(first_signal, SIG_DFL);
  std::raise(first_signal);
  std::_Exit(128 + first_signal);
}

bool IsStandardOutput(const std::string& path) {
  struct stat output = {};
  return path == "-" || (fstat(STDOUT_FILENO, &output) == 0 && IsSameFile(output, path.c_str()) &&
                         !IsSameFile(output, "/dev/null"));
}

bool ErrorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace numcast::cli
