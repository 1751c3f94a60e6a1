// Runs the real program, from a shell in a folder of the test's own.
#ifndef NUMCAST_TESTS_CLI_PROGRAM_H_
#define NUMCAST_TESTS_CLI_PROGRAM_H_

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "checkpoint/files.h"

namespace numcast::test {

struct Result {
  int status;  // 128 plus the number of a signal that ended it.
  std::string out, err;
  long peak_kilobytes;
};

class Program : public Folder {
 protected:
  Program();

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
};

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

#endif  // NUMCAST_TESTS_CLI_PROGRAM_H_
