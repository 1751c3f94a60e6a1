#include "program.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "absl/base/casts.h"
#include "support/matchers.h"

namespace numcast::test {

namespace fs = std::filesystem;

Program::Program() {
  std::string pattern = fs::temp_directory_path() / "numcast-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) std::abort();
  root_ = pattern;
  fs::create_directory(root_ / "work");
  Write("../numcast", "#!/bin/sh\nexec " NUMCAST_COMMAND " \"$@\"\n");
  fs::permissions(root_ / "numcast", fs::perms::owner_all);
}

Program::~Program() { fs::remove_all(root_); }

Result Program::Shell(const std::string& command) const {
  const std::string script = "cd '" + Path("").string() + "' || exit; PATH=$PWD/..:$PATH\n" +
                             "exec </dev/null >../out 2>../err\n" + command;
  const pid_t child = fork();
  if (child == 0) {
    for (const int number : {SIGINT, SIGHUP}) std::signal(number, SIG_DFL);
    execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
    _exit(127);
  }
  int status = 0;
  rusage usage = {};
  wait4(child, &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), Read("../out"),
          Read("../err"), usage.ru_maxrss};
}

std::string Program::Output(const std::string& command) const {
  Result result = Shell(command);
  EXPECT_EQ(result.status, 0) << command << '\n' << result.err;
  const auto both_blank = [](char a, char b) { return a == ' ' && b == ' '; };
  result.out.erase(std::unique(result.out.begin(), result.out.end(), both_blank), result.out.end());
  return result.out;
}

void Program::ExpectRefusal(const std::string& command, int status,
                            const std::string& cause) const {
  const auto before = Snapshot();
  const Result result = Shell(command);
  SCOPED_TRACE(command + "\n" + result.err);
  EXPECT_EQ(result.status, status);
  EXPECT_NE(result.err.find(cause), std::string::npos) << "no mention of " << cause;
  EXPECT_EQ(std::count(result.err.begin(), result.err.end(), '\n'), 1);
  EXPECT_EQ(result.out, "");
  EXPECT_TRUE(Snapshot() == before);
}

void Program::ExpectCleanInterrupt(const std::string& command, int signal_number) const {
  Output("test -p fifo || mkfifo fifo");
  const auto before = Snapshot();
  const Result result = Shell(
      "(exec 3<>fifo; head -c 4096 /dev/zero >&3\n"
      " while kill -0 $$ && ! find . -name '.numcast-*' | grep -q .; do sleep 0.01; done\n"
      " kill -" +
      std::to_string(signal_number) + " $$; sleep 1) >/dev/null 2>&1 &\nexec " + command);
  EXPECT_EQ(result.status, 128 + signal_number) << result.err;
  EXPECT_TRUE(Snapshot() == before);
}

std::string Program::OnTerminal(const std::string& command) const {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  Output(command + " 2>" + ptsname(terminal));
  std::string text;
  for (char byte = 0; read(terminal, &byte, 1) == 1;) text += byte;
  close(terminal);
  return text;
}

void Program::Write(const std::string& name, const std::string& bytes) const {
  fs::create_directories(Path(name).parent_path());
  std::ofstream(Path(name), std::ios::binary) << bytes;
}

std::string Program::Read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(Path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

std::map<std::string, std::string> Program::Snapshot() const {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(Path(""))) {
    std::error_code ignored;
    const bool is_small = entry.is_regular_file(ignored) && entry.file_size() < (16 << 20);
    files[entry.path()] = is_small ? Read(entry.path()) : "";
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

}  // namespace numcast::test
