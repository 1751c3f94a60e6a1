#include "checkpoint/models/model_output.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "checkpoint/containers/folder.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/declaration.h"
#include "checkpoint/models/other_files.h"
#include "checkpoint/models/own_files.h"

namespace numcast::checkpoint {
namespace {

// Files that transformers would load in place of the converted weights.
constexpr const char* kLoadedWeights[] = {"pytorch_model.bin",
                                          "pytorch_model[-.]*.bin",
                                          "pytorch_model.bin.index*",
                                          "model.safetensors",
                                          "model[-.]*-of-*.safetensors",
                                          "model.*.safetensors",
                                          "model.safetensors.index*.json"};

// Loaders read these beside the config.
constexpr const char* kQuantizationConfigs[] = {"hf_quant_config.json", "quantize_config.json",
                                                "quantization_config.json", "quant_config.json"};

// The file by which a loader knows a folder, and the stem of the weights that it then opens.
struct LoadedFolder {
  const char *config, *stem;
};
constexpr LoadedFolder kLoadedFolders[] = {{kConfigName, "model"},
                                           {kConfigName, "diffusion_pytorch_model"},
                                           {kAdapterConfigName, "adapter_model"},
                                           {"open_clip_config.json", "open_clip_model"},
                                           {kParamsName, "consolidated"}};

// Of transformers, diffusers, timm and peft.
constexpr const char* kModelKeys[] = {"model_type",     "architectures", "torch_dtype",
                                      "dtype",          "_class_name",   "architecture",
                                      "pretrained_cfg", "peft_type"};

bool IsConfigOfModel(const Config& config) {
  return std::any_of(std::begin(kModelKeys), std::end(kModelKeys),
                     [&](const char* key) { return config.json().contains(key); });
}

// The visible files of a folder, in its subfolders too, as far as the first that is not written.
struct OldFiles {
  std::vector<std::string> replaced;
  std::optional<std::string> left;
};

absl::Status FindOldFiles(const FileSystem& system, const std::string& root,
                          const std::set<std::string>& written, OldFiles& old) {
  for (std::vector<std::string> subfolders = {""}; !subfolders.empty();) {
    const std::string subfolder = subfolders.back(), folder = Join(root, subfolder);
    subfolders.pop_back();
    NUMCAST_ASSIGN_OR_RETURN(const auto entries, Cannot("list", folder, system.List(folder)));
    for (const std::string& entry : entries) {
      if (entry[0] == '.') continue;
      const std::string name = subfolder + entry;
      if (system.FindEntry(Join(root, name)).kind == FileStatus::kFolder) {
        subfolders.push_back(name + "/");
      } else if (written.count(name) != 0) {
        old.replaced.push_back(name);
      } else {
        old.left = name;
        return absl::OkStatus();
      }
    }
  }
  return absl::OkStatus();
}

bool HasNumcastLayout(const FileSystem& system, const std::string& path) {
  const Header header = ReadHeaderAt(system, path).value_or(Header());
  return std::any_of(header.metadata.begin(), header.metadata.end(),
                     [](const auto& pair) { return pair.first == "numcast.version"; });
}

// The config of a loader that would open the destination. Empty if there is none.
std::string ConfigThatLoads(const FileSystem& system, const Checkpoint& input,
                            const Destination& destination,
                            const std::optional<Config>& input_config) {
  // An earlier conversion's output may be replaced, since no loader could open it.
  const auto is_ours = [&](const std::string& file) { return HasNumcastLayout(system, file); };
  const bool replaces_loadable =
      system.Find(destination.first()).exists() &&
      std::none_of(destination.files.begin(), destination.files.end(), is_ours);
  const WeightsName name = IndexName(NameOf(destination.first()));
  for (const LoadedFolder& loader : kLoadedFolders) {
    std::string path = Join(FolderOf(destination.first()), loader.config);
    // A loader takes a variant only if it is asked to.
    if (name.stem == loader.stem && (name.variant.empty() || replaces_loadable) &&
        system.Find(path).exists()) {
      return path;
    }
  }
  // A model's own code may load weights of any name, from a subfolder too.
  if (!replaces_loadable || !input_config || !IsConfigOfModel(*input_config)) return "";
  const bool is_part =
      destination.replaces_input ||
      (destination.creates_folder && OwnFiles(system, input.path()).Holds(destination.first()));
  return is_part ? input_config->path() : "";
}

}  // namespace

absl::StatusOr<bool> CheckModelIsReplaced(const FileSystem& system, const std::string& folder,
                                          const std::string& config_name,
                                          const std::set<std::string>& written) {
  if (system.Find(folder).kind != FileStatus::kFolder) return false;
  OldFiles old;
  NUMCAST_RETURN_IF_ERROR(FindOldFiles(system, folder, written, old));
  if (old.left) {
    return Refusal(folder, " holds ", Quote(*old.left),
                   ", which is no file of the new model; choose a new or empty folder");
  }
  const auto is_weights = [](const std::string& name) {
    return FoldersOn(name).empty() && ParseWeightsName(name);
  };
  const std::vector<std::string>& files = old.replaced;
  if (std::all_of(files.begin(), files.end(), is_weights)) return !files.empty();
  // A pipeline has its weights in subfolders.
  if ((config_name == kPipelineConfigName || std::any_of(files.begin(), files.end(), is_weights)) &&
      std::count(files.begin(), files.end(), config_name) != 0) {
    return true;
  }
  return Refusal(folder, " is not a model, and its ",
                 Quote(*std::find_if_not(files.begin(), files.end(), is_weights)),
                 " would be overwritten; choose a new or empty folder");
}

absl::Status CheckNothingIsOutdated(const std::string& folder,
                                    const std::vector<std::string>& kept) {
  for (const std::string& name : kept) {
    if (!MatchesAny(kLoadedWeights, name) && !MatchesAny(kQuantizationConfigs, name)) continue;
    return Refusal(Join(folder, name),
                   " would load wrongly with the new config; move it out of the model first");
  }
  return absl::OkStatus();
}

bool DescribesQuantization(const std::string& name) {
  return MatchesAny(kQuantizationConfigs, name) || name == "recipe.yaml";
}

absl::Status CheckNoDeclarationStays(const FileSystem& system, const std::string& weights) {
  const std::optional<Declaration> declared =
      Declaration::InOtherFiles(system, FolderOf(weights)).value_or(std::nullopt);
  if (!declared) return absl::OkStatus();
  const char* stem = NameOf(declared->path) == kParamsName ? "consolidated" : "model";
  if (IndexName(NameOf(weights)).stem != stem) return absl::OkStatus();
  return Refusal(declared->path,
                 " says that its weights are quantized, which the new ones are not; choose another "
                 "folder");
}

absl::Status CheckConfigBeside(const FileSystem& system, const Checkpoint& input,
                               const Destination& destination, const BareWeights& weights) {
  // GGUF has names of its own for the tensors.
  const bool renames_tensors =
      input.container() == Container::kGguf && system.Find(destination.first()).exists();
  if (weights.has_numcast_layout || renames_tensors) {
    const std::string path = ConfigThatLoads(system, input, destination, weights.input_config);
    if (!path.empty()) {
      return Refusal("with ", path, " beside ",
                     weights.has_numcast_layout ? "numcast's layout" : "GGUF's tensors",
                     ", a loader would make up the weights; to get a model that loads, name the "
                     "model's folder as IN and a folder as OUT, or else write these weights to "
                     "another folder");
    }
  }
  if (weights.undoes_quantization)
    NUMCAST_RETURN_IF_ERROR(CheckNoDeclarationStays(system, destination.first()));
  const std::optional<WeightsName> name = ParseWeightsName(NameOf(destination.first()));
  if (!name || name->stem != "model") return absl::OkStatus();
  const std::optional<Config> config =
      Config::Read(system, FolderOf(destination.first())).value_or(std::nullopt);
  if (!config) return absl::OkStatus();
  const bool stays_quantized = weights.was_quantized && !weights.undoes_quantization;
  if (config->quantization() == nullptr || stays_quantized ||
      (destination.replaces_input && !weights.undoes_quantization))
    return absl::OkStatus();
  return Refusal(config->path(),
                 " says that its weights are quantized, which the new ones are not; convert the "
                 "whole folder, or choose another");
}

// Other programs keep passwords in files called config.json.
absl::Status CheckConfigIsOwn(const OwnFiles& own, const Config& config) {
  if (own.Holds(config.path()) || IsConfigOfModel(config)) return absl::OkStatus();
  return Refusal(config.path(), " is a link that leaves the model, to a file with no model_type; ",
                 "if that is the model's config, put a copy in the link's place");
}

}  // namespace numcast::checkpoint
