// Tells the user what a conversion lost, and how it went.
#ifndef NUMCAST_CLI_REPORT_H_
#define NUMCAST_CLI_REPORT_H_

#include <cstdint>
#include <ostream>
#include <string>

#include "absl/types/span.h"
#include "cli/commands.h"
#include "cli/job.h"

namespace numcast::cli {

struct Outcome {
  std::uint64_t values = 0;
  std::string from, to;
  std::uint64_t bytes_read = 0;
  std::uint64_t tensors = 0, converted_tensors = 0;  // Of a checkpoint.
};

// Prints each file's rows as they come, so that memory does not grow with a checkpoint.
class Report {
 public:
  Report(const ConvertOptions& options, std::ostream& out) : options_(options), out_(out) {}

  void Add(absl::Span<const Job> jobs, absl::Span<const Loss> losses);
  void Finish(const Outcome& outcome, double seconds);

 private:
  void PrintRows(absl::Span<const Job> jobs, absl::Span<const Loss> losses);
  void PrintJson(const Job& job, const Loss& loss);
  void Warnings(bool names_tensor) const;

  const ConvertOptions& options_;
  std::ostream& out_;
  Loss total_;
  bool has_rows_ = false;
  std::string first_overflow_, first_nan_;  // Quoted names.
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_REPORT_H_
