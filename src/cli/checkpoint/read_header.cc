#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/name_table.h"
#include "cli/checkpoint/safetensors.h"
#include "numcast/framework_dtype.h"

namespace numcast::cli {
namespace {

std::uint64_t SizeOf(const Tensor& tensor) {
  return DataSize(tensor.storage.encoding, tensor.count);
}

std::uint64_t JsonSize(const Source& file) {
  std::array<char, kLengthSize> bytes;
  if (file.size < bytes.size()) {
    Fail(file.name, " is truncated: it has only ", Counted(file.size, "byte"));
  }
  file.read(0, absl::MakeSpan(bytes));
  const std::string_view start(bytes.data(), bytes.size());
  if (start == "version ") Fail(file.name, " is a Git LFS pointer; fetch it with `git lfs pull`");
  std::uint64_t size = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    size = size << 8 | static_cast<unsigned char>(*byte);
  }
  if (size > JsonLimits::kSize) {
    Fail(file.name, " is not safetensors, or its header of ", size,
         " bytes is over the limit of 100 MB");
  }
  if (size > file.size - kLengthSize) {
    Fail(file.name, " is truncated: its header would end at byte ", kLengthSize + size,
         ", but it has ", file.size);
  }
  return size;
}

class HeaderReader {
 public:
  HeaderReader(const Source& file, Header& header) : file_(file), header_(header) {}

  void Visit(const JsonValue& value) {
    if (value.depth == 0) return;
    if (value.depth == 1) return value.kind == JsonValue::kEnd ? EndEntry() : BeginEntry(value);
    if (in_metadata_) return AddMetadata(value);
    if (value.depth == 2) return BeginField(value);
    if (list_ == nullptr) return;
    if (value.kind != JsonValue::kWhole || value.whole > std::numeric_limits<std::int64_t>::max()) {
      Refuse("has ", Quoted(value.text), " in its ", list_ == &shape_ ? "shape" : "data_offsets",
             ", not a whole number from 0 to 2^63 - 1");
    }
    (*list_)->push_back(static_cast<std::int64_t>(value.whole));
  }

 private:
  using List = std::optional<std::vector<std::int64_t>>;

  template <typename... Pieces>
  [[noreturn]] void Refuse(const Pieces&... why) const {
    Fail(file_.name, in_metadata_ ? ": " : ": tensor ", Quoted(name_), " ", why...);
  }

  void BeginEntry(const JsonValue& value) {
    name_ = value.key;
    in_metadata_ = name_ == kMetadataKey;
    if (in_metadata_ && std::exchange(saw_metadata_, true)) Refuse("is a duplicate key");
    if (in_metadata_ && value.kind == JsonValue::kNull) return;
    if (value.kind != JsonValue::kObject) Refuse("is not a JSON object");
    header_.has_metadata |= in_metadata_;
    encoding_.reset();
    shape_.reset();
    offsets_.reset();
  }

  void AddMetadata(const JsonValue& value) {
    if (value.kind != JsonValue::kString) Refuse("needs a string for ", Quoted(value.key));
    header_.metadata.emplace_back(value.key, value.text);
  }

  // As in safetensors itself, an unknown field is ignored.
  void BeginField(const JsonValue& value) {
    list_ = value.key == "shape" ? &shape_ : value.key == "data_offsets" ? &offsets_ : nullptr;
    if (list_ != nullptr) {
      if (*list_) Refuse("has a duplicate ", value.key);
      if (value.kind != JsonValue::kArray) Refuse("needs a list for its ", value.key);
      list_->emplace();
    } else if (value.key == "dtype") {
      if (encoding_) Refuse("has a duplicate dtype");
      const auto dtype = DtypeFromName(Framework::kSafetensors, value.text);
      if (!dtype.ok()) Refuse("has the unknown dtype ", Quoted(value.text));
      encoding_ = dtype->encoding;
    }
  }

  void EndEntry() {
    if (in_metadata_) return;
    if (!encoding_ || !shape_ || !offsets_) {
      Refuse("has no ", !encoding_ ? "dtype" : !shape_ ? "shape" : "data_offsets");
    }
    if (offsets_->size() != 2 || offsets_->front() > offsets_->back()) {
      Refuse("has the data_offsets ", FormatShape(*offsets_), ", not a begin and a later end");
    }
    const auto begin = static_cast<std::uint64_t>(offsets_->front());
    const auto end = static_cast<std::uint64_t>(offsets_->back());
    const auto count = ElementCount(*encoding_, *shape_);
    if (!count.ok()) Refuse("is too large: ", count.status().message());
    if (PaddedCount(*encoding_, *count) != *count) {
      Refuse("has the shape ", FormatShape(*shape_), ", which does not fill whole bytes");
    }
    if (const std::uint64_t size = DataSize(*encoding_, *count); size != end - begin) {
      Refuse("has a size of ", Counted(end - begin, "byte"), ", but its shape ",
             FormatShape(*shape_), " of ", Name(encoding_->type), " needs ", size);
    }
    if (end > header_.data_size) {
      Refuse("ends at offset ", end, ", past the data's ", Counted(header_.data_size, "byte"),
             ": the file is truncated, or the offsets are out of range");
    }
    header_.tensors.push_back(
        {name_, *shape_, *count, {*encoding_, header_.data_offset + begin}, {}});
  }

  const Source& file_;
  Header& header_;
  bool in_metadata_ = false, saw_metadata_ = false;
  std::string name_;
  std::optional<Encoding> encoding_;
  List shape_, offsets_;
  List* list_ = nullptr;
};

void CheckTiling(const Header& header, const std::string& file) {
  std::vector<const Tensor*> tensors;
  tensors.reserve(header.tensors.size());
  for (const Tensor& tensor : header.tensors) tensors.push_back(&tensor);
  std::sort(tensors.begin(), tensors.end(), [](const Tensor* a, const Tensor* b) {
    return std::pair(a->storage.offset, a->count) < std::pair(b->storage.offset, b->count);
  });
  std::uint64_t end = header.data_offset;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = *tensors[i];
    if (tensor.storage.offset < end) {
      Fail(file, ": the offsets of tensors ", Quoted(tensors[i - 1]->name), " and ",
           Quoted(tensor.name), " overlap");
    }
    if (tensor.storage.offset > end) {
      Fail(file, ": the offsets leave a gap of ", Counted(tensor.storage.offset - end, "byte"),
           " before tensor ", Quoted(tensor.name));
    }
    end += SizeOf(tensor);
  }
  if (const std::uint64_t rest = header.data_offset + header.data_size - end; rest != 0) {
    Fail(file, " has ", Counted(rest, "byte"), " after its last tensor");
  }
}

}  // namespace

Header ReadHeader(const Source& file) {
  const Source json = {Cat(file.name, ": the header"), JsonSize(file),
                       [&](std::uint64_t offset, absl::Span<char> bytes) {
                         file.read(kLengthSize + offset, bytes);
                       }};
  Header header;
  header.data_offset = kLengthSize + json.size;
  header.data_size = file.size - header.data_offset;
  HeaderReader reader(file, header);
  ReadJson(json, kHeaderLimits, [&](const JsonValue& value) { reader.Visit(value); });

  const auto key_of = [](const auto& pair) -> std::string_view { return pair.first; };
  if (const auto key = NameTable(header.metadata, key_of).Duplicate()) {
    Fail(file.name, " has a duplicate metadata key, ", Quoted(*key));
  }
  CheckNames(header, file.name);
  CheckTiling(header, file.name);
  JoinParts(header, file.name);
  return header;
}

}  // namespace numcast::cli
