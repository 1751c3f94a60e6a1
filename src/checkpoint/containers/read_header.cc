#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "checkpoint/containers/name_table.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "numcast/framework_dtype.h"

namespace numcast::checkpoint {
namespace {

absl::StatusOr<std::uint64_t> JsonSize(const Source& file) {
  std::array<char, kLengthSize> bytes;
  if (file.size < bytes.size()) {
    return BadInput(file.name, " is truncated: it has only ", Counted(file.size, "byte"));
  }
  NUMCAST_RETURN_IF_ERROR(file.read(0, absl::MakeSpan(bytes)));
  if (std::string_view(bytes.data(), bytes.size()) == "version ") {
    return BadInput(file.name, " is a Git LFS pointer; fetch it with `git lfs pull`");
  }
  std::uint64_t size = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    size = size << 8 | static_cast<unsigned char>(*byte);
  }
  if (size > JsonLimits::kSize) {
    return BadInput(file.name, " is not safetensors, or its header of ", size,
                    " bytes is over the limit of 100 MB");
  }
  if (size > file.size - kLengthSize) {
    return BadInput(file.name, " is truncated: its header would end at byte ", kLengthSize + size,
                    ", but it has ", file.size);
  }
  return size;
}

// Skips a member that is faulty and reads on, so that a damaged file can be described.
class HeaderReader {
 public:
  HeaderReader(const Source& file, Header& header) : file_(file), header_(header) {}

  const absl::Status& first_fault() const { return first_fault_; }

  void Visit(const JsonValue& value) {
    if (value.depth == 1 && value.kind != JsonValue::kEnd) return BeginMember(value);
    if (value.depth == 0 || is_faulty_) return;
    if (value.depth == 1) return EndMember();
    if (in_metadata_) return AddMetadata(value);
    if (value.depth == 2) return BeginField(value);
    if (list_ == nullptr) return;
    if (value.kind != JsonValue::kWhole || value.whole > std::numeric_limits<std::int64_t>::max()) {
      return Fault("has ", Quote(value.text), " in its ",
                   list_ == &shape_ ? "shape" : "data_offsets",
                   ", not a whole number from 0 to 2^63 - 1");
    }
    (*list_)->push_back(static_cast<std::int64_t>(value.whole));
  }

 private:
  using List = std::optional<Shape>;

  template <typename... Pieces>
  void Fault(const Pieces&... why) {
    is_faulty_ = true;
    if (!first_fault_.ok()) return;
    first_fault_ =
        BadInput(file_.name, in_metadata_ ? ": " : ": tensor ", Quote(name_), " ", why...);
  }

  void BeginMember(const JsonValue& value) {
    name_ = value.key;
    is_faulty_ = false;
    in_metadata_ = name_ == kMetadataKey;
    if (in_metadata_ && std::exchange(saw_metadata_, true)) return Fault("is a duplicate key");
    if (in_metadata_ && value.kind == JsonValue::kNull) return;
    if (value.kind != JsonValue::kObject) return Fault("is not a JSON object");
    header_.has_metadata |= in_metadata_;
    type_.reset();
    shape_.reset();
    offsets_.reset();
  }

  void AddMetadata(const JsonValue& value) {
    if (value.kind != JsonValue::kString) return Fault("needs a string for ", Quote(value.key));
    header_.metadata.emplace_back(value.key, value.text);
  }

  // As in safetensors itself, an unknown field is ignored.
  void BeginField(const JsonValue& value) {
    list_ = value.key == "shape" ? &shape_ : value.key == "data_offsets" ? &offsets_ : nullptr;
    if (list_ != nullptr) {
      if (*list_) return Fault("has a duplicate ", value.key);
      if (value.kind != JsonValue::kArray) return Fault("needs a list for its ", value.key);
      list_->emplace();
    } else if (value.key == "dtype") {
      if (type_) return Fault("has a duplicate dtype");
      const auto dtype = DtypeFromName(Framework::kSafetensors, value.text);
      if (!dtype.ok()) return Fault("has the unknown dtype ", Quote(value.text));
      type_ = dtype->encoding.type;
    }
  }

