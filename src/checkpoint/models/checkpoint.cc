#include "checkpoint/models/checkpoint.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "checkpoint/containers/array_file.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/name_list.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/models/gguf_parts.h"
#include "checkpoint/models/own_files.h"
#include "checkpoint/models/weight_copies.h"
#include "numcast/npy.h"

namespace numcast::checkpoint {
namespace {

struct Kind {
  Container container;
  bool is_index = false;
};

absl::StatusOr<Kind> KindOf(InputFile& input, const Input& options) {
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(0, 64));
  const std::string start(AsText(bytes));
  if (HasNpyMagic(bytes)) return Kind{Container::kNpy};
  if (HasExtension(options.path, ".safetensors") && !absl::StartsWith(start, "GGUF"))
    return Kind{Container::kSafetensors};
  if (HasExtension(options.path, ".json")) return Kind{Container::kSafetensors, true};
  if (HasExtension(options.path, ".gguf")) return Kind{Container::kGguf};
  if (absl::StartsWith(start, "PK") && HasExtension(options.path, ".npz"))
    return Kind{Container::kNpz};
  if (options.type) return Kind{Container::kRaw};  // Raw values can start with anything.
  if (absl::StartsWith(start, "GGUF")) return Kind{Container::kGguf};
  if (absl::StartsWith(start, "PK\3\4") && absl::StrContains(start, ".npy") &&
      !HasExtension(options.path, ".npy"))
    return Kind{Container::kNpz};
  if (StartsAsSafetensors(start)) return Kind{Container::kSafetensors};
  const absl::string_view text = absl::StripPrefix(start, "\xef\xbb\xbf");
  const bool is_json = !absl::StrContains(text, '\0') &&
                       absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{");
  return Kind{is_json ? Container::kSafetensors : Container::kRaw, is_json};
}

// It has its file's name, without the extension.
absl::Status ReadArray(const Input& options, Contents& contents) {
  InputFile& input = *contents.input;
  NUMCAST_ASSIGN_OR_RETURN(const ArrayFile array, OpenArray(input, options));
  NUMCAST_RETURN_IF_ERROR(CheckEnd(input, array));
  const std::string file = NameOf(options.path), stem = Printable(file.substr(0, file.rfind('.')));
  Tensor& tensor = contents.tensors.emplace_back(Tensor{
      stem.empty() || stem == "-" ? "array" : stem, array.header.shape, array.count.value_or(0),
      Storage::Plain(array.header.encoding, array.data_offset), &PlainLayout(), ""});
  tensor.storage.is_transposed = array.header.fortran_order && tensor.shape.size() > 1;
  if (!tensor.storage.is_transposed || tensor.shape.size() == 2) return absl::OkStatus();
  return Refusal(input.name(), " is in Fortran order with ", tensor.shape.size(),
                 " dimensions; save it in C order");
}

}  // namespace

absl::StatusOr<Container> ContainerOf(InputFile& input, const Input& options) {
  NUMCAST_ASSIGN_OR_RETURN(const Kind kind, KindOf(input, options));
  if (!kHasNpz && kind.container == Container::kNpz) {
    return Refusal(input.name(), " is a .npz archive, and this numcast was built with ",
                   "NUMCAST_NPZ off; unzip it, or build with that option on");
  }
  return kind.container;
}

absl::StatusOr<Header> ReadHeaderAt(const FileSystem& system, const std::string& path) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system, path));
  NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(input));
  Header header;
  NUMCAST_RETURN_IF_ERROR(ReadHeader(source, header));
  return header;
}

absl::StatusOr<Checkpoint> Checkpoint::Open(const FileSystem& system, InputFile& input,
                                            const Input& options, bool takes_folder,
                                            bool keeps_split) {
  NUMCAST_ASSIGN_OR_RETURN(const Kind kind, KindOf(input, options));
  if (!IsArray(kind.container) &&
      (options.type || options.order || options.packing || options.count)) {
    return BadRequest(Spell(option::kSourceType), ", ", Spell(option::kSourceByteOrder), ", ",
                      Spell(option::kSourcePacking), " and ", Spell(option::kCount),
                      " describe an array, ", "but ", input.name(), " is a checkpoint");
  }
  NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(input));
  Checkpoint checkpoint(system, options.path);
  checkpoint.container_ = kind.container;
  checkpoint.array_options_ = options;
  if (GgufHeader header; kind.container == Container::kGguf && ReadGguf(source, header).ok()) {
    // ReadFile reports an error of either call.
    if (auto parts = FindGgufParts(options.path, header); parts.ok())
      checkpoint.gguf_parts_ = *std::move(parts);
  }
  if (keeps_split && !checkpoint.gguf_parts_.empty()) {
    NUMCAST_RETURN_IF_ERROR(checkpoint.ReadWholeGguf().status());
    for (const std::string& part : checkpoint.gguf_parts_)
      checkpoint.files_.push_back({part, NameOf(part)});
    return checkpoint;
  }
  if (!kind.is_index) {
    checkpoint.files_ = {{options.path, NameOf(options.path)}};
    return checkpoint;
  }
  if (options.path == "-") {
    return BadRequest("an index needs its folder; name the file instead of -");
  }
  NUMCAST_ASSIGN_OR_RETURN(checkpoint.index_, ReadIndex(source));
  for (const Index::Shard& shard : checkpoint.index_->shards) {
    checkpoint.files_.push_back({Join(FolderOf(options.path), shard.name), shard.name});
  }
  checkpoint.AddUnlistedFiles(takes_folder);
  if (checkpoint.files_.size() > kMaxShards) {
    return BadInput(options.path, " and its folder are over the limit of ", kMaxShards, " shards");
  }
  return checkpoint;
}

