#include "cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "cli/error.h"

namespace numcast::cli {

bool IsSameFile(const std::string& a, const std::string& b) {
  struct stat first = {};
  struct stat second = {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool IsStandardOutput(const std::string& path) {
  return path == "-" || (IsSameFile(path, "/dev/stdout") && !IsSameFile(path, "/dev/null"));
}

OutputFile::OutputFile(const std::string& path, const std::string& source, Staging& staging,
                       Links links)
    : name_(path == "-" ? "standard output" : path) {
  struct stat status = {};
  const bool follows = links == Links::kFollow;
  if (follows && IsStandardOutput(path)) {
    descriptor_ = dup(STDOUT_FILENO);
    is_stream_ = true;
  } else if (follows && stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY);
    is_stream_ = descriptor_ >= 0 && lseek(descriptor_, 0, SEEK_CUR) < 0;
  } else {
    descriptor_ = staging.CreateFile(path, links);
    is_staged_ = true;
    replaces_source_ = IsSameFile(path, source);
  }
  if (descriptor_ < 0) FailWithErrno("write", name_);
  if (isatty(descriptor_) != 0) FailUsage(name_, " is a terminal; send binary data to a file");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void OutputFile::Reserve([[maybe_unused]] std::uint64_t size) {
#ifdef __linux__
  if (is_staged_ && fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    FailWithErrno("write", name_);
  }
#endif
}

void OutputFile::Write(std::uint64_t offset, absl::Span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done =
        is_stream_ ? write(descriptor_, bytes.data(), bytes.size())
                   : pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done <= 0) FailWithErrno("write", name_);
    bytes.remove_prefix(static_cast<std::size_t>(done));
    offset += static_cast<std::uint64_t>(done);
  }
}

void OutputFile::Close() {
  if (replaces_source_ && fsync(descriptor_) != 0) FailWithErrno("write", name_);
  if (close(std::exchange(descriptor_, -1)) != 0) FailWithErrno("write", name_);
}

}  // namespace numcast::cli
