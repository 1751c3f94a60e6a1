// The entry point of a conversion: checks the options, finds the input, and picks its converter.
#include <new>

#include "checkpoint/folder.h"
#include "checkpoint/io/undo_folder.h"
#include "checkpoint/run.h"

namespace numcast::checkpoint {
namespace {

absl::Status CheckOptions(const ConvertOptions& options) {
  const Format to = options.to;
  if (!IsValid(Encoding(to.type, options.order.value_or(ByteOrder::kNative),
                        options.packing.value_or(Packing::kDefault))) ||
      (to.blocks && ElementType(*to.blocks) != to.type) || !IsValid(options.rounding) ||
      !IsValid(options.overflow.value_or(Overflow::kDefault)) ||
      !IsValid(options.scale_rule.value_or(ScaleRule::kFloor))) {
    return BadRequest("the target is not set, or an option is outside its enum");
  }
  if (options.overflow == Overflow::kWrap && to.blocks) {
    return BadRequest("--overflow wrap is not for ", to.name(), ", whose elements always saturate");
  }
  if (options.overflow == Overflow::kWrap && IsFloat(PartType(to.type))) {
    return BadRequest("--overflow wrap is for integer types, not ", to.type);
  }
  if (options.seed != 0 && options.rounding != Rounding::kStochastic) {
    return BadRequest("--seed needs --rounding stochastic");
  }
  if (options.scale_rule && (!to.blocks || to.blocks == BlockFormat::kNvFp4)) {
    return BadRequest("--scale-rule is for the MX formats, not ", to.name());
  }
  return absl::OkStatus();
}

// Undoes what a conversion that was killed has left half done there.
absl::Status Recover(Call& call, const std::string& path) {
  if (path.empty() || path == "-") return absl::OkStatus();
  const std::string folder = FolderAt(call.system, path);
  UndoFolder undo(call.system, folder);
  if (call.options.dry_run) return undo.CheckNone();
  NUMCAST_ASSIGN_OR_RETURN(const bool has_undone, undo.Recover());
  if (has_undone) {
    call.notes.push_back(Printable(Concat("undid a conversion that had stopped in ", folder)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Report> ConvertOn(FileSystem& system, Progress& progress, const Input& input,
                                 const std::string& output, const ConvertOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckOptions(options));
  if (output.empty() && !options.dry_run) return BadRequest("name the output, or use --dry-run");
  if (Concat(input.path, output).find('\0') != std::string::npos) {
    return BadRequest("a path holds a zero byte");
  }
  Call call = {system, progress, options, input, false, output};
  NUMCAST_RETURN_IF_ERROR(Recover(call, input.path));
  NUMCAST_RETURN_IF_ERROR(Recover(call, output));
  NUMCAST_ASSIGN_OR_RETURN(call.input.path, FindInput(system, input.path));
  call.input_was_folder = call.input.path != input.path;
  NUMCAST_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(system, call.input.path));
  NUMCAST_ASSIGN_OR_RETURN(const bool is_checkpoint, IsCheckpoint(file, call.input));
  return is_checkpoint ? ConvertCheckpoint(call, file) : ConvertArray(call, file);
}

absl::StatusOr<Report> Convert(const Input& input, const std::string& output,
                               const ConvertOptions& options) {
  try {
    Progress progress(options.progress);
    FileSystem system([&] { return progress.Ask().ok(); });
    return ConvertOn(system, progress, input, output, options);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  }
}

}  // namespace numcast::checkpoint
