// The program's commands. main.cc fills in their options.
#ifndef NUMCAST_CLI_COMMANDS_H_
#define NUMCAST_CLI_COMMANDS_H_

#include <iosfwd>
#include <string>

#include "numcast/checkpoint.h"

namespace numcast::cli {

// An option of the checkpoint library, as it is typed on the command line.
std::string SpellAsFlag(const checkpoint::Option& option, std::string_view value);

struct ConvertCommand {
  checkpoint::Input input;
  std::string output;
  checkpoint::ConvertOptions options;
  bool report = false, json = false;
};

struct ExplainOptions {
  std::string value;
  std::string to, overflow = "default";  // As they were typed.
};

void Convert(ConvertCommand command);
void ListTypes();
// Also takes a name of P3109, unless a file has that name.
void DescribeFile(const checkpoint::Input& input);
void DescribeDtype(const std::string& name);
void Explain(const ExplainOptions& options);

// What convert prints. The first is a row for each tensor.
void PrintReport(const ConvertCommand& command, const checkpoint::Report& report,
                 std::ostream& out);
std::string ClosingLine(const ConvertCommand& command, const checkpoint::Report& report);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_COMMANDS_H_
