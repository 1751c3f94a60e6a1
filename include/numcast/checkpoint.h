// Converts files: models, safetensors and GGUF checkpoints, .npy and .npz arrays, and raw values.
// This is what the numcast program does. Link numcast::checkpoint.
//
//   checkpoint::ConvertOptions options;
//   options.to = *SchemeFromName("nvfp4");
//   absl::StatusOr<checkpoint::Report> report = checkpoint::Convert("model", "small", options);
//
// docs/checkpoints.md and docs/program.md have the rules. A message is one line that is safe on a
// terminal. Nothing is printed, and no signal handler is installed: to get a closed pipe as an
// error, ignore SIGPIPE.
#ifndef NUMCAST_CHECKPOINT_H_
#define NUMCAST_CHECKPOINT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/loss.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

namespace numcast::checkpoint {

// A plain type, or a scheme. A target's scheme is one that has a name. ParseFormat also gives the
// mixes of llama-quantize, such as q4_k_m, which have the scheme of most of their tensors.
struct NUMCAST_API Format {
  Format(PrimitiveType plain = {}) : type(plain) {}
  Format(const Scheme& named) : Format(std::make_shared<Scheme>(named)) {}
  explicit Format(std::shared_ptr<const Scheme> shared)
      : type(HasScales(*shared) ? shared->element : PrimitiveType::kU8),
        scheme(std::move(shared)) {}

  // Whatever type a file gives a scheme's scales, and however it packs the elements.
  std::string name() const;

  PrimitiveType type;  // Of the values or of the scheme's elements. Blocks count as bytes.
  std::shared_ptr<const Scheme> scheme;
  const char* mix = nullptr;  // Its name, unless that is a scheme's too.
};

enum class Container : std::uint8_t { kRaw, kNpy, kSafetensors, kGguf, kNpz };

// Whether it holds one array, and not named tensors.
constexpr bool IsArray(Container container) {
  return container == Container::kRaw || container == Container::kNpy;
}

// How safetensors files name and store a quantized tensor.
enum class OutputLayout : std::uint8_t {
  kCompressedTensors,  // For transformers, vLLM and SGLang.
  kFp8,                // transformers' own.
  kNumcast,            // It holds any scheme, and no model loader opens it.
};

// A program that opens a model's folder.
enum class Loader : std::uint8_t { kTransformers, kVllm, kSglang };
inline constexpr Loader kLoaders[] = {Loader::kTransformers, Loader::kVllm, Loader::kSglang};

// "transformers", "vLLM" or "SGLang".
NUMCAST_API std::string_view Name(Loader loader);

// These read names as the parsers of names.h do. A format is a type or a scheme, a container is
// that of an array, and a tile is such as "128x128" or "1x32".
NUMCAST_API absl::StatusOr<Format> ParseFormat(std::string_view text);
NUMCAST_API absl::StatusOr<Container> ParseContainer(std::string_view text);
NUMCAST_API absl::StatusOr<OutputLayout> ParseLayout(std::string_view text);
NUMCAST_API absl::StatusOr<Loader> ParseLoader(std::string_view text);
NUMCAST_API absl::StatusOr<Tile> ParseTile(std::string_view text);

// The scheme with the scale rule and the scale type that Convert gives it by default, in this
// layout and for a model whose other weights have the type `dense`.
NUMCAST_API absl::StatusOr<Scheme> SchemeAsConverted(const Scheme& scheme, OutputLayout layout,
                                                     PrimitiveType dense);

// An option that an error or a note names.
struct Option {
  std::string_view identifier;  // Such as "allow_loss" or "source_type".
  bool is_switch = false;       // It is on or off, and takes no value.
};

// Gives the words by which a front end's users know an option, with its value unless that is empty.
// Without a spelling, a message has `allow_loss` or `overflow = saturate`.
using OptionSpelling = std::string (*)(const Option& option, std::string_view value);

// A file, an index, a folder, or "-" for standard input.
struct Input {
  Input(std::string where = "") : path(std::move(where)) {}
  Input(const char* where) : path(where) {}

