#include "program.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

namespace numcast::test {

namespace fs = std::filesystem;

Program::Program() {
  const char* const other = std::getenv("NUMCAST_TEST_COMMAND");
  Write("../numcast",
        absl::StrCat("#!/bin/sh\nexec ", other != nullptr ? other : NUMCAST_COMMAND, " \"$@\"\n"));
  fs::permissions(Path("../numcast"), fs::perms::owner_all);
}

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
      "ulimit -c 0; (exec 3<>fifo; head -c 4096 /dev/zero >&3\n"
      " is_writing() { (ls -l /proc/$$/fd; find .) | grep -qE '[(]deleted[)]|/[.]numcast-'; }\n"
      " while kill -0 $$ && ! is_writing; do sleep 0.01; done\n"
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

}  // namespace numcast::test
