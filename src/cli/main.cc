// The command line. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/error.h"
#include "cli/process.h"
#include "numcast/backend.h"
#include "numcast/names.h"

namespace numcast::cli {
namespace {

using Text = const std::string&;

// `option` is for the message.
std::uint64_t ParseWholeNumber(std::string_view option, Text text) {
  std::uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    FailUsage(option, " takes a whole number from 0 to 2^64 - 1, not ", Quote(text));
  }
  return number;
}

std::pair<std::string, checkpoint::Format> ParseOverride(Text text) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos) {
    FailUsage("--for takes PATTERN=TARGET, as in '*.down_proj.weight=int8-row', not ", Quote(text));
  }
  return {text.substr(0, sign), ValueOf(checkpoint::ParseFormat(text.substr(sign + 1)))};
}

CLI::Option* AddOption(CLI::App* command, const char* name, const char* value, const char* help,
                       const std::function<void(Text)>& store) {
  return command->add_option_function<std::string>(name, store, help)->type_name(value);
}

void AddInputOptions(CLI::App* command, checkpoint::Input& input) {
  AddOption(command, "--from", "TYPE", "The type of raw input, or of a .npy file of void dtype",
            [&](Text text) { input.type = ValueOf(ParseType(text)); });
  AddOption(command, "--from-byte-order", "ORDER", "Of raw input: native, little or big",
            [&](Text text) { input.order = ValueOf(ParseByteOrder(text)); });
  AddOption(command, "--from-packing", "PACKING",
            "Of raw input under 8 bits: low-first, high-first or one-per-byte",
            [&](Text text) { input.packing = ValueOf(ParsePacking(text)); });
  AddOption(command, "--count", "N", "How many values of raw input to read",
            [&](Text text) { input.count = ParseWholeNumber("--count", text); });
}

template <typename Policy>
void AddOverflowOption(CLI::App* command, const char* help, Policy& overflow) {
  AddOption(command, "--overflow", "POLICY", help,
            [&](Text text) { overflow = ValueOf(ParseOverflow(text)); });
}

void AddCheckpointOptions(CLI::App* command, checkpoint::ConvertOptions& options) {
  const auto add_patterns = [&](const char* name, const char* help, auto& patterns) {
    AddOption(command, name, "PATTERN", help, [&](Text text) {
      patterns.push_back(text);
    })->trigger_on_parse();
  };
  add_patterns("--include",
               "Convert just the tensors that match, such as '*.weight', even those\n"
               "that are left alone by default. May be repeated",
               options.include);
  add_patterns("--exclude", "Keep tensors that match as they are. May be repeated",
               options.exclude);
  AddOption(command, "--for", "PATTERN=TARGET",
            "Another target for the tensors that match. May be repeated; the first counts",
            [&](Text text) { options.overrides.push_back(ParseOverride(text)); })
      ->trigger_on_parse();
  add_patterns("--unscaled",
               "Tensors that match are plain values, whatever lies beside them. May be repeated",
               options.unscaled);
  AddOption(command, "--from-tile", "ROWSxCOLUMNS",
            "What each of the input's scales covers, if no config says, such as 128x128",
            [&](Text text) { options.from_tile = ValueOf(checkpoint::ParseTile(text)); });
  AddOption(command, "--scale-rule", "RULE",
            "search; for MX formats also floor, even, ceil, rceil, finite-even or\n"
            "finite-rceil, and for the others nearest.\n"
            "The default is the one that gives the best models",
            [&](Text text) { options.scale_rule = ValueOf(ParseScaleRule(text)); });
  AddOption(command, "--layout", "LAYOUT",
            "Of a quantized model: compressed-tensors (default), fp8 or numcast",
            [&](Text text) { options.layout = ValueOf(checkpoint::ParseLayout(text)); });
  command->add_flag("--activations", options.quantizes_activations,
                    "Ask the model's loader to quantize activations too, as it runs");
  AddOption(command, "--loader", "LOADER",
            "Refuse a quantized model that transformers (default), vllm or sglang\n"
            "would not open. May be repeated",
            [&](Text text) { options.loaders.push_back(ValueOf(checkpoint::ParseLoader(text))); })
      ->trigger_on_parse();
  AddOption(command, "--like", "FAMILY",
            "For a model of an unknown family: one with the same layers, such as llama",
            [&](Text text) { options.like = text; });
  AddOption(command, "--importance,--imatrix", "FILE",
            "Weight each column's errors: an importance matrix of llama.cpp, or\n"
            "safetensors with the mean squared inputs of each weight",
            [&](Text text) { options.importance_file = text; });
}

