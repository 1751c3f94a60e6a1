#include "checkpoint/io/output_file.h"

#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {

absl::Status OutputFile::Reserve(std::uint64_t size) {
  if (!is_new_ || is_muted_ || size == 0) return absl::OkStatus();
  return Cannot("write", name_, system_->Reserve(*file_, size));
}

absl::Status OutputFile::Write(std::uint64_t offset, absl::Span<const std::byte> bytes) {
  if (is_muted_ || bytes.empty()) return absl::OkStatus();
  const std::uint64_t end = offset + bytes.size();
  for (std::uint64_t size = size_; size < end && !size_.compare_exchange_weak(size, end);) {
  }
  return Cannot("write", name_, system_->Write(*file_, offset, bytes));
}

absl::StatusOr<FileStatus> OutputFile::Finish(bool waits_for_disk) {
  return Cannot("write", name_, system_->Finish(*file_, size_, waits_for_disk && !is_muted_));
}

}  // namespace numcast::checkpoint
