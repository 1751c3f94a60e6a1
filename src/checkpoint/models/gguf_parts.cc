#include "checkpoint/models/gguf_parts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/gguf.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kTotalKey = "split.tensors.count";

std::string Ending(std::uint64_t number, std::uint64_t count) {
  return absl::StrFormat("-%05d-of-%05d.gguf", number + 1, count);
}

bool IsNamedAsPart(const std::string& path) {
  return Matches("*-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9].gguf", path);
}

std::string WithoutEnding(const std::string& part) {
  return part.substr(0, part.size() - Ending(0, 1).size());
}

std::uint64_t CountParts(const GgufHeader& header) {
  return NumberOf(header, "split.count").value_or(1);
}

absl::StatusOr<Contents> ReadPart(const FileSystem& system, const std::string& path) {
  Contents part;
  NUMCAST_ASSIGN_OR_RETURN(part.input, InputFile::OpenRegular(system, path));
  NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(*part.input));
  NUMCAST_RETURN_IF_ERROR(ReadGguf(source, part.gguf));
  return part;
}

void DropKeys(GgufHeader& header, const char* pattern) {
  const auto matches = [&](const GgufKey& key) { return Matches(pattern, key.name); };
  header.keys.erase(std::remove_if(header.keys.begin(), header.keys.end(), matches),
                    header.keys.end());
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FindGgufParts(const std::string& path,
                                                       const GgufHeader& header) {
  std::vector<std::string> parts;
  const std::uint64_t count = CountParts(header), number = NumberOf(header, "split.no").value_or(0);
  if (count < 2) return parts;
  if (count > kMaxShards) return BadInput(path, " is over the limit of ", kMaxShards, " parts");
  if (number >= count || !absl::EndsWith(path, Ending(number, count))) {
    return BadInput(path == "-" ? "standard input" : path, " is part ", number + 1, " of ", count,
                    " of a model; to find the others, its name must end in ",
                    Ending(number, count));
  }
  while (parts.size() < count) parts.push_back(WithoutEnding(path) + Ending(parts.size(), count));
  return parts;
}

absl::StatusOr<Contents> JoinGgufParts(const FileSystem& system,
                                       const std::vector<std::string>& parts) {
  Contents whole;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    absl::StatusOr<Contents> part = ReadPart(system, parts[i]);
    if (!part.ok()) {
      return Error(part.status().code(), "part ", i + 1, " of ", parts.size(),
                   " of the model: ", part.status().message());
    }
    GgufHeader& header = part->gguf;
    if (NumberOf(header, "split.no") != i || CountParts(header) != parts.size() ||
        (i != 0 && NumberOf(header, kTotalKey) != NumberOf(whole.gguf, kTotalKey))) {
      return BadInput(parts[i], " is not part ", i + 1, " of the ", parts.size(), " of this model");
    }
    for (Tensor& tensor : TakeTensors(header)) {
      const auto file = static_cast<std::uint16_t>(i == 0 ? 0 : i + 1);
      tensor.storage.Set({kElements, file, tensor.storage.At(kElements).offset});
      whole.tensors.push_back(std::move(tensor));
    }
    if (whole.tensors.size() > GgufLimits::kTensors)
      return BadInput(parts[0], "'s model is over the limit of ", GgufLimits::kTensors, " tensors");
    if (i == 0) {
      whole.input = std::move(part->input);
      whole.gguf = std::move(header);
    } else if (header.alignment < whole.gguf.alignment) {
      // The first part's alignment would pad tensors that had no such padding.
      DropKeys(whole.gguf, "general.alignment");
      whole.gguf.alignment = GgufHeader().alignment;
    }
  }
  const std::uint64_t total = NumberOf(whole.gguf, kTotalKey).value_or(whole.tensors.size());
  if (total != whole.tensors.size()) {
    return BadInput(parts[0], " counts ", Counted(total, "tensor"), ", but the model's parts have ",
                    whole.tensors.size());
  }
  if (const auto twice = NameTable(whole.tensors).Duplicate())
    return BadInput(parts[0], "'s model has a duplicate tensor name, ", Quote(*twice));
  DropKeys(whole.gguf, "split.*");
  whole.notes.push_back(Printable(Concat(
      parts[0], " and its other parts are read as one model, from ", parts.size(), " files")));
  return whole;
}

std::vector<GgufNewKey> PartKeys(std::uint64_t number, std::uint64_t count, std::uint64_t tensors) {
  return {NumberKey("split.no", PrimitiveType::kU16, number),
          NumberKey("split.count", PrimitiveType::kU16, count),
          NumberKey(kTotalKey, PrimitiveType::kS32, tensors)};
}

absl::Status NameGgufParts(const FileSystem& system, const Checkpoint& input,
                           Destination& destination) {
  std::string stem = destination.files[0];
  if (stem == "-")
    return BadRequest(Spell(option::kKeepSplit), " writes files, not standard output");
  if (IsNamedAsPart(stem)) {
    stem = WithoutEnding(stem);
  } else if (HasExtension(stem, ".gguf")) {
    stem.resize(stem.rfind('.'));
  }
  std::set<std::string> inputs;
  for (const Checkpoint::Member& part : input.files()) inputs.insert(system.RealPath(part.path));
  const std::size_t count = input.files().size();
  std::size_t own_parts = 0, any_parts = 0;
  destination.files.clear();
  for (const Checkpoint::Member& part : input.files()) {
    destination.files.push_back(stem + Ending(destination.files.size(), count));
    if (!system.Find(destination.files.back()).exists()) continue;
    const std::string real = system.RealPath(destination.files.back());
    own_parts += real == system.RealPath(part.path) ? 1U : 0U;
    any_parts += inputs.count(real);
  }
  destination.replaces_input = own_parts == count;
  if (any_parts == 0 || destination.replaces_input) return absl::OkStatus();
  return Refusal("writing ", destination.files[0], " and its other parts would destroy a part of ",
                 input.path(), "; choose another name");
}

absl::Status KeepApartFromGgufParts(const FileSystem& system, const Checkpoint& input,
                                    Destination& destination) {
  if (input.container() != Container::kGguf) return absl::OkStatus();
  const std::vector<std::string>& parts = input.gguf_parts();
  std::string& output = destination.files[0];
  if (!parts.empty() && destination.creates_folder) {
    output = WithoutEnding(output) + ".gguf";
    destination.replaces_input = false;
  }
  const FileStatus old = system.Find(output);
  const auto is_output = [&](const std::string& part) { return old.IsSameFile(system.Find(part)); };
  bool is_part = std::any_of(parts.begin(), parts.end(), is_output);
  if (!is_part && old.kind == FileStatus::kRegular) {
    const absl::StatusOr<Contents> other = ReadPart(system, output);
    is_part = other.ok() && CountParts(other->gguf) > 1;
  }
  if (!is_part && (parts.empty() || !IsNamedAsPart(output))) return absl::OkStatus();
  return Refusal(output, is_part ? " is a part" : " is named as a part",
                 " of a split model, but the whole model is written as one file; choose another "
                 "name, or use ",
                 Spell(option::kKeepSplit));
}

}  // namespace numcast::checkpoint
