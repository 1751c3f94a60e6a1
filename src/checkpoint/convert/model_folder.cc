#include "checkpoint/convert/model_folder.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/models/model_output.h"
#include "checkpoint/models/other_files.h"

namespace numcast::checkpoint {

ModelFolder::ModelFolder(Call& call, const Checkpoint& checkpoint, const Selection& selection)
    : call_(call),
      checkpoint_(checkpoint),
      selection_(selection),
      from_(FolderOf(checkpoint.path())),
      config_name_(NameOf(selection.survey().config->path())),
      own_(call.system, checkpoint.path()),
      weight_copies_(call.system, checkpoint) {
  if (selection.targets().loader != nullptr)
    layers_.emplace(selection.targets(), selection.survey().dense);
}

void ModelFolder::See(const std::deque<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    const Storage& storage = tensor.storage;
    if (!storage.coding) plain_values_[storage.encoding.type] += static_cast<double>(tensor.count);
    if (layers_) layers_->See(tensor);
  }
}

absl::Status ModelFolder::Check() {
  if (!layers_) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(loaders_, layers_->FindLoaders());
  const Family& family = *selection_.targets().family;
  if (family.is_assumed()) {
    call_.notes.push_back(Concat("the layers and loaders are those of ", Quote(family.name()),
                                 "; no loader has confirmed them for this model's own family"));
  }
  const Json config = layers_->Config();
  if (call_.options.quantizes_activations && config.contains("dequantize"))
    call_.notes.emplace_back("transformers will run this model without quantizing its activations");
  if (!call_.options.layout && config.contains("activation_scheme")) {
    call_.notes.emplace_back(
        "the layout is fp8, which loaders need for experts in this scheme; on a GPU they also "
        "quantize activations");
  }
  return absl::OkStatus();
}

