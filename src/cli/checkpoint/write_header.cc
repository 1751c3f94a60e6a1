#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/safetensors.h"
#include "numcast/framework_dtype.h"

namespace numcast::cli {
namespace {

// Returns whether there was any to write.
bool WriteMetadata(const Header& header, const TextSink& write) {
  bool is_open = false;
  const auto open = [&] {
    write(std::exchange(is_open, true) ? "," : Cat('"', kMetadataKey, "\":{"));
  };
  const auto write_pair = [&](std::string_view key, std::string_view value) {
    open();
    write(JsonString(key));
    write(":");
    write(JsonString(value));
  };
  for (const auto& [key, value] : header.metadata) write_pair(key, value);
  VisitBlockMetadata(header, write_pair);
  if (!is_open && header.has_metadata) open();
  if (is_open) write("}");
  return is_open;
}

void WriteJson(const Header& header, const TextSink& write) {
  write("{");
  bool needs_comma = WriteMetadata(header, write);
  for (const Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) {
      const std::uint64_t begin = tensor.storage.*part.offset - header.data_offset;
      const std::string dtype(Unwrap(DtypeFor(Framework::kSafetensors, part.type)).name);
      if (std::exchange(needs_comma, true)) write(",");
      write(JsonString(tensor.name + part.suffix));
      write(absl::StrCat(R"(:{"dtype":")", dtype, R"(","shape":[)", absl::StrJoin(part.shape, ","),
                         R"(],"data_offsets":[)", begin, ",", begin + part.size(), "]}"));
    }
  }
  write("}");
}

// Puts the widest types first, which aligns every tensor without a gap.
void SetDataOffsets(Header& header, const std::string& file) {
  const auto width = [](const Part& part) { return std::max(BitWidth(part.type), 8); };
  std::map<int, std::uint64_t, std::greater<>> by_width;
  header.data_offset = header.data_size = 0;
  for (const Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) {
      by_width[width(part)] += part.size();
      header.data_size += part.size();
      if (header.data_size > std::numeric_limits<std::int64_t>::max() - 2 * JsonLimits::kSize) {
        Fail(file, ": the converted tensors are too large for a file");
      }
    }
  }
  std::uint64_t offset = 0;
  for (auto& [bits, size_then_offset] : by_width) offset += std::exchange(size_then_offset, offset);
  for (Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) {
      std::uint64_t& next = by_width[width(part)];
      tensor.storage.*part.offset = std::exchange(next, next + part.size());
    }
  }
}

}  // namespace

void LayOut(Header& header, const std::string& file) {
  CheckNames(header, file);
  SetDataOffsets(header, file);
  JsonLimitCheck check(Cat(file, ": the converted header"), kHeaderLimits);
  WriteJson(header, [&](std::string_view text) { check.Feed(text); });
  header.data_offset = kLengthSize + (check.size() + 7) / 8 * 8;
  for (Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) tensor.storage.*part.offset += header.data_offset;
  }
}

void WriteHeader(const Header& header, const TextSink& write) {
  std::uint64_t rest = header.data_offset - kLengthSize;
  std::string length;
  while (length.size() < kLengthSize) length += static_cast<char>(rest >> 8 * length.size());
  write(length);
  WriteJson(header, [&](std::string_view text) {
    write(text);
    rest -= text.size();
  });
  write(std::string(rest, ' '));
}

}  // namespace numcast::cli
