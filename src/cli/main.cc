// The command line. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <cstring>
#include <iostream>
#include <thread>

#include "absl/strings/match.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "cli/names.h"
#include "numcast/backend.h"

namespace numcast::cli {
namespace {

using Text = const std::string&;

CLI::Option* AddOption(CLI::App* command, const char* name, const char* value, const char* help,
                       const std::function<void(Text)>& store) {
  return command->add_option_function<std::string>(name, store, help)->type_name(value);
}

void AddInputOptions(CLI::App* command, InputOptions& input) {
  AddOption(command, "--from", "TYPE", "The type of raw input, or of a .npy file of void dtype",
            [&](Text text) { input.type = ParseType(text); });
  AddOption(command, "--from-byte-order", "ORDER", "Of raw input: native, little or big",
            [&](Text text) { input.order = ParseByteOrder(text); });
  AddOption(command, "--from-packing", "PACKING",
            "Of raw input under 8 bits: low-first, high-first or one-per-byte",
            [&](Text text) { input.packing = ParsePacking(text); });
  AddOption(command, "--count", "N", "How many values of raw input to read",
            [&](Text text) { input.count = ParseWholeNumber("--count", text); });
}

void AddOverflowOption(CLI::App* command, Overflow& overflow) {
  AddOption(command, "--overflow", "POLICY", "default, saturate or wrap",
            [&](Text text) { overflow = ParseOverflow(text); });
}

void CheckOverflow(PrimitiveType to, Overflow overflow) {
  if (overflow == Overflow::kWrap && IsFloat(PartType(to))) {
    FailUsage("--overflow wrap is for integer types, not ", Name(to));
  }
}

void CheckCombinations(const ConvertOptions& options) {
  const std::optional<BlockFormat> format = options.to.format;
  if (format && options.cast.overflow == Overflow::kWrap) {
    FailUsage("--overflow wrap is not for ", Name(*format), ", whose elements always saturate");
  }
  CheckOverflow(options.to.type, options.cast.overflow);
  if (options.cast.seed != 0 && options.cast.rounding != Rounding::kStochastic) {
    FailUsage("--seed needs --rounding stochastic");
  }
  if (options.scale_rule && (!format || format == BlockFormat::kNvFp4)) {
    FailUsage("--scale-rule is for the MX formats, not ", options.to.name());
  }
}

void AddCheckpointOptions(CLI::App* command, ConvertOptions& options) {
  const auto add_patterns = [&](const char* name, const char* help, auto& patterns) {
    AddOption(command, name, "PATTERN", help, [&](Text text) {
      patterns.push_back(text);
    })->trigger_on_parse();
  };
  add_patterns("--include", "Convert only tensors that match, such as '*.weight'. May be repeated",
               options.include);
  add_patterns("--exclude", "Keep tensors that match as they are. May be repeated",
               options.exclude);
  AddOption(command, "--scale-rule", "RULE", "For MX formats: floor (default), even, ceil or rceil",
            [&](Text text) { options.scale_rule = ParseScaleRule(text); });
}

void AddConvert(CLI::App& app, ConvertOptions& options) {
  CLI::App* command = app.add_subcommand("convert", "Convert a .npy, raw or safetensors file");
  command->add_option("IN", options.input.path, "The file to read, or -")->required();
  command->add_option("OUT", options.output, "The file to write, or -. It may be IN")->required();
  AddOption(command, "--to", "TYPE", "The type or block format to write; `numcast info` lists them",
            [&](Text text) { options.to = ParseTarget(text); })
      ->required();
  AddOption(command, "--rounding", "MODE",
            "nearest-even (default for floats), toward-zero (default for integers),\n"
            "nearest-away, up, down, to-odd or stochastic",
            [&](Text text) { options.cast.rounding = ParseRounding(text); });
  AddOverflowOption(command, options.cast.overflow);
  AddOption(command, "--seed", "N", "For stochastic rounding (default 0)",
            [&](Text text) { options.cast.seed = ParseWholeNumber("--seed", text); });
  AddOption(command, "--byte-order", "ORDER", "Of the output: native (default), little or big",
            [&](Text text) { options.order = ParseByteOrder(text); });
  AddOption(command, "--packing", "PACKING",
            "Of raw output under 8 bits: low-first (default), high-first or one-per-byte",
            [&](Text text) { options.packing = ParsePacking(text); });
  AddOption(command, "--format", "FORMAT", "npy or raw (default: npy if OUT ends in .npy)",
            [&](Text text) {
              options.output_is_npy = absl::EqualsIgnoreCase(text, "npy");
              if (*options.output_is_npy || absl::EqualsIgnoreCase(text, "raw")) return;
              FailUsage("unknown format ", Quoted(text), "; use npy or raw");
            });
  AddOption(command, "--threads", "N", "The most threads to use (default: one per core)",
            [&](Text text) { options.threads = ParseWholeNumber("--threads", text); });
  command->add_flag("--report", options.report, "Print what each tensor lost");
  command->add_flag("--json", options.json, "Print that report, and nothing else, as JSON");
  AddCheckpointOptions(command, options);
  AddInputOptions(command, options.input);
  command->callback([&] {
    CheckCombinations(options);
    if (options.threads == 0) options.threads = std::thread::hardware_concurrency();
    Convert(options);
  });
}

void AddInfo(CLI::App& app, InputOptions& options) {
  CLI::App* command = app.add_subcommand("info", "List the types, or describe a file");
  const CLI::Option* file = command->add_option("FILE", options.path, "The file to describe");
  AddInputOptions(command, options);
  command->callback([&options, file] { file->empty() ? ListTypes() : DescribeFile(options); });
}

void AddExplain(CLI::App& app, ExplainOptions& options) {
  CLI::App* command = app.add_subcommand("explain", "Show how one number rounds in each mode");
  command->add_option("VALUE", options.value, "Such as 0.1, -2.5e-3, 0x1.8p1 or inf")->required();
  AddOption(command, "--to", "TYPE", "The type to round to", [&](Text text) {
    options.to = ParseType(text);
  })->required();
  AddOverflowOption(command, options.overflow);
  command->callback([&] {
    CheckOverflow(options.to, options.overflow);
    Explain(options);
  });
}

void AddDtype(CLI::App& app, std::string& name) {
  CLI::App* command = app.add_subcommand("dtype", "Show a type's name and code in each framework");
  command->add_option("NAME", name, "Such as bf16, DT_HALF, onnx:17 or dlpack:2:32")->required();
  command->callback([&] { DescribeDtype(name); });
}

// In reverse, as CLI11 takes them. A leading blank keeps "-.5" and "-inf" from being options.
std::vector<std::string> Arguments(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    const bool is_number =
        std::strcmp(argv[1], "explain") == 0 &&
        (absl::StartsWith(argv[i], "-.") || absl::StartsWithIgnoreCase(argv[i], "-inf") ||
         absl::StartsWithIgnoreCase(argv[i], "-nan"));
    arguments.push_back(Cat(is_number ? " " : "", argv[i]));
  }
  return arguments;
}

void Run(int argc, char** argv) {
  CLI::App app("Converts between number formats, each value rounded once.", "numcast");
  app.set_version_flag("--version", "numcast " NUMCAST_VERSION_TEXT);
  app.require_subcommand(0, 1);
  ConvertOptions convert;
  InputOptions info;
  ExplainOptions explain;
  std::string dtype;
  AddConvert(app, convert);
  AddInfo(app, info);
  AddExplain(app, explain);
  AddDtype(app, dtype);

  if (const absl::Status cap = CheckBackendCap(); !cap.ok()) FailUsage(cap.message());
  try {
    app.parse(Arguments(argc, argv));
    if (app.get_subcommands().empty()) FailUsage("name a command; `numcast --help` lists them");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    FailUsage(error.what(), "; see --help");
  }
  if (!std::cout.flush()) FailWithErrno("write", "standard output");
}

}  // namespace
}  // namespace numcast::cli

int main(int argc, char** argv) {
  try {
    numcast::cli::Run(argc, argv);
    return 0;
  } catch (const std::bad_alloc&) {
    std::cerr << "numcast: out of memory\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << "numcast: " << numcast::cli::Printable(error.what()) << '\n';
    return dynamic_cast<const numcast::cli::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