std::string ModelFolder::NewConfig() const {
  const Survey& survey = selection_.survey();
  const LoaderLayout* loader = selection_.targets().loader;
  Config::Changes changes;
  changes.drops_quantization = selection_.undoes_quantization() || loader != nullptr;
  Json quantization;
  if (layers_) {
    quantization = layers_->Config();
    changes.quantization = &quantization;
    if (!survey.config->dtype()) changes.dtype = survey.dense;  // The scales are of that type.
  }
  // A loader casts every weight to the config's type, so that follows the target only if most do.
  const Format& to = selection_.targets().formats.back();
  const auto most =
      std::max_element(plain_values_.begin(), plain_values_.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  // The configs of diffusers and peft have no place for a type.
  const bool takes_dtype =
      config_name_ == kConfigName &&
      (survey.config->dtype() || !survey.config->json().contains("_diffusers_version"));
  if (loader == nullptr && takes_dtype && most != plain_values_.end() && most->first == to.type)
    changes.dtype = to.type;
  return survey.config->Rewritten(changes);
}

absl::Status ModelFolder::ListFiles() {
  const auto is_replaced = [&](const std::string& name) {
    return converted_.count(name) != 0 ||
           (selection_.undoes_quantization() && DescribesQuantization(name));
  };
  const auto is_copy = [&](const std::string& name, bool is_folder) {
    return is_folder ? weight_copies_.IsFolderOfCopies(name, *selection_.survey().config)
                     : FoldersOn(name).empty() && weight_copies_.IsCopy(name);
  };
  NUMCAST_ASSIGN_OR_RETURN(copies_, ListOtherFiles({call_.system, own_, from_, to_, is_replaced,
                                                    is_copy, checkpoint_.files().size()},
                                                   call_.notes));
  return absl::OkStatus();
}

absl::Status ModelFolder::CheckOutput(const std::set<std::string>& written) {
  const FileSystem& system = call_.system;
  NUMCAST_ASSIGN_OR_RETURN(const bool replaces_model,
                           CheckModelIsReplaced(system, to_, config_name_, written));
  // Inside IN, an earlier output may be replaced, but no part of the model.
  if (replaces_model && own_.Holds(to_) &&
      (!weight_copies_.HoldsSameModel(to_, *selection_.survey().config) ||
       weight_copies_.HasOtherValues(to_))) {
    return Refusal(to_, " is a part of the model in ", from_, "; choose a new or empty folder");
  }
  return absl::OkStatus();
}

// The config may be the only record of what such a file's numbers mean.
absl::Status ModelFolder::CheckNoQuantizedFileStays(bool is_in_place) const {
  for (const WeightsFile& file : ListWeights(call_.system, from_)) {
    const bool stays = is_in_place ? converted_.count(file.name) == 0
                                   : std::count(copies_.begin(), copies_.end(), file.name) != 0;
    if (!stays) continue;
    const std::string path = Join(from_, file.name);
    const Header header = ReadHeaderAt(call_.system, path).value_or(Header());
    for (const Entry& entry : header.entries) {
      const bool is_plain = IsFloat(entry.type) && BitWidth(entry.type) > 8;
      if (is_plain || entry.shape.size() < 2 || !absl::StrContains(entry.name, "weight")) continue;
      return Refusal(path, " has quantized weights, such as ", Quote(entry.name),
                     ", which the new config would not describe; convert that file in place first");
    }
  }
  return absl::OkStatus();
}

absl::Status ModelFolder::CheckKeptFiles(bool is_in_place) const {
  if (selection_.undoes_quantization())
    NUMCAST_RETURN_IF_ERROR(CheckNoQuantizedFileStays(is_in_place));
  if (selection_.targets().loader == nullptr && !selection_.undoes_quantization()) {
    return absl::OkStatus();
  }
  if (!is_in_place) {
    // transformers takes model.safetensors, or its index, before any file that is copied.
    const bool is_first_choice = IndexName(NameOf(checkpoint_.path())).stem == "model";
    return is_first_choice ? absl::OkStatus() : CheckNothingIsOutdated(from_, copies_);
  }
  if (selection_.undoes_quantization())
    NUMCAST_RETURN_IF_ERROR(CheckNoDeclarationStays(call_.system, checkpoint_.path()));
  std::vector<std::string> kept;
  for (std::string& name : call_.system.List(from_).value_or(std::vector<std::string>())) {
    if (converted_.count(name) == 0) kept.push_back(std::move(name));
  }
  return CheckNothingIsOutdated(from_, kept);
}

absl::Status ModelFolder::Prepare(Destination& destination) {
  NUMCAST_RETURN_IF_ERROR(CheckConfigIsOwn(own_, *selection_.survey().config));
  to_ = FolderOf(destination.first());
  config_ = NewConfig();
  std::set<std::string> written = {config_name_, NameOf(destination.first())};
  for (const std::string& file : destination.files) written.insert(NameOf(file));
  converted_ = written;
  converted_.insert(NameOf(checkpoint_.path()));
  for (const Checkpoint::Member& file : checkpoint_.files()) converted_.insert(file.name);

  const bool is_in_place = call_.system.Find(to_).IsSameFile(call_.system.Find(from_));
  if (!is_in_place) {
    NUMCAST_RETURN_IF_ERROR(ListFiles());
    written.insert(copies_.begin(), copies_.end());
    NUMCAST_RETURN_IF_ERROR(CheckOutput(written));
  }
  NUMCAST_RETURN_IF_ERROR(CheckKeptFiles(is_in_place));
  destination.others = {Join(to_, config_name_)};
  for (const std::string& name : copies_) destination.others.push_back(Join(to_, name));
  return absl::OkStatus();
}

absl::Status ModelFolder::Write(Outputs& outputs, Progress& progress) const {
  if (to_.empty()) return absl::OkStatus();
  const auto rewrite = [&](const std::string& name, const std::string& text) {
    NUMCAST_ASSIGN_OR_RETURN(
        OutputFile* const file,
        outputs.Open(Join(to_, name), {BehindLink(call_.system, Join(from_, name),
                                                  call_.system.Find(Join(from_, name)))}));
    BufferedWriter writer(*file);
    writer(text);
    NUMCAST_RETURN_IF_ERROR(writer.Flush());
    return outputs.Finish(*file);
  };
  NUMCAST_RETURN_IF_ERROR(rewrite(config_name_, config_));
  for (const std::string& name : copies_) {
    std::optional<Config> params;
    if (name == kParamsName && selection_.undoes_quantization())
      params = Config::Read(call_.system, from_, kParamsName).value_or(std::nullopt);
    NUMCAST_RETURN_IF_ERROR(params
                                ? rewrite(name, params->Rewritten({std::nullopt, true}))
                                : CopyFileOver(call_.system, from_, to_, name, outputs, progress));
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