  std::string path;
  // For raw values. The type also serves for a .npy file of void dtype.
  std::optional<PrimitiveType> type;
  std::optional<ByteOrder> order;
  std::optional<Packing> packing;
  std::optional<std::uint64_t> count;
};

struct TensorInfo {
  std::string name;  // An array has its file's.
  std::vector<std::int64_t> shape;
  Format format;
  std::uint64_t values = 0;
  std::uint64_t bytes = 0;  // With its scales.
};

// Why a tensor is copied and not converted.
enum class Reason : std::uint8_t {
  kNotChosen,
  kNotFloat,
  kAlreadyInFormat,
  kLowRank,
  kEmpty,
  kShortRows,
  kEmbeddingHeadOrRouter,
  kKeptWide,
  kOtherQuantization,
  kNotLinear,
  kConv1D,
  kUndivided,
  kKeptByGgml,
  kWouldGrow,
  kKeptByLoader,
  kFusedWithDense,
  kStacked,
  kNeededUnpacked,
};

// "of rank below 2" and so on: words that can follow "3 tensors".
NUMCAST_API std::string_view Name(Reason reason);

struct TensorReport {
  TensorInfo source;
  Format to;
  std::uint64_t bytes_after = 0;
  std::optional<Reason> left_alone;
  Loss loss;
};

struct Report {
  Container from_container = {}, to_container = {};
  Encoding from_encoding = PrimitiveType{}, to_encoding = PrimitiveType{};  // Of an array.
  std::vector<std::string> files;     // Written, or in a dry run to be written.
  std::vector<TensorReport> tensors;  // Only with `measure` or `dry_run`.
  std::map<Reason, std::uint64_t> left_alone;
  // These four are of the converted tensors. The loss is complete only with `measure` or `dry_run`.
  std::uint64_t converted = 0, values = 0;
  std::vector<Format> from;
  Loss loss;
  std::uint64_t bytes_before = 0, bytes_after = 0;  // Of all tensors, without the headers.
  bool has_numcast_layout = false;                  // Which no model loader opens.
  std::vector<Loader> loaders;                      // Those that open a model with schemes.
  std::vector<std::string> notes;                   // For the user, a line each.
  double seconds = 0;                               // Until the values were written.
};

// How much an error in each column of a weight counts: the mean square of the inputs there.
struct TensorImportance {
  std::vector<float> weights;
  std::size_t matrices = 1;  // With more, each matrix of a stack of experts has its own, in turn.
};

// For a GGUF file that is written as GGUF. All but `bits` are llama-quantize's options.
struct GgufOptions {
  // In place of `to`: chooses each tensor's type, for at most so many bits a value over all
  // tensors.
  std::optional<double> bits;
  bool pure = false;  // One type throughout. Otherwise `to` names one of llama-quantize's mixes.
  std::optional<Format> output_tensor_type, token_embedding_type;
  // Each is REGEX=TYPE, and the file has more of them. The first that occurs in a name counts.
  std::vector<std::string> tensor_types;
  std::optional<std::string> tensor_type_file;
  bool leave_output_tensor = false;
  // Uses the importance only of, or of all but, the tensors whose names contain one of these.
  std::vector<std::string> include_weights, exclude_weights;
  bool keep_split = false;  // Writes OUT-00001-of-00003.gguf and so on, with the input's parts.
  std::vector<std::uint64_t> prune_layers;
  std::vector<std::string> key_overrides;  // KEY=TYPE:VALUE, where TYPE is int, float, bool or str.
};

struct ConvertOptions {
  Format to;
  Rounding rounding = Rounding::kDefault;
  std::optional<Overflow> overflow;  // To give one is to accept values that overflow.
  std::uint64_t seed = 0;
  std::optional<ScaleRule> scale_rule;  // The default is the one that gives the best models.
  bool allow_loss = false;              // Accepts all that is worse than rounding.
  bool measure = false;                 // Reports each tensor, with all that it lost.
  bool dry_run = false;     // Measures, and writes nothing. The output's path may be empty.
  std::size_t threads = 0;  // The most to use. 0 is one per core.