// Loaders that take all of a folder's files would find these, and others load them by name.
void Checkpoint::AddUnlistedFiles(bool takes_folder) {
  const std::string folder = FolderOf(path_);
  const WeightsName model = IndexName(NameOf(path_));
  const OwnFiles own(*system_, path_);
  WeightCopies copies(*system_, *this);
  for (const WeightsFile& file : ListWeights(*system_, folder, NameOf(path_))) {
    const WeightsName& name = file.parsed;
    if (name.kind == WeightsName::kIndex || file.is_listed || name.variant != model.variant ||
        index_->FindShard(file.name) != nullptr) {
      continue;
    }
    const std::string path = Join(folder, file.name);
    const bool is_shard = name.kind == WeightsName::kNumbered && name.stem == model.stem;
    if (!own.Holds(path)) {
      notes_.push_back(Printable(Concat(path, " is left out: it is a link that leaves the model")));
    } else if (copies.IsCopy(file.name)) {
      notes_.push_back(Printable(Concat(path, " is left out as another copy of the weights")));
    } else if (is_shard || takes_folder) {
      files_.push_back({path, file.name, !is_shard});
    } else {
      notes_.push_back(Printable(Concat(path, " is left out, since ", path_, " does not list it")));
    }
  }
}

absl::StatusOr<InputFile> Checkpoint::OpenFile(std::size_t number) const {
  if (number != 0 && !gguf_parts_.empty())
    return InputFile::OpenRegular(*system_, gguf_parts_[number]);
  const std::string& path = files_[number].path;
  return index_ ? InputFile::OpenRegular(*system_, path) : InputFile::Open(*system_, path);
}

absl::Status Checkpoint::ReadEntries(Contents& contents) const {
  if (IsArray(container_)) return ReadArray(array_options_, contents);
  NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(*contents.input));
  if (container_ == Container::kSafetensors) return ReadHeader(source, contents.header);
  absl::Status status = ReadGguf(source, contents.gguf);
  contents.tensors = TakeTensors(contents.gguf);
  NUMCAST_RETURN_IF_ERROR(status);
  if (gguf_parts_.empty()) return FindGgufParts(path_, contents.gguf).status();
  if (files_.size() > 1) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(contents, JoinGgufParts(*system_, gguf_parts_));
  return absl::OkStatus();
}

Contents Checkpoint::ReadFile(std::size_t number) const {
  const Member& file = files_[number];
  Contents contents;
  absl::StatusOr<InputFile> input = OpenFile(number);
  contents.damage = input.status();
  if (input.ok()) {
    contents.input = *std::move(input);
    contents.damage = ReadEntries(contents);
  }
  if (container_ != Container::kSafetensors) return contents;
  if (!contents.input && index_) {
    contents.damage = Error(contents.damage.code(), path_, ": the shard ", Quote(file.name), ": ",
                            contents.damage.message());
  }
  if (index_ && !file.is_apart) ApplyIndex(number, contents);
  absl::StatusOr<std::deque<Tensor>> tensors = JoinParts(contents.header, file.path);
  contents.damage.Update(tensors.status());
  contents.tensors = tensors.ok() ? *std::move(tensors) : TakeAsPlain(contents.header);
  return contents;
}

absl::StatusOr<Contents> Checkpoint::ReadWholeFile(std::size_t number) const {
  Contents contents = ReadFile(number);
  NUMCAST_RETURN_IF_ERROR(contents.damage);
  NUMCAST_RETURN_IF_ERROR(contents.missing);
  return contents;
}

absl::StatusOr<Contents> Checkpoint::ReadWholeGguf() const {
  return gguf_parts_.empty() ? ReadWholeFile(0) : JoinGgufParts(*system_, gguf_parts_);
}

void Checkpoint::ApplyIndex(std::size_t number, Contents& contents) const {
  const std::string& file = files_[number].path;
  std::vector<bool> is_held(index_->tensors.size());
  NameList stale, missing;
  const auto is_stale = [&](const Entry& entry) {
    const std::optional<std::size_t> row = index_->Find(entry.name);
    if (!row) return false;
    is_held[*row] = true;
    if (index_->tensors[*row].second == number) return false;
    stale.Add(entry.name);
    return true;
  };
  std::deque<Entry>& entries = contents.header.entries;
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_stale), entries.end());
  if (stale.size() != 0) {
    contents.notes.push_back(Printable(Concat(file, " has a stale copy of ", stale.ToString(),
                                              "; the one that the index names is used")));
  }
  if (number >= index_->shards.size()) return;
  for (const std::size_t row : index_->shards[number].rows) {
    if (!is_held[row]) missing.Add(index_->tensors[row].first);
  }
  if (missing.size() == 0) return;
  contents.missing = BadInput(file, " lacks ", missing.ToString(), ", which ", path_, " lists");
}

}  // namespace numcast::checkpoint
