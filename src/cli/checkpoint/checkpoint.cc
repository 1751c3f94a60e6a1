#include "cli/checkpoint/checkpoint.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/safetensors.h"
#include "cli/names.h"
#include "numcast/npy.h"

namespace numcast::cli {
namespace {

namespace fs = std::filesystem;

enum class Kind { kOther, kSafetensors, kIndex };

Kind KindOf(InputFile& input, const InputOptions& options) {
  const absl::Span<const std::byte> bytes = input.Peek(0, 64);
  if (HasNpyMagic(bytes)) return Kind::kOther;
  if (HasExtension(options.path, ".safetensors")) return Kind::kSafetensors;
  if (HasExtension(options.path, ".json")) return Kind::kIndex;
  if (options.type) return Kind::kOther;  // Raw values can start with anything.
  const absl::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (absl::StartsWith(absl::ClippedSubstr(start, 4), {"\0\0\0\0{", 5})) return Kind::kSafetensors;
  const absl::string_view text = absl::StripPrefix(start, "\xef\xbb\xbf");
  const bool is_text = !absl::StrContains(text, '\0');
  return is_text && absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{") ? Kind::kIndex
                                                                                   : Kind::kOther;
}

Source SourceOf(InputFile& input) {
  if (!input.size()) Fail(input.name(), " is a pipe or device; a checkpoint must be a file");
  return {input.name(), *input.size(), [&](std::uint64_t offset, absl::Span<char> bytes) {
            input.Read(offset, {reinterpret_cast<std::byte*>(bytes.data()), bytes.size()});
          }};
}

}  // namespace

std::string FindInput(const std::string& path) {
  std::error_code unreadable;
  if (path == "-" || !fs::is_directory(path, unreadable)) return path;
  for (const char* extension : {".safetensors.index.json", ".safetensors"}) {
    std::set<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      const bool is_hidden = entry.path().filename().string()[0] == '.';
      if (!is_hidden && HasExtension(entry.path(), extension)) found.insert(entry.path());
    }
    if (found.size() == 1) return *found.begin();
    if (found.empty()) continue;
    Fail(path, " is a folder with ", found.size(), " checkpoints; name one, such as ",
         *found.begin());
  }
  return path;
}

bool IsCheckpoint(InputFile& input, const InputOptions& options) {
  return KindOf(input, options) != Kind::kOther;
}

Checkpoint::Checkpoint(InputFile& input, const InputOptions& options) : path_(options.path) {
  if (options.type || options.order || options.packing || options.count) {
    FailUsage("--from, --from-byte-order, --from-packing and --count describe an array, but ",
              input.name(), " is a checkpoint");
  }
  const Source source = SourceOf(input);
  if (KindOf(input, options) == Kind::kSafetensors) {
    files_ = {path_};
    return;
  }
  if (path_ == "-") FailUsage("an index needs its folder; name the file instead of -");
  index_ = ReadIndex(source);
  const fs::path folder = fs::path(path_).parent_path();
  for (const Index::Shard& shard : index_->shards) {
    // With a folder before it, a shard named "-" is not standard input.
    const fs::path file = (folder.empty() ? "." : folder) / shard.name;
    if (std::error_code error; !fs::is_regular_file(file, error)) {
      Fail(path_, ": cannot open the shard ", Quoted(shard.name), ": ",
           error ? error.message() : "it is not a regular file");
    }
    files_.push_back(file);
  }
}

Header Checkpoint::ReadFile(std::size_t number, InputFile& input) const {
  Header header = ReadHeader(SourceOf(input));
  if (!index_) return header;
  std::vector<bool> is_held(index_->tensors.size());
  for (const Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) {
      const std::string name = tensor.name + part.suffix;
      const std::optional<std::size_t> row = index_->Find(name);
      if (!row) Fail(input.name(), " holds ", Quoted(name), ", which ", path_, " does not list");
      if (const std::size_t shard = index_->tensors[*row].second; shard != number) {
        Fail(input.name(), " holds ", Quoted(name), ", which ", path_, " puts in ", files_[shard],
             ": it is a duplicate, or the index is wrong");
      }
      is_held[*row] = true;
    }
  }
  for (const std::size_t row : index_->shards[number].rows) {
    if (is_held[row]) continue;
    Fail(input.name(), " lacks ", Quoted(index_->tensors[row].first), ", which ", path_, " lists");
  }
  return header;
}

}  // namespace numcast::cli