  // For checkpoints: shell patterns that match whole names. One that takes no effect is an error.
  std::vector<std::string> include, exclude;
  // The first that matches a tensor takes the place of `to`.
  std::vector<std::pair<std::string, Format>> overrides;
  // The tensors that match hold plain values, whatever lies beside them or is declared.
  std::vector<std::string> unscaled;
  // The tile of another tool's scales, for an input that neither declares it nor shows it.
  std::optional<Tile> from_tile;

  // The default is compressed-tensors for a model, and else numcast's.
  std::optional<OutputLayout> layout;
  bool quantizes_activations = false;  // Asks a model's loader to, as it runs.
  // A model with schemes is refused unless all of these open it. The default is transformers.
  std::vector<Loader> loaders;
  // For a model of a family that numcast does not know: the model_type of one with the same layers.
  std::string like;

  // Either of these weights the errors of ggml's encoders and of the search for scales. The file is
  // an importance matrix of llama.cpp, or safetensors. A name is that of a tensor, or the one that
  // transformers gives it as it loads the model.
  std::optional<std::string> importance_file;
  std::map<std::string, TensorImportance> importance;

  GgufOptions gguf;

  // For an array's output.
  std::optional<Container> container;
  std::optional<ByteOrder> order;
  std::optional<Packing> packing;

  // Both are called only on the thread that called Convert.
  //
  // Gets the input's bytes, with a total of 0 if that is unknown, up to 50 times a second and when
  // a signal interrupts a wait. Returning false cancels.
  std::function<bool(std::uint64_t done, std::uint64_t total)> progress;
  // Gets the report when all values are converted and no file is replaced yet, also if their loss
  // is about to be refused. An error ends the conversion.
  std::function<absl::Status(const Report&)> review;

  OptionSpelling spelling = nullptr;
};

// `output` is a file, an index, a folder, or "-" for standard output. A folder with a config.json
// is a model, and gives a folder with all of its files. So do an adapter's folder and a diffusers
// pipeline, for a plain type. That folder must be new, have no visible
// file, be the input, or be a model whose visible files all get replaced. After an error the
// output's files are as they were; only a pipe, device or descriptor may have had a part of the
// data.
//
//   InvalidArgument     The options or paths contradict each other, or the kind of input.
//   DataLoss            The input is damaged, or past a limit.
//   OutOfRange          The values would lose more than rounding.
//   FailedPrecondition  Nothing is left to convert, the input's quantization is unknown, the target
//                       cannot hold a shape or name, or the output would break a checkpoint.
//   Cancelled           By `progress`.
//   ResourceExhausted   No memory or disk space. Other errors of the system are NotFound,
//                       PermissionDenied or Unavailable.
NUMCAST_API absl::StatusOr<Report> Convert(const Input& input, const std::string& output,
                                           const ConvertOptions& options);

// One JSON object, in printable ASCII.
NUMCAST_API std::string ToJson(const Report& report);

struct FileInfo {
  std::string name;
  Container container = {};
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<TensorInfo> tensors;  // None for raw values of unknown count.
  std::vector<std::string> notes;   // Such as where the file and its index disagree.

  // Of an array.
  Encoding encoding = PrimitiveType{};
  bool fortran_order = false;
  std::uint64_t data_offset = 0;
};

// Visits each file of the input, and writes nothing. It goes on past damage as far as it can, and
// then returns the error of the first file that could not be read whole.
NUMCAST_API absl::Status Describe(const Input& input,
                                  const std::function<void(const FileInfo&)>& visit,
                                  OptionSpelling spelling = nullptr);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_H_
