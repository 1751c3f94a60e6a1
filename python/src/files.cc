// Converting and describing files. Paths and the names in files are bytes here.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "numcast/checkpoint.h"
#include "options.h"

namespace numcast::python {
namespace {

std::string TextOf(nb::handle object) {
  const auto bytes = nb::cast<nb::bytes>(object);
  return {bytes.c_str(), bytes.size()};
}

nb::object StringOf(const std::string& text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

nb::list StringsOf(const std::vector<std::string>& texts) {
  nb::list strings;
  for (const std::string& text : texts) strings.append(StringOf(text));
  return strings;
}

// The keywords of convert() are the library's identifiers.
std::string SpellAsKeyword(const checkpoint::Option& option, std::string_view value) {
  if (option.is_switch) return internal::Concat(option.identifier, "=True");
  return internal::Concat(option.identifier, '=', value.empty() ? "" : internal::Quote(value));
}

checkpoint::Input InputOf(nb::handle path, nb::handle keywords) {
  checkpoint::Input input(TextOf(path));
  input.type = Parsed(keywords["source_type"], "source_type", ParseType);
  input.order = Parsed(keywords["source_byte_order"], "source_byte_order", ParseByteOrder);
  input.packing = Parsed(keywords["source_packing"], "source_packing", ParsePacking);
  if (!keywords["count"].is_none()) input.count = WholeNumberOf(keywords["count"], "count", 0);
  return input;
}

std::vector<std::string> TextsOf(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle text : list) texts.push_back(TextOf(text));
  return texts;
}

std::optional<std::string> OptionalTextOf(nb::handle object) {
  return object.is_none() ? std::nullopt : std::optional(TextOf(object));
}

checkpoint::GgufOptions GgufOptionsOf(nb::handle keywords) {
  const auto type = [&](const char* name) {
    return Parsed(keywords[name], name, checkpoint::ParseFormat);
  };
  const auto is_set = [&](const char* name) { return bool(nb::bool_(keywords[name])); };
  checkpoint::GgufOptions gguf;
  if (!keywords["bits"].is_none()) gguf.bits = nb::cast<double>(keywords["bits"]);
  gguf.pure = is_set("pure");
  gguf.output_tensor_type = type("output_tensor_type");
  gguf.token_embedding_type = type("token_embedding_type");
  gguf.tensor_types = TextsOf(keywords["tensor_type"]);
  gguf.tensor_type_file = OptionalTextOf(keywords["tensor_type_file"]);
  gguf.leave_output_tensor = is_set("leave_output_tensor");
  gguf.include_weights = TextsOf(keywords["include_weights"]);
  gguf.exclude_weights = TextsOf(keywords["exclude_weights"]);
  gguf.keep_split = is_set("keep_split");
  for (const nb::handle layer : keywords["prune_layers"])
    gguf.prune_layers.push_back(WholeNumberOf(layer, "prune_layers", 0));
  gguf.key_overrides = TextsOf(keywords["override_kv"]);
  return gguf;
}

// Each is a name, the bytes of its weights in f32, and the number of its matrices.
void AddImportance(nb::handle entries, checkpoint::ConvertOptions& options) {
  for (const nb::handle entry : entries) {
    checkpoint::TensorImportance& own = options.importance[TextOf(entry[0])];
    const auto bytes = nb::cast<nb::bytes>(entry[1]);
    own.weights.resize(bytes.size() / sizeof(float));
    std::copy_n(bytes.c_str(), own.weights.size() * sizeof(float),
                reinterpret_cast<char*>(own.weights.data()));
    own.matrices = nb::cast<std::size_t>(entry[2]);
  }
}

checkpoint::ConvertOptions OptionsOf(nb::handle keywords) {
  const auto parsed = [&](const char* name, auto parse) {
    return Parsed(keywords[name], name, parse);
  };
  const auto is_set = [&](const char* name) { return bool(nb::bool_(keywords[name])); };
  checkpoint::ConvertOptions options;
  options.to = parsed("to", checkpoint::ParseFormat).value_or(checkpoint::Format());
  options.rounding = RoundingOf(keywords["rounding"]);
  options.overflow = parsed("overflow", ParseOverflow);
  options.seed = WholeNumberOf(keywords["seed"], "seed", 0);
  options.scale_rule = parsed("scale_rule", ParseScaleRule);
  options.allow_loss = is_set("allow_loss");
  options.measure = is_set("measure");
  options.dry_run = is_set("dry_run");
  options.threads = ThreadsOf(keywords["threads"]);
  options.include = TextsOf(keywords["include"]);
  options.exclude = TextsOf(keywords["exclude"]);
  for (const nb::handle pair : keywords["overrides"]) {
    options.overrides.emplace_back(
        TextOf(pair[0]), ValueOf(checkpoint::ParseFormat(nb::cast<std::string>(pair[1]))));
  }
  options.unscaled = TextsOf(keywords["unscaled"]);
  options.from_tile = parsed("source_tile", checkpoint::ParseTile);
  options.layout = parsed("layout", checkpoint::ParseLayout);
  options.quantizes_activations = is_set("activations");
  for (const nb::handle name : keywords["loader"])
    options.loaders.push_back(ValueOf(checkpoint::ParseLoader(TextOf(name))));
  for (const nb::handle name : keywords["like"]) options.like = TextOf(name);
  options.importance_file = OptionalTextOf(keywords["importance_file"]);
  AddImportance(keywords["importance"], options);
  options.gguf = GgufOptionsOf(keywords);
  options.container = parsed("format", checkpoint::ParseContainer);
  options.order = parsed("byte_order", ParseByteOrder);
  options.packing = parsed("packing", ParsePacking);
  options.spelling = SpellAsKeyword;
  return options;
}

// Returns the report as JSON, and the notes.
nb::tuple Convert(nb::handle source, nb::handle target, nb::handle keywords, nb::handle progress) {
  const checkpoint::Input input = InputOf(source, keywords);
  const std::string output = TextOf(target);
  checkpoint::ConvertOptions options = OptionsOf(keywords);

  // An exception, Ctrl-C among them, cancels the conversion and is raised once that is undone.
  std::exception_ptr raised;
  const auto goes_on = [&](const auto& call_python) {
    const nb::gil_scoped_acquire acquire;
    if (raised) return false;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      call_python();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    return !raised;
  };
  options.progress = [&](std::uint64_t done, std::uint64_t total) {
    return goes_on([&] {
      if (!progress.is_none()) progress(done, total);
    });
  };
  options.review = [&](const checkpoint::Report&) {
    return goes_on([] {}) ? absl::OkStatus() : absl::CancelledError();
  };
  const absl::StatusOr<checkpoint::Report> report = [&] {
    const nb::gil_scoped_release release;
    return checkpoint::Convert(input, output, options);
  }();
  if (raised) std::rethrow_exception(raised);
  Check(report.status());
  return nb::make_tuple(ToJson(*report), StringsOf(report->notes));
}

nb::list Describe(nb::handle path, nb::handle keywords) {
  const checkpoint::Input input = InputOf(path, keywords);
  std::vector<checkpoint::FileInfo> files;
  Check([&] {
    const nb::gil_scoped_release release;
    return checkpoint::Describe(
        input, [&](const checkpoint::FileInfo& file) { files.push_back(file); }, SpellAsKeyword);
  }());
  constexpr const char* kContainers[] = {"raw", "npy", "safetensors", "gguf", "npz"};
  nb::list described;
  for (const checkpoint::FileInfo& file : files) {
    nb::dict metadata;
    for (const auto& [key, value] : file.metadata) metadata[StringOf(key)] = StringOf(value);
    nb::list tensors;
    for (const checkpoint::TensorInfo& tensor : file.tensors) {
      tensors.append(nb::make_tuple(StringOf(tensor.name), tensor.format.name(),
                                    nb::tuple(nb::cast(tensor.shape)), tensor.bytes));
    }
    described.append(nb::make_tuple(StringOf(file.name),
                                    kContainers[static_cast<int>(file.container)], metadata,
                                    tensors, StringsOf(file.notes)));
  }
  return described;
}

}  // namespace

void DefineFiles(nb::module_& module) {
  Define(module, "convert", Convert);
  Define(module, "describe", Describe);
}

}  // namespace numcast::python
