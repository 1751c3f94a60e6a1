#include "checkpoint/npz.h"

namespace numcast::checkpoint {
namespace {

absl::Status NoLibzip(const InputFile& input) {
  return Refusal(
      input.name(),
      " is a .npz archive, and this build lacks libzip; install that and build again, or unzip it");
}

}  // namespace

absl::Status DescribeNpz(InputFile& input, const Input&,
                         const std::function<void(const FileInfo&)>&) {
  return NoLibzip(input);
}

absl::StatusOr<Report> ConvertNpz(Call&, InputFile& input) { return NoLibzip(input); }

}  // namespace numcast::checkpoint
