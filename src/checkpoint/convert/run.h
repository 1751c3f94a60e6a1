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
#include "checkpoint/io/paths.h"
#include "checkpoint/io/replacement.h"
#include "checkpoint/models/destination.h"

namespace numcast::checkpoint {

class Selection;

// One call of Convert, or its share for one model of a pipeline.
struct Call {
  FileSystem& system;
  Progress& progress;
  const ConvertOptions& options;
  Input input;  // Its path is a file's.
  bool input_was_folder = false;
  std::string output;
  std::vector<std::string> notes = {};
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  bool is_in_pipeline = false;
  const Selection* earlier = nullptr;  // That of the pipeline's model before this one.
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
    if (only_ != nullptr) return only_;
    return replacement_->Add(path, source, subfolder_ + (name.empty() ? NameOf(path) : name));
  }
  // For the files of a subfolder, which are made from that input.
  Outputs Below(const std::string& subfolder, const FileStatus& input) const;
  absl::Status Finish(OutputFile& file);

 private:
  OutputFile* only_ = nullptr;
  Replacement* replacement_ = nullptr;
  FileStatus input_;
  std::string subfolder_;  // Empty, or with a slash at its end.
};

// Copies a file from one folder to another. `name` is its path from either.
absl::Status CopyFileOver(const FileSystem& system, const std::string& from, const std::string& to,
                          const std::string& name, Outputs& outputs, Progress& progress);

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
// The input is the pipeline's folder.
absl::StatusOr<Report> ConvertPipeline(Call& call);

// A checkpoint's conversion that has passed its checks. Its pass leaves it to the caller to start
// the progress.
struct Prepared {
  const Destination& destination;
  const Selection& selection;
  std::uint64_t bytes_to_read;
  Conversion conversion;
};
// Returns what `use` does. The conversion lasts only as long as that call.
absl::StatusOr<Report> WithPrepared(
    Call& call, InputFile& input,
    const std::function<absl::StatusOr<Report>(const Prepared&)>& use);

// Whether a folder's conversion to that path gives a folder.
bool GivesFolder(const FileSystem& system, const std::string& output);

// Convert, on a file system of the caller's. `progress` must run the options' callback.
absl::StatusOr<Report> ConvertOn(FileSystem& system, Progress& progress, const Input& input,
                                 const std::string& output, const ConvertOptions& options);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_RUN_H_
