// Tells what files hold, damaged ones too.
#include <iterator>
#include <new>

#include "checkpoint/containers/array_file.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/convert/npz.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/undo_folder.h"
#include "checkpoint/models/checkpoint.h"

namespace numcast::checkpoint {
namespace {

using Visitor = std::function<void(const FileInfo&)>;

absl::Status DescribeArray(InputFile& input, const Input& options, const Visitor& visit) {
  NUMCAST_ASSIGN_OR_RETURN(const ArrayFile array, OpenArray(input, options));
  FileInfo info;
  info.name = input.name();
  info.container = array.container;
  info.encoding = array.header.encoding;
  info.fortran_order = array.header.fortran_order;
  info.data_offset = array.data_offset;
  if (array.count) {
    info.tensors.push_back({input.name(), array.header.shape, info.encoding.type, *array.count,
                            DataSize(info.encoding, *array.count)});
  }
  visit(info);
  return input.size() ? CheckEnd(input, array) : absl::OkStatus();
}

absl::Status DescribeCheckpoint(const Checkpoint& checkpoint, const Visitor& visit) {
  absl::Status first_damage;
  for (std::size_t i = 0; i < checkpoint.files().size(); ++i) {
    Contents contents = checkpoint.ReadFile(i);
    if (!checkpoint.index() && contents.tensors.empty()) NUMCAST_RETURN_IF_ERROR(contents.damage);
    FileInfo info;
    info.name = contents.input ? contents.input->name() : checkpoint.files()[i].path;
    info.container = checkpoint.container();
    for (const GgufKey& key : contents.gguf.keys) info.metadata.emplace_back(key.name, key.shown);
    Metadata& metadata = contents.header.metadata;
    std::move(metadata.begin(), metadata.end(), std::back_inserter(info.metadata));
    for (; !contents.tensors.empty(); contents.tensors.pop_front()) {
      info.tensors.push_back(InfoOf(contents.tensors.front()));
    }
    info.notes = std::move(contents.notes);
    if (i == 0) {
      info.notes.insert(info.notes.end(), checkpoint.notes().begin(), checkpoint.notes().end());
    }
    if (!contents.missing.ok()) info.notes.emplace_back(contents.missing.message());
    if (!contents.damage.ok() && !first_damage.ok()) {
      info.notes.emplace_back(contents.damage.message());
    }
    first_damage.Update(contents.damage);
    visit(info);
  }
  return first_damage;
}

absl::Status DescribePath(const FileSystem& system, Input input, const Visitor& visit) {
  const std::string given = input.path;
  NUMCAST_ASSIGN_OR_RETURN(input.path, FindInput(system, given));
  NUMCAST_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(system, input.path));
  NUMCAST_ASSIGN_OR_RETURN(const Container container, ContainerOf(file, input));
  if (IsArray(container)) return DescribeArray(file, input, visit);
  if constexpr (kHasNpz) {
    if (container == Container::kNpz) return DescribeNpz(file, input, visit);
  }
  NUMCAST_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                           Checkpoint::Open(system, file, input, input.path != given));
  return DescribeCheckpoint(checkpoint, visit);
}

}  // namespace

absl::Status Describe(const Input& input, const Visitor& visit, OptionSpelling spelling) {
  try {
    const SpellingScope scope(spelling);
    if (input.path.find('\0') != std::string::npos) return BadRequest("a path holds a zero byte");
    FileSystem system;
    const absl::Status status = DescribePath(system, input, visit);
    // A conversion that was killed explains any other damage.
    if (input.path != "-") {
      NUMCAST_RETURN_IF_ERROR(UndoFolder(system, FolderAt(system, input.path)).CheckNone());
    }
    return status;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  }
}

}  // namespace numcast::checkpoint
