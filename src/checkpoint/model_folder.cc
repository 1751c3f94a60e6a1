#include "checkpoint/model_folder.h"
#include "checkpoint/glob.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/folder.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layer_names.h"

namespace numcast::checkpoint {
namespace {

// Files that transformers would load in place of the converted weights.
constexpr const char* kLoadedWeights[] = {"pytorch_model*.bin", "pytorch_model*.bin.index*.json",
                                          "model*.safetensors", "model.safetensors.index*.json"};

// Further copies of the weights, and the state of their training.
constexpr const char* kOtherWeights[] = {"consolidated*", "*pytorch_model*",
                                         "model*.bin",    "model*.pt",
                                         "model*.pth",    "openvino_model*",
                                         "ggml*.bin",     "*.gguf",
                                         "*.onnx",        "*.onnx?data",
                                         "*.tflite",      "*.ot",
                                         "*.msgpack",     "*.msgpack.index.json",
                                         "*.h5",          "*.h5.index.json",
                                         "*.ckpt",        "*.ckpt.*",
                                         "*.mlmodel",     "*.mlpackage",
                                         "*.nemo",        "*.llamafile",
                                         "optimizer.*"};

// Other tools' accounts of a quantization.
constexpr const char* kQuantizationFiles[] = {"hf_quant_config.json", "quantize_config.json",
                                              "quantization_config.json", "recipe.yaml"};

bool IsWeights(const std::string& path) {
  const std::string name = absl::AsciiStrToLower(NameOf(path));
  return MatchesAny(kLoadedWeights, name) || MatchesAny(kOtherWeights, name);
}

absl::Status Copy(const FileSystem& system, const std::string& path, OutputFile& output,
                  Progress& progress) {
  NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system, path));
  for (std::uint64_t offset = 0; !output.is_muted();) {
    NUMCAST_RETURN_IF_ERROR(progress.Advance(0));
    NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(offset, 256 << 10));
    if (bytes.empty()) break;
    NUMCAST_RETURN_IF_ERROR(output.Write(offset, bytes));
    offset += bytes.size();
  }
  return absl::OkStatus();
}

}  // namespace

ModelFolder::ModelFolder(Call& call, const Checkpoint& checkpoint, const Selection& selection)
    : call_(call),
      checkpoint_(checkpoint),
      selection_(selection),
      from_(FolderOf(checkpoint.path())) {
  const Survey& survey = selection.survey();
  layers_.model_type = survey.model_type;
  layers_.is_causal_lm =
      absl::StrContains(survey.config->json().value("architectures", Json()).dump(), "ForCausalLM");
  layers_.dtype = survey.dense;
}

void ModelFolder::See(const std::deque<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    const Storage& storage = tensor.storage;
    if (!storage.coding) plain_values_[storage.encoding.type] += static_cast<double>(tensor.count);
    const std::optional<std::string> layer = LayerOf(tensor.name);
    if (selection_.targets().loader == nullptr || !layer || tensor.shape.size() != 2) continue;
    (storage.coding ? layers_.quantized[storage.format().name()] : layers_.dense).push_back(*layer);
  }
}

absl::Status ModelFolder::Check() const {
  const LoaderLayout* loader = selection_.targets().loader;
  return loader != nullptr ? loader->CheckLayers(layers_) : absl::OkStatus();
}

