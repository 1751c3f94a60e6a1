// The table of the tools whose layouts numcast knows. A tool's file has all that is particular to
// it: how to recognize its tensors and config, how to read them, and how to write them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_TOOLS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_TOOLS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "checkpoint/containers/json.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

struct Declaration;
class LoaderLayout;
struct Stored;
class WeightFinder;

// What the end of a tensor's name tells. The longest ending that fits counts.
struct Ending {
  enum Meaning : std::uint8_t {
    kWeight,
    kCompanion,  // Plain models use such names too, so it counts only beside narrow codes.
    kCertain,    // Only a quantized layer has it.
  };

  std::string_view text;
  Meaning meaning;
};

// A file beside the weights that declares their quantization.
struct DeclarationFile {
  const char* name;
  bool is_whole;  // The file is the declaration. Otherwise it has one as config.json does.
  const char* method = "";  // For an old file that names none.
};

// A tool leaves out what it has no use for.
struct Tool {
  struct Output {
    OutputLayout layout;
    const char* name;
    // Null for a layout that no model loader opens.
    const LoaderLayout& (*loader)(bool quantizes_activations);
  };

  // How to recognize it.
  std::vector<Ending> endings;
  std::vector<DeclarationFile> files;
  const char* method_key = nullptr;  // Its own, beside transformers' "quant_method".
  std::vector<const char*> methods;  // Those that numcast reads.
  // Gets every declaration, also another tool's, with its method already set.
  void (*see_config)(const Json& config, Declaration& declared) = nullptr;

  // How to read it. `read` returns whether the tensor holds the elements of one of this tool's
  // weights, and adds that weight unless its meaning is unknown.
  absl::StatusOr<bool> (*read)(const Stored& elements, WeightFinder& finder) = nullptr;
  // A matrix of bytes times its scales needs no `read`. The scales' name is the weight's with one
  // of `scale_suffixes`, or one of `scale_names` in the weight's layer.
  std::vector<const char*> scale_suffixes, scale_names;
  // These go when the quantization is undone.
  std::vector<const char*> leftovers;    // Names in a weight's layer.
  std::vector<const char*> run_scales;   // Patterns for the scales of activations or of the cache.
  std::vector<const char*> marks;        // Patterns for tensors that only mark a model.
  std::vector<const char*> header_keys;  // Of the metadata.

  // How to write it.
  std::optional<Output> output;
};

// A tensor goes to the first tool that reads it.
const std::vector<Tool>& Tools();

// Whether `test` holds for an item of that list of any tool.
template <typename Item, typename Test>
bool AnyOfTools(std::vector<Item> Tool::*list, const Test& test) {
  for (const Tool& tool : Tools()) {
    for (const Item& item : tool.*list) {
      if (test(item)) return true;
    }
  }
  return false;
}

Tool AwqTool();
Tool BitsAndBytesTool();
Tool ComfyTool();
Tool CompressedTensorsTool();
Tool Fp8Tool();
Tool GptOssTool();
Tool GptqTool();
Tool MistralTool();
Tool ModelOptTool();
Tool NumcastTool();
Tool UnreadTools();

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_TOOLS_H_
