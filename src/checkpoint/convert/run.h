// Runs a conversion into its destination: nowhere, a pipe or device, or files that replace others.
#ifndef NUMCAST_CHECKPOINT_CONVERT_RUN_H_
#define NUMCAST_CHECKPOINT_CONVERT_RUN_H_

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/convert/job.h"
#include "checkpoint/convert/tally.h"
#include "checkpoint/io/replacement.h"
#include "checkpoint/models/destination.h"

namespace numcast::checkpoint {

// One call of Convert.
struct Call {
  FileSystem& system;
  Progress& progress;
  const ConvertOptions& options;
  Input input;  // Its path is a file's.
  bool input_was_folder = false;
  std::string output;
  std::vector<std::string> notes = {};
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

// Where one pass over the input writes.
class Outputs {
 public:
  explicit Outputs(OutputFile& only) : only_(&only) {}
  Outputs(Replacement& replacement, const FileStatus& input)
      : replacement_(&replacement), input_(input) {}

  // For a file that is made from the input, and for one that is made from another source.
  absl::StatusOr<OutputFile*> Open(const std::string& path) { return Open(path, {input_}); }
  absl::StatusOr<OutputFile*> Open(const std::string& path, const Replacement::Source& source,
                                   const std::string& name = "") {
    return only_ != nullptr ? only_ : replacement_->Add(path, source, name);
  }
  absl::Status Finish(OutputFile& file);

 private:
  OutputFile* only_ = nullptr;
  Replacement* replacement_ = nullptr;
  FileStatus input_;
};

struct Conversion {
  // Converts all of the input once.
  std::function<absl::Status(Outputs&, const JobSettings&, Tally&)> pass;
  // Closes the files that the passes have kept open, before any is replaced.
  std::function<void()> close_inputs = [] {};
  // Why the output cannot be a stream, if it cannot.
  std::string needs_file;
  // Ends a dry run, once that has shown the plan.
  absl::Status refusal;
};

absl::StatusOr<Report> Run(Call& call, InputFile& input, const Destination& destination,
                           const Conversion& conversion);

absl::StatusOr<Report> ConvertArray(Call& call, InputFile& input);
absl::StatusOr<Report> ConvertCheckpoint(Call& call, InputFile& input);

// Convert, on a file system of the caller's. `progress` must run the options' callback.
absl::StatusOr<Report> ConvertOn(FileSystem& system, Progress& progress, const Input& input,
                                 const std::string& output, const ConvertOptions& options);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_RUN_H_
