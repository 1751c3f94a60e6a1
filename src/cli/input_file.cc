#include "cli/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cli/error.h"

namespace numcast::cli {

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)) {
  struct stat status = {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) FailWithErrno("open", name_);
  if (S_ISDIR(status.st_mode)) Fail(name_, " is a folder; name a file in it");
  if (S_ISREG(status.st_mode) && lseek(descriptor_, 0, SEEK_CUR) == 0) size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

std::size_t InputFile::ReadUpTo(std::uint64_t offset, absl::Span<std::byte> bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const absl::Span<std::byte> rest = bytes.subspan(done);
    const ssize_t got =
        size_ ? pread(descriptor_, rest.data(), rest.size(), static_cast<off_t>(offset + done))
              : read(descriptor_, rest.data(), rest.size());
    if (got < 0) FailWithErrno("read", name_);
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

absl::Span<const std::byte> InputFile::Peek(std::uint64_t offset, std::size_t size) {
  const bool overlaps = offset >= window_offset_ && offset - window_offset_ < window_.size();
  const std::size_t kept = overlaps ? window_.size() - (offset - window_offset_) : 0;
  window_.erase(window_.begin(), window_.end() - static_cast<std::ptrdiff_t>(kept));
  window_offset_ = offset;
  if (kept < size) {
    window_.resize(size);
    window_.resize(kept + ReadUpTo(offset + kept, absl::MakeSpan(window_).subspan(kept)));
  }
  return absl::MakeConstSpan(window_).subspan(0, size);
}

void InputFile::Read(std::uint64_t offset, absl::Span<std::byte> bytes) {
  std::size_t got = 0;
  if (size_) {
    got = ReadUpTo(offset, bytes);
  } else {
    const absl::Span<const std::byte> peeked = Peek(offset, bytes.size());
    std::copy(peeked.begin(), peeked.end(), bytes.begin());
    got = peeked.size();
  }
  if (got < bytes.size()) Fail(name_, " is truncated: it ends after ", offset + got, " bytes");
}

}  // namespace numcast::cli
