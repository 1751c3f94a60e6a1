// The entry point of a conversion: checks the options, finds the input, and picks its converter.
#include <new>

#include "checkpoint/containers/folder.h"
#include "checkpoint/convert/npz.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/convert/targets.h"
#include "checkpoint/io/undo_folder.h"
#include "checkpoint/models/other_files.h"

namespace numcast::checkpoint {
namespace {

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

absl::StatusOr<Report> ConvertToTarget(FileSystem& system, Progress& progress, const Input& input,
                                       const std::string& output, const ConvertOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckTargets(options));
  if (output.empty() && !options.dry_run)
    return BadRequest("name the output, or use ", Spell(option::kDryRun));
  if (Concat(input.path, output, options.importance_file.value_or(""),
             options.gguf.tensor_type_file.value_or(""))
          .find('\0') != std::string::npos) {
    return BadRequest("a path holds a zero byte");
  }
  Call call = {system, progress, options, input, false, output};
  NUMCAST_RETURN_IF_ERROR(Recover(call, input.path));
  NUMCAST_RETURN_IF_ERROR(Recover(call, output));
  // With a file as OUT, a checkpoint at the top of the pipeline's folder is meant.
  const bool is_pipeline =
      !input.path.empty() &&
      system.Find(Join(input.path, kPipelineConfigName)).kind == FileStatus::kRegular &&
      !system.Find(Join(input.path, kConfigName)).exists();
  if (is_pipeline && GivesFolder(system, output)) {
    NUMCAST_RETURN_IF_ERROR(RefuseUseOutsideGguf(options));
    return ConvertPipeline(call);
  }
  NUMCAST_ASSIGN_OR_RETURN(call.input.path, FindInput(system, input.path));
  call.input_was_folder = call.input.path != input.path;
  NUMCAST_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(system, call.input.path));
  NUMCAST_ASSIGN_OR_RETURN(const Container container, ContainerOf(file, call.input));
  if (container != Container::kGguf) NUMCAST_RETURN_IF_ERROR(RefuseUseOutsideGguf(options));
  if (options.from_tile && container != Container::kSafetensors)
    return BadRequest(Spell(option::kSourceTile),
                      " is for the scales of another tool's safetensors");
  if constexpr (kHasNpz) {
    if (container == Container::kNpz) return ConvertNpz(call, file);
  }
  // An array's scales need a file of several tensors.
  return IsArray(container) && !options.to.scheme ? ConvertArray(call, file)
                                                  : ConvertCheckpoint(call, file);
}

}  // namespace

absl::StatusOr<Report> ConvertOn(FileSystem& system, Progress& progress, const Input& input,
                                 const std::string& output, const ConvertOptions& options) {
  if (!options.gguf.bits) return ConvertToTarget(system, progress, input, output, options);
  if (IsValid(options.to.type))
    return BadRequest(Spell(option::kBits), " does not go with ", Spell(option::kTo));
  // The checks of the other options need one of ggml's types, and messages need a name.
  ConvertOptions with_target = options;
  with_target.to = *SchemeFromName("q8_0");
  with_target.to.mix = "a mix of that size";
  return ConvertToTarget(system, progress, input, output, with_target);
}

absl::StatusOr<Report> Convert(const Input& input, const std::string& output,
                               const ConvertOptions& options) {
  try {
    const SpellingScope scope(options.spelling);
    Progress progress(options.progress);
    FileSystem system([&] { return progress.Ask().ok(); });
    return ConvertOn(system, progress, input, output, options);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  }
}

}  // namespace numcast::checkpoint
