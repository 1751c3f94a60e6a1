// Builds safetensors files for the tests, with none of the program's code.
#ifndef NUMCAST_TESTS_CLI_CHECKPOINT_FILES_H_
#define NUMCAST_TESTS_CLI_CHECKPOINT_FILES_H_

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "program.h"

namespace numcast::test {

struct Entry {
  std::string name, dtype, shape, data;  // As in the JSON, without quotes and brackets.
  int position = 0;                      // In the data. Entries that tie keep their order.
};

inline std::string WithHeader(const std::string& json, const std::string& data = "") {
  return LittleEndian(json.size(), 8) + json + data;
}

// `metadata` is the JSON of __metadata__, if there is any.
inline std::string Safetensors(const std::vector<Entry>& entries,
                               const std::string& metadata = "") {
  std::string json = metadata.empty() ? "" : ",\"__metadata__\":" + metadata;
  std::vector<std::size_t> order, offsets(entries.size());
  while (order.size() < entries.size()) order.push_back(order.size());
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::tie(entries[a].position, a) < std::tie(entries[b].position, b);
  });
  std::string data;
  for (const std::size_t i : order) {
    offsets[i] = data.size();
    data += entries[i].data;
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    absl::StrAppend(&json, ",\"", entry.name, R"(":{"dtype":")", entry.dtype, R"(","shape":[)",
                    entry.shape, R"(],"data_offsets":[)", offsets[i], ",",
                    offsets[i] + entry.data.size(), "]}");
  }
  json = "{" + json.erase(0, 1) + "}";
  json.resize((json.size() + 7) / 8 * 8, ' ');
  return WithHeader(json, data);
}

inline Entry Floats(const std::string& name, const std::string& shape,
                    const std::vector<float>& values) {
  return {name, "F32", shape, LittleEndian(values)};
}

inline Entry Halves(const std::string& name, const std::string& shape,
                    const std::vector<float>& values, int position = 0) {
  return {name, "BF16", shape, ReferenceBf16(values), position};
}

class Checkpoints : public Program {
 protected:
  // The bytes of OUT, which is called `out`.
  std::string Converted(const std::string& in, const std::string& options) const {
    Output("numcast convert " + in + " out " + options);
    return Read("out");
  }

  // Writes a file of one tensor of zeros, which takes no space on the disk.
  void WriteSparse(const std::string& name, const std::string& dtype, const std::string& shape,
                   std::uint64_t size) const {
    const std::string header =
        WithHeader(absl::StrCat(R"({"w":{"dtype":")", dtype, R"(","shape":[)", shape,
                                R"(],"data_offsets":[0,)", size, "]}}"));
    Write(name, header);
    std::filesystem::resize_file(Path(name), header.size() + size);
  }
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CLI_CHECKPOINT_FILES_H_