std::string ModelFolder::NewConfig() const {
  const Survey& survey = selection_.survey();
  const LoaderLayout* loader = selection_.targets().loader;
  Config::Changes changes;
  changes.drops_quantization = selection_.undoes_quantization() || loader != nullptr;
  Json quantization;
  if (loader != nullptr) {
    quantization = loader->ConfigOf(layers_);
    changes.quantization = &quantization;
    if (!survey.config->dtype()) changes.dtype = survey.dense;  // The scales are of that type.
  }
  // A loader casts every weight to the config's type, so that follows the target only if most do.
  const Format& to = selection_.targets().formats.back();
  const auto most =
      std::max_element(plain_values_.begin(), plain_values_.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  if (loader == nullptr && most != plain_values_.end() && most->first == to.type)
    changes.dtype = to.type;
  return survey.config->Rewritten(changes);
}

// A stranger's model could link to any file of the user's, who may then publish the copy. The
// Hugging Face cache and folders of links keep a model's files together.
bool ModelFolder::IsOwnLink(const std::string& path) const {
  const FileSystem& system = call_.system;
  const std::string real = system.RealPath(path);
  const auto lies_in = [&](const std::string& folder) {
    return absl::StartsWith(real, Join(folder, ""));
  };
  return lies_in(system.RealPath(from_)) ||
         lies_in(FolderOf(system.RealPath(checkpoint_.files()[0].path))) ||
         lies_in(FolderOf(system.RealPath(Join(from_, kConfigName))));
}

absl::Status ModelFolder::ListFiles(const std::string& subfolder, std::vector<std::string>& names) {
  const FileSystem& system = call_.system;
  const std::string folder = Join(from_, subfolder);
  NUMCAST_ASSIGN_OR_RETURN(const auto entries, Cannot("list", folder, system.List(folder)));
  entries_seen_ += entries.size();
  if (entries_seen_ > kMaxFiles + checkpoint_.files().size() ||
      FoldersOn(subfolder).size() > kMaxDepth) {
    return BadInput(from_, " is over the limit of ", kMaxFiles, " other files or ", kMaxDepth,
                    " levels of folders; name its weights' file or index");
  }
  for (const std::string& entry : entries) {
    const std::string name = subfolder + entry, path = Join(from_, name);
    if (entry[0] == '.') continue;
    const FileStatus status = system.FindEntry(path);
    if (status.kind == FileStatus::kFolder) {
      if (status.IsSameFile(system.Find(to_))) continue;
      std::vector<std::string> inner;
      NUMCAST_RETURN_IF_ERROR(ListFiles(name + "/", inner));
      // sentence-transformers keeps its further layers in folders such as 2_Dense.
      if (Matches("[0-9]_*", name) ||
          (!IsWeights(name) && std::none_of(inner.begin(), inner.end(), IsWeights))) {
        names.insert(names.end(), inner.begin(), inner.end());
      } else {
        left_out_.Add(name + "/");
      }
    } else if (system.Find(path).kind == FileStatus::kRegular &&
               (status.kind != FileStatus::kLink || IsOwnLink(path))) {
      names.push_back(name);
    } else {
      call_.notes.push_back(Printable(
          Concat(path, " is left out: it is no regular file, or a link that leaves the model")));
    }
  }
  return absl::OkStatus();
}

absl::Status ModelFolder::Prepare(Destination& destination) {
  to_ = FolderOf(destination.first());
  config_ = NewConfig();
  std::set<std::string> ours = {kConfigName, NameOf(destination.index), NameOf(checkpoint_.path())};
  for (const std::string& file : destination.files) ours.insert(NameOf(file));
  for (const Checkpoint::Member& file : checkpoint_.files()) ours.insert(file.name);

  if (selection_.targets().loader != nullptr || selection_.undoes_quantization()) {
    for (const std::string& name : call_.system.List(to_).value_or(std::vector<std::string>())) {
      if (ours.count(name) != 0 || !MatchesAny(kLoadedWeights, name)) continue;
      return Refusal(
          Join(to_, name),
          " would load wrongly with the new config; remove it, or choose another folder");
    }
  }
  std::vector<std::string> names;
  if (!call_.system.Find(to_).IsSameFile(call_.system.Find(from_)))
    NUMCAST_RETURN_IF_ERROR(ListFiles("", names));
  for (const std::string& name : names) {
    if (ours.count(name) != 0 ||
        (selection_.undoes_quantization() && MatchesAny(kQuantizationFiles, name)))
      continue;
    if (FoldersOn(name).empty() &&
        (IsWeights(name) || (checkpoint_.index() && ParseWeightsName(name)))) {
      left_out_.Add(name);
    } else {
      copies_.push_back(name);
    }
  }
  if (left_out_.size() != 0)
    call_.notes.push_back(
        Concat("left out as other copies of the weights: ", left_out_.ToString()));
  destination.others = {Join(to_, kConfigName)};
  for (const std::string& name : copies_) destination.others.push_back(Join(to_, name));
  return absl::OkStatus();
}

absl::Status ModelFolder::Write(Outputs& outputs, Progress& progress) const {
  if (to_.empty()) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(OutputFile* const config, outputs.Open(Join(to_, kConfigName)));
  BufferedWriter writer(*config);
  writer(config_);
  NUMCAST_RETURN_IF_ERROR(writer.Flush());
  NUMCAST_RETURN_IF_ERROR(outputs.Finish(*config));
  for (const std::string& name : copies_) {
    NUMCAST_ASSIGN_OR_RETURN(OutputFile* const copy, outputs.Open(Join(to_, name), name));
    NUMCAST_RETURN_IF_ERROR(Copy(call_.system, Join(from_, name), *copy, progress));
    NUMCAST_RETURN_IF_ERROR(outputs.Finish(*copy));
  }
  return absl::OkStatus();
}

absl::Status CheckConfigBeside(const FileSystem& system, const Destination& destination,
                               const Selection& selection, bool is_unloadable_model) {
  const std::optional<WeightsName> name = ParseWeightsName(NameOf(destination.first()));
  if (!name || name->stem != "model") return absl::OkStatus();
  const std::optional<Config> config =
      Config::Read(system, FolderOf(destination.first())).value_or(std::nullopt);
  if (!config) return absl::OkStatus();
  if (is_unloadable_model) {
    return Refusal(
        "with ", config->path(),
        " beside numcast's layout, a loader would make up the weights; choose another folder");
  }
  const bool stays_quantized =
      selection.survey().other_tools.ClaimsAny() && !selection.undoes_quantization();
  if (config->quantization() == nullptr || stays_quantized ||
      (destination.replaces_input && !selection.undoes_quantization()))
    return absl::OkStatus();
  return Refusal(config->path(),
                 " says that its weights are quantized, which the new ones are not; convert the "
                 "whole folder, or choose another");
}

}  // namespace numcast::checkpoint
