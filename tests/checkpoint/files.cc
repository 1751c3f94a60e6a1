#include "checkpoint/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <tuple>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "support/matchers.h"

namespace numcast::test {

namespace fs = std::filesystem;

Folder::Folder() {
  std::random_device random;
  do {
    root_ = fs::temp_directory_path() / absl::StrCat("numcast-test-", random());
  } while (!fs::create_directory(root_));
  fs::create_directory(root_ / "work");
}

Folder::~Folder() { fs::remove_all(root_); }

void Folder::Write(const std::string& name, const std::string& bytes) const {
  fs::create_directories(Path(name).parent_path());
  std::ofstream(Path(name), std::ios::binary) << bytes;
}

std::string Folder::Read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(Path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

Folder::Files Folder::Snapshot() const {
  Files files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(Path(""))) {
    std::string& contents = files[entry.path().lexically_relative(Path("")).generic_string()];
    if (entry.is_symlink()) {
      contents = "link to " + fs::read_symlink(entry).string();
    } else if (entry.is_regular_file()) {
      contents = entry.file_size() < (16 << 20) ? Read(entry.path().string()) : "large";
    } else {
      contents = kFolder;
    }
  }
  return files;
}

std::string Bytes(const std::string& hex) {
  const std::vector<std::byte> bytes = Hex(hex);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string LittleEndian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

std::string LittleEndian(const std::vector<float>& values) {
  std::string bytes;
  for (const float value : values) bytes += LittleEndian(absl::bit_cast<std::uint32_t>(value), 4);
  return bytes;
}

std::vector<float> Noise(std::size_t count) {
  std::mt19937 random;
  std::vector<float> values(count);
  for (float& value : values) {
    // The exponents run from -6 to 1.
    value =
        absl::bit_cast<float>(static_cast<std::uint32_t>((random() & 0x83ffffff) + (121 << 23)));
  }
  return values;
}

std::string ReferenceBf16(const std::vector<float>& values) {
  std::string bytes;
  for (const float value : values) {
    const auto bits = absl::bit_cast<std::uint32_t>(value);
    bytes += LittleEndian((bits + 0x7fff + (bits >> 16 & 1)) >> 16, 2);
  }
  return bytes;
}

std::string WithHeader(const std::string& json, const std::string& data) {
  return LittleEndian(json.size(), 8) + json + data;
}

std::string Safetensors(const std::vector<Stored>& entries, const std::string& metadata) {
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
    const Stored& entry = entries[i];
    absl::StrAppend(&json, ",\"", entry.name, R"(":{"dtype":")", entry.dtype, R"(","shape":[)",
                    entry.shape, R"(],"data_offsets":[)", offsets[i], ",",
                    offsets[i] + entry.data.size(), "]}");
  }
  json = "{" + json.erase(0, 1) + "}";
  json.resize((json.size() + 7) / 8 * 8, ' ');
  return WithHeader(json, data);
}

Stored Find(const std::string& file, const std::string& name) {
  std::size_t at = file.find('"' + name + R"(":{"dtype")");
  if (at == std::string::npos) return {};
  const auto next = [&](const std::string& opening, char closing) {
    const std::size_t start = file.find(opening, at) + opening.size();
    at = file.find(closing, start);
    return file.substr(start, at - start);
  };
  Stored stored = {name, next(R"("dtype":")", '"'), next("[", ']'), ""};
  const std::size_t begin = std::stoul(next("[", ',')), end = std::stoul(next(",", ']'));
  std::size_t header = 0;
  for (std::size_t i = 4; i-- > 0;) header = header << 8 | static_cast<unsigned char>(file[i]);
  stored.data = file.substr(8 + header + begin, end - begin);
  return stored;
}

Stored Floats(const std::string& name, const std::string& shape, const std::vector<float>& values) {
  return {name, "F32", shape, LittleEndian(values)};
}

Stored Halves(const std::string& name, const std::string& shape, const std::vector<float>& values,
              int position) {
  return {name, "BF16", shape, ReferenceBf16(values), position};
}

std::string NpyWithHeader(std::string header) {
  header.resize(std::max<std::size_t>(header.size(), 117), ' ');
  return Bytes("93") + "NUMPY" + Bytes("01 00") + LittleEndian(header.size() + 1, 2) + header +
         '\n';
}

std::string Npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran) {
  return NpyWithHeader("{'descr': '" + descr + "', 'fortran_order': " + fortran +
                       ", 'shape': " + shape + ", }") +
         data;
}

}  // namespace numcast::test
