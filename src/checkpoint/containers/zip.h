// Zip archives in our own files, through libzip.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_ZIP_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_ZIP_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "checkpoint/io/input_file.h"
#include "checkpoint/io/output_file.h"

struct zip;

namespace numcast::checkpoint {

struct ZipLimits {
  static constexpr std::uint64_t kMembers = 100'000;
  static constexpr std::uint64_t kDirectoryBytes = 32 << 20;
  static constexpr std::uint64_t kExpansion = 1'100;  // Deflate reaches 1,032.
};

struct ZipMember {
  std::string name;
  std::uint64_t size;
  bool is_compressed;
};

// Fills all of the bytes that it is given with the next ones of a member.
using ZipStream = std::function<absl::Status(absl::Span<std::byte>)>;

class ZipReader {
 public:
  // It borrows the file.
  static absl::StatusOr<ZipReader> Open(InputFile& input);

  const std::vector<ZipMember>& members() const { return members_; }
  // The stream checks the member's sum with its last byte, and must not outlive the reader.
  absl::StatusOr<ZipStream> Read(std::size_t number) const;

 private:
  std::string name_;
  std::shared_ptr<zip> archive_;
  std::vector<ZipMember> members_;
};

// Calls `open` for each member in turn, and ends that stream before the next.
absl::Status WriteZip(const std::vector<ZipMember>& members,
                      const std::function<absl::StatusOr<ZipStream>(std::size_t)>& open,
                      OutputFile& output);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_ZIP_H_
