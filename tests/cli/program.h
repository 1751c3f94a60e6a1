// Runs the real program, from a shell in a folder of the test's own.
#ifndef NUMCAST_TESTS_CLI_PROGRAM_H_
#define NUMCAST_TESTS_CLI_PROGRAM_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace numcast::test {

struct Result {
  int status;  // 128 plus the number of a signal that ended it.
  std::string out, err;
  long peak_kilobytes;
};

class Program : public testing::Test {
 protected:
  Program();
  ~Program() override;

  // `numcast` in the command is the program under test.
  Result Shell(const std::string& command) const;

  // The output of a command that must succeed, with each run of blanks made one.
  std::string Output(const std::string& command) const;

  // Expects that exit status, one line that contains `cause`, and no change to any file.
  void ExpectRefusal(const std::string& command, int status, const std::string& cause) const;

  // Runs a conversion that reads the pipe `fifo`, or is slow, and signals it once it is writing.
  // Expects it to die of that and to change no file.
  void ExpectCleanInterrupt(const std::string& command, int signal_number) const;

  // What the command writes to standard error if that is a terminal.
  std::string OnTerminal(const std::string& command) const;

  void Write(const std::string& name, const std::string& bytes) const;
  std::string Read(const std::string& name) const;
  std::filesystem::path Path(const std::string& name) const { return root_ / "work" / name; }

 private:
  std::map<std::string, std::string> Snapshot() const;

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

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CLI_PROGRAM_H_
