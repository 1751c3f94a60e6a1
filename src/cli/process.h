// The settings of the process, which a library must leave to its program. Each system has a file.
#ifndef NUMCAST_CLI_PROCESS_H_
#define NUMCAST_CLI_PROCESS_H_

#include <string>
#include <vector>

namespace numcast::cli {

// Makes the standard streams fit for bytes and for UTF-8, and keeps a file from taking the place of
// one that was closed.
void PrepareStandardStreams();

// Those of main, without the program's name. On Windows they are read anew, as UTF-8.
std::vector<std::string> ArgumentsOf(int argc, char** argv);

// Also turns the signals that ask a program to end into a wish that WasSignalled reports, so that
// the conversion can leave its output whole.
void PrepareToConvert();
bool WasSignalled();
// Ends the process as that signal would have.
[[noreturn]] void DieOfSignal();

// Whether the path is "-" or another name of standard output, other than /dev/null.
bool IsStandardOutput(const std::string& path);
bool ErrorsGoToTerminal();

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_PROCESS_H_
