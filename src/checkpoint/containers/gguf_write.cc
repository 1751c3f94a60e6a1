#include <algorithm>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

constexpr std::string_view kFileTypeKey = "general.file_type";
constexpr std::string_view kVersionKey = "general.quantization_version";
constexpr std::uint32_t kQuantizationVersion = 2;

std::string Number(std::uint64_t number, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(number >> 8 * bytes.size());
  return bytes;
}

std::string Text(std::string_view text) { return Number(text.size(), 8).append(text); }

std::string U32Key(std::string_view name, std::uint32_t value) {
  constexpr std::uint64_t kU32 = 4;
  return Text(name) + Number(kU32, 4) + Number(value, 4);
}

// The header but for its padding. copy(key) stands for each key that is kept.
template <typename Copy>
void WriteFields(const GgufHeader& header, const TextSink& write, const Copy& copy) {
  const std::uint64_t keys = header.keys.size() + (header.file_type ? 2 : 1);
  write(std::string(kGgufMagic) + Number(3, 4) + Number(header.tensors.size(), 8) +
        Number(keys, 8));
  for (const GgufKey& key : header.keys) copy(key);
  write(U32Key(kVersionKey, kQuantizationVersion));
  if (header.file_type) write(U32Key(kFileTypeKey, *header.file_type));
  for (const GgufTensor& tensor : header.tensors) {
    write(Text(tensor.name) + Number(tensor.shape.size(), 4));
    for (auto size = tensor.shape.rbegin(); size != tensor.shape.rend(); ++size) {
      write(Number(static_cast<std::uint64_t>(*size), 8));
    }
    write(Number(static_cast<std::uint64_t>(tensor.type->code), 4) +
          Number(tensor.offset - header.data_offset, 8));
  }
}

std::uint64_t SizeOfFields(const GgufHeader& header) {
  std::uint64_t size = 0;
  WriteFields(
      header, [&](std::string_view text) { size += text.size(); },
      [&](const GgufKey& key) { size += key.size; });
  return size;
}

}  // namespace

absl::Status LayOut(GgufHeader& header, const GgufType& mostly, const std::string& file) {
  std::vector<GgufKey>& keys = header.keys;
  const auto is_ours = [](const GgufKey& key) {
    return key.name == kFileTypeKey || key.name == kVersionKey;
  };
  keys.erase(std::remove_if(keys.begin(), keys.end(), is_ours), keys.end());
  if (mostly.file_type >= 0) header.file_type = static_cast<std::uint32_t>(mostly.file_type);

  const std::uint64_t size = SizeOfFields(header);
  if (size > GgufLimits::kHeaderBytes || keys.size() + 2 > GgufLimits::kKeys) {
    return BadInput(file, ": the converted header is over the limit of its keys or bytes");
  }
  const auto aligned = [&](std::uint64_t offset) {
    return (offset + header.alignment - 1) / header.alignment * header.alignment;
  };
  header.file_size = header.data_offset = aligned(size);
  for (GgufTensor& tensor : header.tensors) {
    tensor.offset = header.file_size;
    header.file_size = aligned(tensor.offset + tensor.size());
    if (!FitsFile(PrimitiveType::kU8, header.file_size)) {
      return BadInput(file, ": the converted tensors are too large for a file");
    }
  }
  return absl::OkStatus();
}

absl::Status WriteGguf(const GgufHeader& header, const Source& original, const TextSink& write) {
  absl::Status status;
  std::vector<char> buffer;
  WriteFields(header, write, [&](const GgufKey& key) {
    for (std::uint64_t done = 0; done < key.size && status.ok(); done += buffer.size()) {
      buffer.resize(static_cast<std::size_t>(std::min<std::uint64_t>(key.size - done, 1 << 20)));
      status = original.read(key.offset + done, absl::MakeSpan(buffer));
      write({buffer.data(), buffer.size()});
    }
  });
  write(std::string(static_cast<std::size_t>(header.data_offset - SizeOfFields(header)), '\0'));
  return status;
}

}  // namespace numcast::checkpoint
