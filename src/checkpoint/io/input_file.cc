#include "checkpoint/io/input_file.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {

FileStatus BehindLink(const FileSystem& system, const std::string& path, FileStatus status) {
  if (status.kind != FileStatus::kRegular || system.FindEntry(path).kind != FileStatus::kLink) {
    return status;
  }
  const std::string home = Join(system.RealPath(FolderOf(path)), "");
  for (std::string folder = FolderOf(system.RealPath(path));
       FolderOf(folder) != folder && !absl::StartsWith(home, Join(folder, ""));
       folder = FolderOf(folder)) {
    status.access = status.access.Within(system.Find(folder).access);
  }
  return status;
}

absl::StatusOr<InputFile> InputFile::Open(const FileSystem& system, const std::string& path) {
  std::string name = path == "-" ? "standard input" : path;
  NUMCAST_ASSIGN_OR_RETURN(auto file, Cannot("open", name, system.OpenToRead(path)));
  if (file->status.kind == FileStatus::kFolder) {
    return BadInput(name, " is a folder with no safetensors checkpoint; name a file in it");
  }
  file->status = BehindLink(system, path, file->status);
  return InputFile(system, std::move(name), std::move(file));
}

absl::StatusOr<InputFile> InputFile::OpenRegular(const FileSystem& system,
                                                 const std::string& path) {
  const FileStatus status = system.Find(path);
  if (!status.exists() || status.kind == FileStatus::kRegular) return Open(system, path);
  return BadInput(path, " is not a regular file");
}

std::optional<std::uint64_t> InputFile::size() const {
  if (!file_->start) return std::nullopt;
  return file_->status.size - std::min(file_->status.size, *file_->start);
}

absl::StatusOr<absl::Span<const std::byte>> InputFile::Peek(std::uint64_t offset,
                                                            std::size_t size) {
  const bool overlaps = offset >= window_offset_ && offset - window_offset_ < window_.size();
  const std::size_t kept =
      overlaps ? window_.size() - static_cast<std::size_t>(offset - window_offset_) : 0;
  window_.erase(window_.begin(), window_.end() - static_cast<std::ptrdiff_t>(kept));
  window_offset_ = offset;
  if (kept < size) {
    window_.resize(size);
    const absl::Span<std::byte> rest = absl::MakeSpan(window_).subspan(kept);
    NUMCAST_ASSIGN_OR_RETURN(const std::size_t got,
                             Cannot("read", name_, system_->Read(*file_, offset + kept, rest)));
    window_.resize(kept + got);
  }
  return absl::MakeConstSpan(window_).subspan(0, size);
}

absl::Status InputFile::Read(std::uint64_t offset, absl::Span<std::byte> bytes) {
  std::size_t got = 0;
  if (size()) {
    NUMCAST_ASSIGN_OR_RETURN(got, Cannot("read", name_, system_->Read(*file_, offset, bytes)));
  } else {
    NUMCAST_ASSIGN_OR_RETURN(const auto peeked, Peek(offset, bytes.size()));
    std::copy(peeked.begin(), peeked.end(), bytes.begin());
    got = peeked.size();
  }
  if (got == bytes.size()) return absl::OkStatus();
  return BadInput(name_, " is truncated: it ends after ", offset + got, " bytes");
}

}  // namespace numcast::checkpoint
