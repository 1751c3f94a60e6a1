// A folder of the test's own, and files for it that are built with none of the library's code.
#ifndef NUMCAST_TESTS_CHECKPOINT_FILES_H_
#define NUMCAST_TESTS_CHECKPOINT_FILES_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace numcast::test {

class Folder : public testing::Test {
 protected:
  // By path: a file's bytes, or a word for a link, a folder or a large file.
  using Files = std::map<std::string, std::string>;

  static constexpr const char* kFolder = "folder or pipe";

  Folder();
  ~Folder() override;

  void Write(const std::string& name, const std::string& bytes) const;
  std::string Read(const std::string& name) const;
  // The folder's parent is the test's too, and is in no snapshot.
  std::filesystem::path Path(const std::string& name) const { return root_ / "work" / name; }
  Files Snapshot() const;

 private:
  std::filesystem::path root_;
};

// Bytes("3f 80") is two bytes.
std::string Bytes(const std::string& hex);
std::string LittleEndian(std::uint64_t value, std::size_t size);
std::string LittleEndian(const std::vector<float>& values);

// Finite values with full mantissas, the same on every host.
std::vector<float> Noise(std::size_t count);

// Little-endian bf16, rounded to nearest-even by adding just under a half.
std::string ReferenceBf16(const std::vector<float>& values);

struct Stored {
  std::string name, dtype, shape, data;  // As in the JSON, without quotes and brackets.
  int position = 0;                      // In the data. Entries that tie keep their order.
};

std::string WithHeader(const std::string& json, const std::string& data = "");
// `metadata` is the JSON of __metadata__, if there is any.
std::string Safetensors(const std::vector<Stored>& entries, const std::string& metadata = "");
// An entry of a file whose JSON has no blanks. It is empty if there is none.
Stored Find(const std::string& file, const std::string& name);
Stored Floats(const std::string& name, const std::string& shape, const std::vector<float>& values);
Stored Halves(const std::string& name, const std::string& shape, const std::vector<float>& values,
              int position = 0);

// A .npy file of version 1.
std::string NpyWithHeader(std::string header);
std::string Npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran = "False");

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CHECKPOINT_FILES_H_