  void EndMember() {
    if (in_metadata_) return;
    if (!type_ || !shape_ || !offsets_) {
      return Fault("has no ", !type_ ? "dtype" : !shape_ ? "shape" : "data_offsets");
    }
    if (offsets_->size() != 2 || offsets_->front() > offsets_->back()) {
      return Fault("has the data_offsets ", *offsets_, ", not a begin and a later end");
    }
    const auto begin = static_cast<std::uint64_t>(offsets_->front());
    const auto end = static_cast<std::uint64_t>(offsets_->back());
    const auto count = ElementCount(*type_, *shape_);
    if (!count.ok()) return Fault("is too large: ", count.status().message());
    if (PaddedCount(*type_, *count) != *count) {
      return Fault("has the shape ", *shape_, ", which does not fill whole bytes");
    }
    if (const std::uint64_t size = DataSize(*type_, *count); size != end - begin) {
      return Fault("has a size of ", Counted(end - begin, "byte"), ", but its shape ", *shape_,
                   " of ", *type_, " needs ", size);
    }
    if (end > header_.data_size) {
      Fault("ends at offset ", end, ", past the data's ", Counted(header_.data_size, "byte"),
            ": the file is truncated, or the offsets are out of range");
    }
    header_.entries.push_back(
        {std::move(name_), *type_, *std::move(shape_), *count, header_.data_offset + begin});
  }

  const Source& file_;
  Header& header_;
  absl::Status first_fault_;
  bool in_metadata_ = false, saw_metadata_ = false, is_faulty_ = false;
  std::string name_;
  std::optional<PrimitiveType> type_;
  List shape_, offsets_;
  List* list_ = nullptr;
};

absl::Status CheckTiling(const Header& header, const std::string& file) {
  std::vector<const Entry*> entries;
  entries.reserve(header.entries.size());
  for (const Entry& entry : header.entries) entries.push_back(&entry);
  std::sort(entries.begin(), entries.end(), [](const Entry* a, const Entry* b) {
    return std::pair(a->offset, a->count) < std::pair(b->offset, b->count);
  });
  std::uint64_t end = header.data_offset;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = *entries[i];
    if (entry.offset < end) {
      return BadInput(file, ": the offsets of tensors ", Quote(entries[i - 1]->name), " and ",
                      Quote(entry.name), " overlap");
    }
    if (entry.offset > end) {
      return BadInput(file, ": the offsets leave a gap of ", Counted(entry.offset - end, "byte"),
                      " before tensor ", Quote(entry.name));
    }
    end += DataSize(entry.type, entry.count);
  }
  const std::uint64_t rest = header.data_offset + header.data_size - end;
  if (rest == 0) return absl::OkStatus();
  return BadInput(file, " has ", Counted(rest, "byte"), " after its last tensor");
}

}  // namespace

bool StartsAsSafetensors(std::string_view start) {
  return start.size() > kLengthSize && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

absl::Status ReadHeader(const Source& file, Header& header) {
  NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t size, JsonSize(file));
  const Source json = {Concat(file.name, ": the header"), size,
                       [&](std::uint64_t offset, absl::Span<char> bytes) {
                         return file.read(kLengthSize + offset, bytes);
                       }};
  header.data_offset = kLengthSize + size;
  header.data_size = file.size - header.data_offset;
  HeaderReader reader(file, header);
  NUMCAST_RETURN_IF_ERROR(ReadJson(json, kHeaderLimits, [&](const JsonValue& value) {
    reader.Visit(value);
    return absl::OkStatus();
  }));
  NUMCAST_RETURN_IF_ERROR(reader.first_fault());

  const auto key_of = [](const auto& pair) -> std::string_view { return pair.first; };
  if (const auto key = NameTable(header.metadata, key_of).Duplicate()) {
    return BadInput(file.name, " has a duplicate metadata key, ", Quote(*key));
  }
  if (const auto name = NameTable(header.entries).Duplicate()) {
    return BadInput(file.name, " has a duplicate tensor name, ", Quote(*name));
  }
  return CheckTiling(header, file.name);
}

}  // namespace numcast::checkpoint
