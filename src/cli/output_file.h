// A file, device or pipe that is written by offset.
#ifndef NUMCAST_CLI_OUTPUT_FILE_H_
#define NUMCAST_CLI_OUTPUT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "cli/staging.h"

namespace numcast::cli {

// Whether both paths lead to one file.
bool IsSameFile(const std::string& a, const std::string& b);

// Whether the path is "-" or another name of standard output, other than /dev/null.
bool IsStandardOutput(const std::string& path);

// A regular file appears when `staging` commits. With kFollow, anything else is written directly.
class OutputFile {
 public:
  // If the file will replace `source`, the only copy of the data, Close waits for the disk.
  OutputFile(const std::string& path, const std::string& source, Staging& staging,
             Links links = Links::kFollow);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  const std::string& name() const { return name_; }

  // A stream must be written in order, by one thread.
  bool is_stream() const { return is_stream_; }

  // Claims the disk space, where the system can, so that a full disk fails at once.
  void Reserve(std::uint64_t size);

  void Write(std::uint64_t offset, absl::Span<const std::byte> bytes);
  void Close();

 private:
  std::string name_;
  int descriptor_ = -1;
  bool is_stream_ = false;
  bool is_staged_ = false;
  bool replaces_source_ = false;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_OUTPUT_FILE_H_
