#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

std::string Number(std::uint64_t number, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(number >> 8 * bytes.size());
  return bytes;
}

std::string Text(std::string_view text) { return Number(text.size(), 8).append(text); }

// The header but for its padding. copy(key) stands for each key that is kept.
template <typename Copy>
void WriteFields(const GgufHeader& header, const TextSink& write, const Copy& copy) {
  const std::uint64_t keys = header.keys.size() + header.new_keys.size();
  write(std::string(kGgufMagic) + Number(3, 4) + Number(header.tensors.size(), 8) +
        Number(keys, 8));
  for (const GgufKey& key : header.keys) copy(key);
  for (const GgufNewKey& key : header.new_keys) write(Text(key.name) + key.bytes);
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

GgufNewKey NumberKey(std::string name, PrimitiveType type, std::uint64_t bits) {
  const auto* const first = std::begin(kGgufValueTypes);
  const auto code = std::find(first, std::end(kGgufValueTypes), type) - first;
  return {std::move(name), Number(static_cast<std::uint64_t>(code), 4) +
                               Number(bits, static_cast<std::size_t>(BitWidth(type) + 7) / 8)};
}

GgufNewKey TextKey(std::string name, std::string_view text) {
  return {std::move(name), Number(kGgufString, 4) + Text(text)};
}

absl::Status LayOut(GgufHeader& header, std::vector<GgufNewKey> new_keys, const std::string& file) {
  // Of several with one name, the last counts.
  std::set<std::string> names;
  for (auto key = new_keys.rbegin(); key != new_keys.rend(); ++key) {
    if (names.insert(key->name).second) header.new_keys.push_back(std::move(*key));
  }
  std::reverse(header.new_keys.begin(), header.new_keys.end());
  std::vector<GgufKey>& keys = header.keys;
  const auto is_replaced = [&](const GgufKey& key) { return names.count(key.name) != 0; };
  keys.erase(std::remove_if(keys.begin(), keys.end(), is_replaced), keys.end());

  const std::uint64_t size = SizeOfFields(header);
  if (size > GgufLimits::kHeaderBytes || keys.size() + names.size() > GgufLimits::kKeys ||
      header.tensors.size() > GgufLimits::kTensors) {
    return BadInput(file, ": the converted header is over the limit of its keys, tensors or bytes");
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
