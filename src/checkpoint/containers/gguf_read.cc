#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/base/casts.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "checkpoint/containers/gguf.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/io/errors.h"
#include "numcast/ggml_types.h"
#include "numcast/scalar/convert.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

// The types that are not rows of kGgmlTypes.
constexpr GgufType kOtherTypes[] = {
    {0, "f32", 1, 4, 0, Type::kF32},
    {1, "f16", 1, 2, 1, Type::kF16},
    {24, "s8", 1, 1, -1, Type::kS8},
    {25, "s16", 1, 2, -1, Type::kS16},
    {26, "s32", 1, 4, -1, Type::kS32},
    {27, "s64", 1, 8, -1, Type::kS64},
    {28, "f64", 1, 8, -1, Type::kF64},
    {30, "bf16", 1, 2, 32, Type::kBF16},
    // Its scales are tensors of their own, so it does not count as plain.
    {43, "ggml-f8e4m3", 1, 1}};

constexpr auto kTypes = [] {
  std::array<GgufType, std::size(kOtherTypes) + std::size(kGgmlTypes)> types = {};
  std::size_t next = 0;
  for (const GgufType& type : kOtherTypes) types[next++] = type;
  for (const GgmlType& type : kGgmlTypes) {
    types[next++] = {type.code, type.name.data(), type.block_values, type.block_bytes,
                     type.file_type};
  }
  return types;
}();

// Reads in order. After an error every read gives zeros.
class Reader {
 public:
  explicit Reader(const Source& file) : file_(file) {}

  const absl::Status& status() const { return status_; }
  bool ok() const { return status_.ok(); }
  std::uint64_t offset() const { return offset_; }

  template <typename... Pieces>
  void Fail(const Pieces&... pieces) {
    if (ok()) status_ = BadInput(file_.name, pieces...);
  }

  std::uint64_t AtMost(std::uint64_t number, std::uint64_t limit, const char* what) {
    if (number > limit) Fail(" is over the limit of ", limit, " ", what);
    return ok() ? number : 0;
  }

  void Skip(std::uint64_t size) {
    if (size > file_.size - offset_)
      Fail(" is truncated: its header goes on past ", file_.size, " bytes");
    if (ok()) offset_ += size;
    AtMost(offset_, GgufLimits::kHeaderBytes, "bytes in a GGUF header");
  }

  // Up to kWindow bytes, which last until the next call.
  std::string_view Bytes(std::uint64_t size) {
    const std::uint64_t start = offset_;
    Skip(size);
    if (ok() && offset_ > window_offset_ + window_.size()) {
      window_offset_ = start;
      window_.resize(static_cast<std::size_t>(std::min(kWindow, file_.size - start)));
      status_ = file_.read(start, absl::MakeSpan(window_));
    }
    if (!ok()) return {};
    return {window_.data() + (start - window_offset_), static_cast<std::size_t>(size)};
  }

  std::uint64_t Number(std::uint64_t size) {
    const std::string_view bytes = Bytes(size);
    std::uint64_t number = 0;
    for (std::size_t i = bytes.size(); i-- > 0;)
      number = number << 8 | static_cast<unsigned char>(bytes[i]);
    return number;
  }

  std::string Name(std::uint64_t longest, const char* what) {
    return std::string(Bytes(AtMost(Number(8), longest, what)));
  }

 private:
  static constexpr std::uint64_t kWindow = 64 << 10;

  const Source& file_;
  std::uint64_t offset_ = 0, window_offset_ = 0;
  std::vector<char> window_;
  absl::Status status_;
};

// 0 for a string and an array.
std::uint64_t SizeOfValue(Reader& reader, std::uint64_t type) {
  if (type < std::size(kGgufValueTypes))
    return static_cast<std::uint64_t>(BitWidth(kGgufValueTypes[type]) + 7) / 8;
  reader.Fail(" has metadata of the unknown type ", type);
  return 0;
}

std::string ShowNumber(Type type, std::uint64_t code) {
  if (IsFloat(type))
    return absl::StrFormat("%g", absl::bit_cast<double>(ConvertBits(type, Type::kF64, code)));
  if (!HasSign(type)) return Concat(code);
  return Concat(static_cast<std::int64_t>(ConvertBits(type, Type::kU64, code)));
}

std::string ReadStartOfString(Reader& reader) {
  const std::uint64_t length = reader.Number(8);
  std::string start(reader.Bytes(std::min<std::uint64_t>(length, 256)));
  reader.Skip(length - start.size());
  return start;
}