// The names are llama-quantize's.
void AddGgufOptions(CLI::App* command, checkpoint::GgufOptions& gguf) {
  const auto add = [&](const char* name, const char* value, const char* help,
                       const std::function<void(Text)>& store) {
    return AddOption(command, name, value, help, store)->group("For GGUF");
  };
  const auto add_list = [&](const char* name, const char* value, const char* help, auto& list) {
    add(name, value, help, [&](Text text) { list.push_back(text); })->trigger_on_parse();
  };
  const auto add_flag = [&](const char* name, bool& flag, const char* help) {
    command->add_flag(name, flag, help)->group("For GGUF");
  };
  add("--bits", "N", "In place of --to: choose each tensor's type, for N bits a value in all",
      [&](Text text) {
        if (!absl::SimpleAtod(text, &gguf.bits.emplace()))
          FailUsage("--bits takes a number such as 4.5, not ", Quote(text));
      });
  add_flag("--pure", gguf.pure, "One type throughout, and not llama-quantize's mix");
  add("--output-tensor-type", "TYPE", "Of output.weight",
      [&](Text text) { gguf.output_tensor_type = ValueOf(checkpoint::ParseFormat(text)); });
  add("--token-embedding-type", "TYPE", "Of the embeddings",
      [&](Text text) { gguf.token_embedding_type = ValueOf(checkpoint::ParseFormat(text)); });
  add_list("--tensor-type", "REGEX=TYPE",
           "Of the tensors in whose names it occurs. May be repeated", gguf.tensor_types);
  add("--tensor-type-file", "FILE", "More of those, with spaces or line breaks between them",
      [&](Text text) { gguf.tensor_type_file = text; });
  add_flag("--leave-output-tensor", gguf.leave_output_tensor, "Copy output.weight");
  add_list("--include-weights", "TEXT",
           "Use importance only for names that contain it. May be repeated", gguf.include_weights);
  add_list("--exclude-weights", "TEXT",
           "Use no importance for names that contain it. May be repeated", gguf.exclude_weights);
  add_flag("--keep-split", gguf.keep_split,
           "Write the input's parts, as OUT-00001-of-00003.gguf and so on");
  add("--prune-layers", "N,N,...", "Drop these layers", [&](Text text) {
    for (Text number : std::vector<std::string>(absl::StrSplit(text, ',')))
      gguf.prune_layers.push_back(ParseWholeNumber("--prune-layers", number));
  })->trigger_on_parse();
  add_list("--override-kv", "KEY=TYPE:VALUE",
           "Set metadata of the type int, float, bool or str. May be repeated", gguf.key_overrides);
  // numcast always requantizes, and its buffers are small.
  command->add_flag("--allow-requantize")->group("");
  command->add_option("--max-buffer-size")->group("");
}

std::string ConvertFooter() {
  std::string ggml;
  for (const GgmlType& type : kGgmlTypes) {
    if (absl::StartsWith(Concat(type.name), "ggml-")) continue;
    const bool fills_line = ggml.size() - (ggml.rfind('\n') + 1) > 84;
    ggml += Concat(fills_line ? "\n    " : " ", type.name);
  }
  return Concat(R"(Targets:
  Unscaled, where each value is only rounded. Under 16 bits these seldom suit weights:
    f64 f32 bf16 f16 f8e4m3fn f8e5m2 f4e2m1fn s8 u8, and the rest of `numcast info`
  Schemes for a model's folder, which transformers loads:
    fp8-tensor fp8-row fp8-128x128 int8-row int8-gN int4-row int4-gN mxfp8 mxfp6e2m3 mxfp4 nvfp4
    and with zero points: uint8-row uint8-gN uint4-row uint4-gN
  Schemes for GGUF:
   )",
                ggml, R"( mxfp4 nvfp4
    There a name means llama-quantize's mix, unless --pure is given. Its other mixes are:
    q2_k_s q3_k_s q3_k_m q3_k_l q4_k_s q4_k_m q5_k_s q5_k_m iq2_m iq3_xs iq3_m mxfp4_moe copy
  numcast's own layout, for a bare file or an array, holds all of those, and:
    mxfp8e5m2 mxfp6e3m2 mxint8 nvfp4-e5m3 nf4, and any ELEMENT-TILE such as int2-g32

Examples:
  numcast convert my-model small-model --to nvfp4
  numcast convert my-model small-model --to int4-g64 --for '*.down_proj.weight=int8-row'
  numcast convert fp8-model dense-model --to bf16
  numcast convert model-f16.gguf model-q4_k_m.gguf --to Q4_K_M --importance imatrix.gguf
  numcast convert values.npy halves.npy --to f16 --report)");
}

