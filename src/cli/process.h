// The settings of the process, which a library must leave to its program.
#ifndef NUMCAST_CLI_PROCESS_H_
#define NUMCAST_CLI_PROCESS_H_

#include <string>

namespace numcast::cli {

// Keeps a file from becoming a standard stream that was closed, and so from getting its text.
void OccupyStandardDescriptors();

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