// `key` gets what it keeps of an array.
void ReadArray(Reader& reader, std::uint64_t depth, GgufKey& key) {
  reader.AtMost(depth, GgufLimits::kNesting, "levels of nesting");
  const std::uint64_t type = reader.Number(4), size = SizeOfValue(reader, type);
  const std::uint64_t count =
      reader.AtMost(reader.Number(8), GgufLimits::kHeaderBytes, "items in an array");
  key.length = count;
  const bool is_kept = size != 0 && IsInteger(kGgufValueTypes[type]) && count <= kMaxRank;
  for (std::uint64_t i = 0; i < count && reader.ok(); ++i) {
    if (type == kGgufArray) {
      GgufKey inner = {};
      ReadArray(reader, depth + 1, inner);
    } else if (type == kGgufString && i == 0) {
      key.first = ReadStartOfString(reader);
    } else if (type == kGgufString) {
      reader.Skip(reader.Number(8));
    } else {
      const std::uint64_t code = reader.Number(size);
      if (i == 0) key.first = ShowNumber(kGgufValueTypes[type], code);
      if (!is_kept) return reader.Skip((count - 1) * size);
      key.integers.push_back(
          static_cast<std::int64_t>(ConvertBits(kGgufValueTypes[type], Type::kU64, code)));
    }
  }
}

void ReadKey(Reader& reader, GgufHeader& header) {
  GgufKey key = {"", "", reader.offset(), 0};
  key.name = reader.Name(GgufLimits::kKeyBytes, "bytes in a key");
  const std::uint64_t type = reader.Number(4), size = SizeOfValue(reader, type);
  const std::uint64_t code = reader.Number(size);
  if (!reader.ok()) return;
  if (type == kGgufString) {
    key.shown = ReadStartOfString(reader);
  } else if (type == kGgufArray) {
    ReadArray(reader, 1, key);
    key.shown = Concat('[', Counted(*key.length, "item"), ']');
  } else {
    key.shown = ShowNumber(kGgufValueTypes[type], code);
  }
  if (key.name == "general.alignment") {
    if (kGgufValueTypes[type] != Type::kU32 || code == 0 || (code & (code - 1)) != 0) {
      return reader.Fail(": general.alignment is not a u32 that is a power of two");
    }
    header.alignment = reader.AtMost(code, GgufLimits::kAlignment, "bytes of alignment");
  }
  key.size = reader.offset() - key.offset;
  if (reader.ok()) header.keys.push_back(std::move(key));
}

void ReadTensor(Reader& reader, GgufHeader& header) {
  GgufTensor tensor;
  tensor.name = reader.Name(GgufLimits::kNameBytes, "bytes in a tensor's name");
  tensor.shape.resize(
      static_cast<std::size_t>(reader.AtMost(reader.Number(4), GgufLimits::kRank, "dimensions")));
  for (auto size = tensor.shape.rbegin(); size != tensor.shape.rend(); ++size) {
    *size = static_cast<std::int64_t>(reader.Number(8));
  }
  const std::uint64_t code = reader.Number(4);
  tensor.offset = reader.Number(8);
  if (!reader.ok()) return;

  const auto fail = [&](const auto&... why) {
    reader.Fail(": tensor ", Quote(tensor.name), why...);
  };
  if (!IsUtf8(tensor.name)) return fail(" has a name that is not UTF-8");
  tensor.type = FindGgufType(static_cast<std::int64_t>(code));
  if (tensor.type == nullptr) return fail(" has the unknown type ", code);
  const absl::StatusOr<std::size_t> count = ElementCount(Type::kF64, tensor.shape);
  if (!count.ok()) return fail(": ", count.status().message());
  tensor.count = *count;
  const auto row = static_cast<std::uint64_t>(tensor.shape.empty() ? 0 : tensor.shape.back());
  if (!IsValid(tensor.type->plain) &&
      (tensor.shape.empty() || row % tensor.type->block_values != 0)) {
    return fail(" has rows of ", row, ", which are not whole blocks of ", tensor.type->name);
  }
  header.tensors.push_back(std::move(tensor));
}

