#include "checkpoint/convert/model_folder.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/models/layer_names.h"
#include "checkpoint/models/model_output.h"

namespace numcast::checkpoint {
namespace {

absl::Status Copy(InputFile& input, OutputFile& output, Progress& progress) {
  for (std::uint64_t offset = 0; !output.is_muted();) {
    NUMCAST_RETURN_IF_ERROR(progress.Advance(0));
    NUMCAST_ASSIGN_OR_RETURN(const auto bytes, input.Peek(offset, 256 << 10));
    if (bytes.empty()) break;
    NUMCAST_RETURN_IF_ERROR(output.Write(offset, bytes));
    offset += bytes.size();
  }
  return absl::OkStatus();
}

absl::Status WriteText(const std::string& text, OutputFile& output) {
  BufferedWriter writer(output);
  writer(text);
  return writer.Flush();
}

}  // namespace

ModelFolder::ModelFolder(Call& call, const Checkpoint& checkpoint, const Selection& selection)
    : call_(call),
      checkpoint_(checkpoint),
      selection_(selection),
      from_(FolderOf(checkpoint.path())),
      own_(call.system, checkpoint.path()),
      weight_copies_(call.system, checkpoint) {
  const Survey& survey = selection.survey();
  layers_ = LayersOf(survey.model_type);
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

absl::Status ModelFolder::ListFiles(const std::string& subfolder, std::vector<FileStatus> above) {
  const FileSystem& system = call_.system;
  const std::string folder = Join(from_, subfolder);
  NUMCAST_ASSIGN_OR_RETURN(const auto entries, Cannot("list", folder, system.List(folder)));
  entries_seen_ += entries.size();
  if (entries_seen_ > kMaxFiles + checkpoint_.files().size() ||
      FoldersOn(subfolder).size() > kMaxDepth) {
    return BadInput(from_, " is over the limit of ", kMaxFiles, " other files or ", kMaxDepth,
                    " levels of folders; name its weights' file or index");
  }
  above.push_back(system.Find(folder));
  for (const std::string& entry : entries) {
    const std::string name = subfolder + entry, path = Join(from_, name);
    if (entry[0] == '.' || converted_.count(name) != 0) continue;
    if (selection_.undoes_quantization() && DescribesQuantization(name)) continue;
    const FileStatus status = system.Find(path);
    if (status.IsSameFile(system.Find(to_))) continue;
    const bool is_folder = status.kind == FileStatus::kFolder;
    const auto is_this = [&](const FileStatus& other) { return other.IsSameFile(status); };
    if ((!is_folder && status.kind != FileStatus::kRegular) ||
        std::any_of(above.begin(), above.end(), is_this) ||
        (system.FindEntry(path).kind == FileStatus::kLink && !own_.Holds(path))) {
      call_.notes.push_back(Printable(
          Concat(path, " is left out: it is no regular file, or a link that leaves the model")));
    } else if (is_folder ? weight_copies_.IsFolderOfCopies(name, *selection_.survey().config)
                         : subfolder.empty() && weight_copies_.IsCopy(name)) {
      left_out_.Add(is_folder ? name + "/" : name);
    } else if (is_folder) {
      NUMCAST_RETURN_IF_ERROR(ListFiles(name + "/", above));
    } else {
      copies_.push_back(name);
    }
  }
  return absl::OkStatus();
}

absl::Status ModelFolder::CheckOutput(const std::set<std::string>& written) {
  const FileSystem& system = call_.system;
  NUMCAST_ASSIGN_OR_RETURN(const bool replaces_model, CheckModelIsReplaced(system, to_, written));
  // Inside IN, an earlier output may be replaced, but no part of the model.
  if (replaces_model && own_.Holds(to_) &&
      !weight_copies_.HoldsSameModel(to_, *selection_.survey().config)) {
    return Refusal(to_, " is a part of the model in ", from_, "; choose a new or empty folder");
  }
  return absl::OkStatus();
}

absl::Status ModelFolder::CheckKeptFiles(bool is_in_place) const {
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
  // Other programs keep passwords in files called config.json.
  const Config& config = *selection_.survey().config;
  if (!own_.Holds(config.path()) && !IsConfigOfModel(config)) {
    return Refusal(config.path(),
                   " is a link that leaves the model, to a file with no model_type; ",
                   "if that is the model's config, put a copy in the link's place");
  }
  to_ = FolderOf(destination.first());
  config_ = NewConfig();
  std::set<std::string> written = {kConfigName, NameOf(destination.first())};
  for (const std::string& file : destination.files) written.insert(NameOf(file));
  converted_ = written;
  converted_.insert(NameOf(checkpoint_.path()));
  for (const Checkpoint::Member& file : checkpoint_.files()) converted_.insert(file.name);

  const bool is_in_place = call_.system.Find(to_).IsSameFile(call_.system.Find(from_));
  if (!is_in_place) {
    NUMCAST_RETURN_IF_ERROR(ListFiles("", {}));
    written.insert(copies_.begin(), copies_.end());
    NUMCAST_RETURN_IF_ERROR(CheckOutput(written));
  }
  NUMCAST_RETURN_IF_ERROR(CheckKeptFiles(is_in_place));
  if (left_out_.size() != 0)
    call_.notes.push_back(
        Concat("left out as other copies of the weights: ", left_out_.ToString()));
  destination.others = {Join(to_, kConfigName)};
  for (const std::string& name : copies_) destination.others.push_back(Join(to_, name));
  return absl::OkStatus();
}

absl::Status ModelFolder::Write(Outputs& outputs, Progress& progress) const {
  if (to_.empty()) return absl::OkStatus();
  const FileStatus old_config = call_.system.Find(Join(from_, kConfigName));
  NUMCAST_ASSIGN_OR_RETURN(OutputFile* const config,
                           outputs.Open(Join(to_, kConfigName), {old_config}));
  NUMCAST_RETURN_IF_ERROR(WriteText(config_, *config));
  NUMCAST_RETURN_IF_ERROR(outputs.Finish(*config));
  for (const std::string& name : copies_) {
    NUMCAST_ASSIGN_OR_RETURN(InputFile input,
                             InputFile::OpenRegular(call_.system, Join(from_, name)));
    NUMCAST_ASSIGN_OR_RETURN(OutputFile* const copy,
                             outputs.Open(Join(to_, name), {input.status(), true}, name));
    std::optional<Config> params;
    if (name == kParamsName && selection_.undoes_quantization())
      params = Config::Read(call_.system, from_, kParamsName).value_or(std::nullopt);
    NUMCAST_RETURN_IF_ERROR(params ? WriteText(params->Rewritten({std::nullopt, true}), *copy)
                                   : Copy(input, *copy, progress));
    NUMCAST_RETURN_IF_ERROR(outputs.Finish(*copy));
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
