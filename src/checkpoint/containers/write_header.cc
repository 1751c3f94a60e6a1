#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"
#include "numcast/framework_dtype.h"

namespace numcast::checkpoint {
namespace {

// Returns the size of the text.
absl::StatusOr<std::uint64_t> WriteJson(const Header& header, const std::string& name,
                                        const TextSink& write) {
  JsonWriter writer(name, kHeaderLimits, JsonWriter::kCompact, write);
  if (header.has_metadata || !header.metadata.empty()) {
    writer.OpenObject(kMetadataKey);
    for (const auto& [key, value] : header.metadata) writer.Add(key, value);
    writer.Close();
  }
  // One object serves all entries, since making it takes longer than writing it.
  Json json = {{"dtype", ""}, {"shape", Json::array()}, {"data_offsets", {0, 0}}};
  auto& dtype_name = json["dtype"].get_ref<std::string&>();
  auto& shape = json["shape"].get_ref<Json::array_t&>();
  auto& offsets = json["data_offsets"].get_ref<Json::array_t&>();
  for (const Entry& entry : header.entries) {
    NUMCAST_ASSIGN_OR_RETURN(const auto dtype, DtypeFor(Framework::kSafetensors, entry.type));
    const std::uint64_t begin = entry.offset - header.data_offset;
    dtype_name = dtype.name;
    shape.assign(entry.shape.begin(), entry.shape.end());
    offsets = {begin, begin + DataSize(entry.type, entry.count)};
    writer.Add(entry.name, json);
  }
  return writer.Finish();
}

// Puts the widest types first, which aligns every entry without a gap.
absl::Status SetDataOffsets(Header& header, const std::string& file) {
  constexpr std::uint64_t kMostData =
      std::numeric_limits<std::int64_t>::max() - 2 * JsonLimits::kSize;
  const auto width = [](const Entry& entry) { return std::max(BitWidth(entry.type), 8); };
  std::map<int, std::uint64_t, std::greater<>> sizes;
  header.data_offset = header.data_size = 0;
  for (const Entry& entry : header.entries) {
    const std::uint64_t size = DataSize(entry.type, entry.count);
    sizes[width(entry)] += size;
    header.data_size += size;
    if (!FitsFile(entry.type, entry.count) || header.data_size > kMostData) {
      return BadInput(file, ": the converted tensors are too large for a file");
    }
  }
  std::map<int, std::uint64_t> next_offsets;
  std::uint64_t offset = 0;
  for (const auto& [bits, size] : sizes) {
    next_offsets[bits] = offset;
    offset += size;
  }
  for (Entry& entry : header.entries) {
    std::uint64_t& next = next_offsets[width(entry)];
    entry.offset = next;
    next += DataSize(entry.type, entry.count);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LayOut(Header& header, const std::string& file) {
  NUMCAST_RETURN_IF_ERROR(SetDataOffsets(header, file));
  NUMCAST_ASSIGN_OR_RETURN(
      const std::uint64_t size,
      WriteJson(header, Concat(file, ": the converted header"), [](std::string_view) {}));
  header.data_offset = kLengthSize + (size + 7) / 8 * 8;
  for (Entry& entry : header.entries) entry.offset += header.data_offset;
  return absl::OkStatus();
}

absl::Status WriteHeader(const Header& header, const TextSink& write) {
  const std::uint64_t padded_size = header.data_offset - kLengthSize;
  std::string length;
  while (length.size() < kLengthSize) length += static_cast<char>(padded_size >> 8 * length.size());
  write(length);
  NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t size, WriteJson(header, "the header", write));
  write(std::string(static_cast<std::size_t>(padded_size - size), ' '));
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