// Forks of ggml give its codes to types with other blocks, which only their sizes give away.
absl::Status CheckRoom(const Source& file, const std::vector<GgufTensor*>& by_offset,
                       std::uint64_t alignment) {
  std::set<const GgufType*> confirmed;
  for (std::size_t i = 0; i < by_offset.size(); ++i) {
    const GgufTensor& tensor = *by_offset[i];
    const bool is_last = i + 1 == by_offset.size(), has_blocks = !IsValid(tensor.type->plain);
    const std::uint64_t room = (is_last ? file.size : by_offset[i + 1]->offset) - tensor.offset;
    if (room < tensor.size() && !has_blocks) {
      return BadInput(file.name, ": the tensors ", Quote(tensor.name), " and ",
                      Quote(by_offset[i + 1]->name), " overlap");
    }
    const bool fills_room = room >= tensor.size() && room - tensor.size() < alignment;
    // Anything may follow the last tensor, if its type is not in doubt.
    if (has_blocks && !fills_room && !(is_last && confirmed.count(tensor.type) != 0)) {
      return BadInput(file.name, ": tensor ", Quote(tensor.name), " has ", room, " bytes, but ",
                      tensor.type->name, " takes ", tensor.size(), "; either the file is damaged, ",
                      "or a fork of ggml means another type by the code ", tensor.type->code);
    }
    confirmed.insert(tensor.type);
  }
  return absl::OkStatus();
}

absl::Status PlaceTensors(const Source& file, std::uint64_t data_offset, GgufHeader& header) {
  const std::uint64_t room = file.size - std::min(file.size, data_offset);
  std::vector<GgufTensor*> by_offset;
  for (GgufTensor& tensor : header.tensors) {
    if (tensor.offset > room || tensor.size() > room - tensor.offset) {
      return BadInput(file.name, " is truncated: tensor ", Quote(tensor.name), " ends past its ",
                      file.size, " bytes");
    }
    if (tensor.offset % header.alignment != 0) {
      return BadInput(file.name, " is damaged: the offset of tensor ", Quote(tensor.name),
                      " is not a multiple of its alignment, ", header.alignment);
    }
    tensor.offset += data_offset;
    if (tensor.count != 0) by_offset.push_back(&tensor);
  }
  std::sort(by_offset.begin(), by_offset.end(),
            [](auto* a, auto* b) { return a->offset < b->offset; });
  return CheckRoom(file, by_offset, header.alignment);
}

}  // namespace

bool IsUtf8(const std::string& text) {
  const Json json = text;
  return json.dump(-1, ' ', false, Json::error_handler_t::ignore) ==
         json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const GgufKey* FindKey(const GgufHeader& header, std::string_view name) {
  for (const GgufKey& key : header.keys) {
    if (key.name == name) return &key;
  }
  return nullptr;
}

std::optional<std::uint64_t> NumberOf(const GgufHeader& header, std::string_view name) {
  const GgufKey* key = FindKey(header, name);
  std::uint64_t number = 0;
  if (key == nullptr || !absl::SimpleAtoi(key->first.value_or(key->shown), &number))
    return std::nullopt;
  return number;
}

const GgufType* FindGgufType(std::int64_t code) {
  for (const GgufType& type : kTypes) {
    if (type.code == code) return &type;
  }
  return nullptr;
}

const GgufType* FindGgufType(Type plain) {
  for (const GgufType& type : kTypes) {
    if (type.plain == plain && IsValid(plain)) return &type;
  }
  return nullptr;
}

std::uint64_t GgufTensor::size() const { return count / type->block_values * type->block_bytes; }

absl::Status ReadGguf(const Source& file, GgufHeader& header) {
  Reader reader(file);
  if (reader.Bytes(kGgufMagic.size()) != kGgufMagic)
    reader.Fail(" does not start as a GGUF file does");
  const std::uint64_t version = reader.Number(4);
  if (version != 0 && version % (1 << 24) == 0)
    reader.Fail(" is a big-endian GGUF file, which numcast does not read");
  if (version != 2 && version != 3)
    reader.Fail(" has GGUF version ", version, ", and numcast reads 2 and 3");
  const std::uint64_t tensors = reader.AtMost(reader.Number(8), GgufLimits::kTensors, "tensors");
  const std::uint64_t keys = reader.AtMost(reader.Number(8), GgufLimits::kKeys, "metadata keys");
  for (std::uint64_t i = 0; i < keys && reader.ok(); ++i) ReadKey(reader, header);
  for (std::uint64_t i = 0; i < tensors && reader.ok(); ++i) ReadTensor(reader, header);
  if (const auto twice = NameTable(header.keys).Duplicate())
    reader.Fail(" has a duplicate key, ", Quote(*twice));
  if (const auto twice = NameTable(header.tensors).Duplicate()) {
    reader.Fail(" has a duplicate tensor name, ", Quote(*twice));
  }
  NUMCAST_RETURN_IF_ERROR(reader.status());
  return PlaceTensors(
      file, (reader.offset() + header.alignment - 1) / header.alignment * header.alignment, header);
}

}  // namespace numcast::checkpoint
