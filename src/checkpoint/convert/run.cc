#include "checkpoint/convert/run.h"

#include <utility>

#include "checkpoint/io/paths.h"

namespace numcast::checkpoint {
namespace {

Care CareFor(const ConvertOptions& options, const InputFile& input) {
  if (options.measure || options.dry_run) return Care::kMeasure;
  if (options.allow_loss) return Care::kNone;
  return input.size() ? Care::kScreen : Care::kMeasure;  // Screening may have to read again.
}

// Null unless the output is a pipe, a device or a descriptor.
FileOr OpenDirectly(const Call& call, const InputFile& input, const Destination& destination,
                    const Conversion& conversion, const std::string& name) {
  // A name that comes from the input never leads to a device.
  if (destination.creates_folder || destination.files.size() > 1) return nullptr;
  NUMCAST_ASSIGN_OR_RETURN(auto file,
                           Cannot("write", name, call.system.OpenDirectly(destination.files[0])));
  if (!file) return nullptr;
  if (call.output == "-") file->start.reset();
  if (file->is_terminal) return BadRequest(name, " is a terminal; send binary data to a file");
  if (!file->start && !conversion.needs_file.empty()) return BadRequest(conversion.needs_file);
  if (file->status.IsSameFile(input.status()) && input.size()) {
    return BadRequest(name, " is the input; to convert a file in place, give its name twice");
  }
  return file;
}

// Makes a pass, lets the caller review it, and judges its loss.
absl::StatusOr<Report> PassAndJudge(Call& call, const InputFile& input,
                                    const Destination& destination, const Conversion& conversion,
                                    Outputs outputs) {
  const ConvertOptions& options = call.options;
  Tally tally(options);
  NUMCAST_RETURN_IF_ERROR(
      conversion.pass(outputs, {options, CareFor(options, input), call.progress}, tally));
  NUMCAST_RETURN_IF_ERROR(call.progress.Ask());
  Report& report = tally.report();
  if (!call.output.empty()) report.files = destination.files;
  if (!destination.index.empty()) report.files.push_back(destination.index);
  report.files.insert(report.files.end(), destination.others.begin(), destination.others.end());
  report.notes = call.notes;
  tally.NoteAcceptedLoss();
  report.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - call.start).count();
  if (options.review) NUMCAST_RETURN_IF_ERROR(options.review(report));
  NUMCAST_RETURN_IF_ERROR(conversion.refusal);
  NUMCAST_RETURN_IF_ERROR(tally.Judge());
  NUMCAST_RETURN_IF_ERROR(call.progress.Ask());
  return std::move(report);
}

}  // namespace

absl::Status CopyFileOver(const FileSystem& system, const std::string& from, const std::string& to,
                          const std::string& name, Outputs& outputs, Progress& progress) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system, Join(from, name)));
  NUMCAST_ASSIGN_OR_RETURN(OutputFile* const copy,
                           outputs.Open(Join(to, name), {input.status(), true}, name));
  for (std::uint64_t offset = 0; !copy->is_muted();) {
    NUMCAST_RETURN_IF_ERROR(progress.Advance(0));
    NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(offset, 256 << 10));
    if (bytes.empty()) break;
    NUMCAST_RETURN_IF_ERROR(copy->Write(offset, bytes));
    offset += bytes.size();
  }
  return outputs.Finish(*copy);
}

Outputs Outputs::Below(const std::string& subfolder, const FileStatus& input) const {
  Outputs below = *this;
  below.subfolder_ += subfolder + "/";
  below.input_ = input;
  return below;
}

absl::Status Outputs::Finish(OutputFile& file) {
  if (replacement_ != nullptr) return replacement_->Finish(file);
  return file.is_open() ? file.Finish(false).status() : absl::OkStatus();
}

absl::StatusOr<Report> Run(Call& call, InputFile& input, const Destination& destination,
                           const Conversion& conversion) {
  const auto run_into = [&](auto&... target) {
    return PassAndJudge(call, input, destination, conversion, Outputs(target...));
  };
  OutputFile nowhere;
  if (call.options.dry_run) return run_into(nowhere);
  NUMCAST_RETURN_IF_ERROR(conversion.refusal);

  const std::string name = call.output == "-" ? "standard output" : call.output;
  NUMCAST_ASSIGN_OR_RETURN(auto file, OpenDirectly(call, input, destination, conversion, name));
  if (!file) {
    Replacement replacement(call.system, FolderOf(destination.first()),
                            {destination.creates_folder, destination.replaces_input,
                             call.input.path != "-" ? FolderOf(call.input.path) : ""});
    NUMCAST_ASSIGN_OR_RETURN(Report report, run_into(replacement, input.status()));
    input.Close();
    conversion.close_inputs();
    NUMCAST_RETURN_IF_ERROR(replacement.Commit(report.notes));
    return report;
  }

  const bool keeps_data = file->status.kind != FileStatus::kNullDevice;
  OutputFile direct(call.system, name, std::move(file), false);
  if (!keeps_data || !input.size() || call.options.allow_loss) return run_into(direct);
  // What is written directly cannot be taken back, so the loss is judged first.
  NUMCAST_ASSIGN_OR_RETURN(Report report, run_into(nowhere));
  Outputs outputs(direct);
  Tally unused(call.options);
  NUMCAST_RETURN_IF_ERROR(
      conversion.pass(outputs, {call.options, Care::kNone, call.progress}, unused));
  return report;
}

}  // namespace numcast::checkpoint