void AddConvert(CLI::App& app, ConvertCommand& convert) {
  checkpoint::ConvertOptions& options = convert.options;
  CLI::App* command = app.add_subcommand(
      "convert", "Convert a model, or a safetensors, GGUF, .npy, .npz or raw file");
  command->footer(ConvertFooter());
  command->add_option("IN", convert.input.path, "The file or folder to read, or -")->required();
  command->add_option("OUT", convert.output, "The file or folder to write, or -. It may be IN");
  AddOption(command, "--to", "TARGET", "The type or scheme to write: see below",
            [&](Text text) { options.to = ValueOf(checkpoint::ParseFormat(text)); });
  AddOption(command, "--rounding", "MODE",
            "nearest-even (default for floats), toward-zero (default for integers),\n"
            "nearest-away, up, down, to-odd or stochastic",
            [&](Text text) { options.rounding = ValueOf(ParseRounding(text)); });
  AddOverflowOption(command, "Accept values past the range: saturate, wrap or default",
                    options.overflow);
  AddOption(command, "--seed", "N", "For stochastic rounding (default 0)",
            [&](Text text) { options.seed = ParseWholeNumber("--seed", text); });
  AddOption(command, "--byte-order", "ORDER", "Of the output: native (default), little or big",
            [&](Text text) { options.order = ValueOf(ParseByteOrder(text)); });
  AddOption(command, "--packing", "PACKING",
            "Of raw output under 8 bits: low-first (default), high-first or one-per-byte",
            [&](Text text) { options.packing = ValueOf(ParsePacking(text)); });
  AddOption(command, "--format", "FORMAT", "npy or raw (default: npy if OUT ends in .npy)",
            [&](Text text) { options.container = ValueOf(checkpoint::ParseContainer(text)); });
  AddOption(command, "--threads", "N", "The most threads to use (default: one per core)",
            [&](Text text) {
              options.threads = static_cast<std::size_t>(
                  std::min<std::uint64_t>(ParseWholeNumber("--threads", text), SIZE_MAX));
            });
  command->add_flag("--allow-loss", options.allow_loss,
                    "Accept overflow, lost NaNs and large errors, which otherwise stop it");
  command->add_flag("--dry-run", options.dry_run,
                    "Show the plan, sizes and losses, and write nothing. OUT may be left out");
  command->add_flag("--report", convert.report, "Print what each tensor lost");
  command->add_flag("--json", convert.json, "Print that report, and nothing else, as JSON");
  AddCheckpointOptions(command, options);
  AddInputOptions(command, convert.input);
  AddGgufOptions(command, options.gguf);
  command->callback([&] {
    if (!IsValid(options.to.type) && !options.gguf.bits) FailUsage("--to is required; see --help");
    Convert(convert);
  });
}

void AddInfo(CLI::App& app, checkpoint::Input& options) {
  CLI::App* command = app.add_subcommand("info", "List the types, or describe a file");
  const CLI::Option* file =
      command->add_option("FILE", options.path, "A file, or a format of P3109");
  AddInputOptions(command, options);
  command->callback([&options, file] { file->empty() ? ListTypes() : DescribeFile(options); });
}

void AddExplain(CLI::App& app, ExplainOptions& options) {
  CLI::App* command = app.add_subcommand("explain", "Show how one number rounds in each mode");
  command->add_option("VALUE", options.value, "Such as 0.1, -2.5e-3, 0x1.8p1 or inf")->required();
  command->add_option("--to", options.to, "A type, or a format of P3109 such as binary8p4se")
      ->type_name("TYPE")
      ->required();
  command
      ->add_option("--overflow", options.overflow,
                   "default, saturate, saturate-unsigned-nan or wrap,\n"
                   "or P3109's sat-none, sat-propagate or sat-finite")
      ->type_name("POLICY");
  command->callback([&] { Explain(options); });
}

void AddDtype(CLI::App& app, std::string& name) {
  CLI::App* command = app.add_subcommand("dtype", "Show a type's name and code in each framework");
  command->add_option("NAME", name, "Such as bf16, DT_HALF, onnx:17 or dlpack:2:32")->required();
  command->callback([&] { DescribeDtype(name); });
}

// In reverse, as CLI11 takes them. A leading blank keeps "-.5" and "-inf" from being options.
std::vector<std::string> ForParser(std::vector<std::string> arguments) {
  for (std::string& text : arguments) {
    const bool is_number = absl::StartsWith(text, "-.") ||
                           absl::StartsWithIgnoreCase(text, "-inf") ||
                           absl::StartsWithIgnoreCase(text, "-nan");
    if (is_number && arguments[0] == "explain") text.insert(0, " ");
  }
  std::reverse(arguments.begin(), arguments.end());
  return arguments;
}

void Run(int argc, char** argv) {
  CLI::App app("Converts between number formats, each value rounded once.", "numcast");
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  app.set_version_flag("--version", "numcast " NUMCAST_VERSION_TEXT);
  app.require_subcommand(0, 1);
  ConvertCommand convert;
  checkpoint::Input info;
  ExplainOptions explain;
  std::string dtype;
  AddConvert(app, convert);
  AddInfo(app, info);
  AddExplain(app, explain);
  AddDtype(app, dtype);

  if (const absl::Status cap = CheckBackendCap(); !cap.ok()) FailUsage(cap.message());
  try {
    app.parse(ForParser(ArgumentsOf(argc, argv)));
    if (app.get_subcommands().empty()) FailUsage("name a command; `numcast --help` lists them");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    FailUsage(error.what(), "; see --help");
  }
  // A conversion has replaced its output by now, and a failing status would deny that.
  if (!app.got_subcommand("convert")) Check(Flush(std::cout));
}

}  // namespace
}  // namespace numcast::cli

int main(int argc, char** argv) {
  numcast::cli::PrepareStandardStreams();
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
