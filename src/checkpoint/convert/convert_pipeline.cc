// Converts a diffusers pipeline: a folder whose model_index.json names subfolders, some of which
// are models. All of its new files appear at once.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "checkpoint/containers/folder.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/undo_folder.h"
#include "checkpoint/models/model_output.h"
#include "checkpoint/models/other_files.h"

namespace numcast::checkpoint {
namespace {

constexpr std::size_t kMaxModels = 64;

constexpr const char* kUnreadWeights[] = {"*model*.bin", "*model*.msgpack", "*model*.onnx"};

class Pipeline {
 public:
  Pipeline(Call& call, const Config& config)
      : call_(call),
        system_(call.system),
        config_(config),
        from_(FolderOf(config.path())),
        own_(call.system, config.path()) {}

  absl::StatusOr<Report> Convert() {
    NUMCAST_RETURN_IF_ERROR(CheckConfigIsOwn(own_, config_));
    NUMCAST_RETURN_IF_ERROR(FindModels());
    return PrepareFrom(0);
  }

 private:
  struct Model {
    std::string name, weights;
    FileStatus input = {};
    const Prepared* prepared = nullptr;
  };

  absl::Status FindModels() {
    NUMCAST_ASSIGN_OR_RETURN(const auto names, Cannot("list", from_, system_.List(from_)));
    std::set<std::string> listed;
    for (const auto& member : config_.json().items()) listed.insert(member.key());
    for (const std::string& name : names) {
      const std::string path = Join(from_, name);
      if (listed.count(name) == 0 || system_.Find(path).kind != FileStatus::kFolder) continue;
      if (!own_.Holds(path))
        return Refusal(path, " is a link that leaves the pipeline; put a copy in its place");
      NUMCAST_RETURN_IF_ERROR(UndoFolder(system_, path).CheckNone());
      NUMCAST_ASSIGN_OR_RETURN(const std::string weights, FindInput(system_, path));
      if (weights != path && system_.Find(Join(path, kConfigName)).kind == FileStatus::kRegular) {
        models_.push_back({name, weights});
        continue;
      }
      const auto files = system_.List(path).value_or(std::vector<std::string>());
      const auto is_weights = [](const std::string& file) {
        return MatchesAny(kUnreadWeights, file);
      };
      if (weights != path || std::any_of(files.begin(), files.end(), is_weights)) {
        call_.notes.push_back(Printable(
            Concat(path, " is not converted, for want of safetensors with a ", kConfigName)));
      }
    }
    if (models_.size() > kMaxModels)
      return BadInput(config_.path(), " is over the limit of ", kMaxModels, " models");
    if (models_.empty())
      return Refusal(config_.path(), " names no folder that has safetensors and a ", kConfigName);
    return absl::OkStatus();
  }

  // A prepared conversion lasts only for a call, so each model's call prepares the next.
  absl::StatusOr<Report> PrepareFrom(std::size_t number) {
    if (number == models_.size()) return RunAll();
    Model& model = models_[number];
    Call own = {system_,       call_.progress,
                call_.options, call_.input,
                true,          call_.output.empty() ? "" : Join(call_.output, model.name)};
    own.input.path = model.weights;
    own.is_in_pipeline = true;
    own.earlier = number != 0 ? &models_[number - 1].prepared->selection : nullptr;
    NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system_, model.weights));
    return WithPrepared(own, input, [&](const Prepared& prepared) {
      model.input = input.status();
      model.prepared = &prepared;
      call_.notes.insert(call_.notes.end(), own.notes.begin(), own.notes.end());
      input.Close();
      prepared.conversion.close_inputs();
      return PrepareFrom(number + 1);
    });
  }

  // Adds the files that belong to no model.
  absl::Status AddOtherFiles(Destination& destination) {
    const std::string& to = call_.output;
    destination.replaces_input = system_.Find(to).IsSameFile(system_.Find(from_));
    if (destination.replaces_input) return absl::OkStatus();
    const auto is_replaced = [&](const std::string& name) {
      return name == kPipelineConfigName ||
             std::any_of(models_.begin(), models_.end(),
                         [&](const Model& model) { return model.name == name; });
    };
    // Nothing tells a checkpoint of the whole pipeline from a LoRA or a learned embedding.
    const auto is_copy = [](const std::string&, bool) { return false; };
    NUMCAST_ASSIGN_OR_RETURN(
        copies_, ListOtherFiles({system_, own_, from_, to, is_replaced, is_copy}, call_.notes));
    for (const std::string& name : copies_) destination.others.push_back(Join(to, name));

    std::set<std::string> written = {kPipelineConfigName};
    for (const auto* paths : {&destination.files, &destination.others}) {
      for (const std::string& path : *paths) written.insert(path.substr(Join(to, "").size()));
    }
    return CheckModelIsReplaced(system_, to, kPipelineConfigName, written).status();
  }

  absl::StatusOr<Report> RunAll() {
    const Selection& all = models_.back().prepared->selection;
    NUMCAST_RETURN_IF_ERROR(all.CheckPatterns());
    Conversion conversion;
    Destination destination = {"", {}, true};
    for (const Model& model : models_) {
      conversion.refusal.Update(model.prepared->conversion.refusal);
      const Destination& own = model.prepared->destination;
      destination.files.insert(destination.files.end(), own.files.begin(), own.files.end());
      if (!own.index.empty()) destination.others.push_back(own.index);
      destination.others.insert(destination.others.end(), own.others.begin(), own.others.end());
    }
    conversion.refusal.Update(all.CheckResult(from_));
    if (!call_.output.empty()) destination.index = Join(call_.output, kPipelineConfigName);
    if (!call_.output.empty() && conversion.refusal.ok())
      NUMCAST_RETURN_IF_ERROR(AddOtherFiles(destination));
    conversion.pass = [&](Outputs& outputs, const JobSettings& settings, Tally& tally) {
      return Pass(outputs, settings, tally);
    };
    call_.input.path = config_.path();
    NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::OpenRegular(system_, config_.path()));
    return Run(call_, input, destination, conversion);
  }

  absl::Status Pass(Outputs& outputs, const JobSettings& settings, Tally& tally) const {
    std::uint64_t bytes = 0;
    for (const Model& model : models_) bytes += model.prepared->bytes_to_read;
    settings.progress.Start(bytes);
    const auto copy = [&](const std::string& name) {
      return CopyFileOver(system_, from_, call_.output, name, outputs, settings.progress);
    };
    // It comes first, so that a half-replaced folder is no pipeline.
    NUMCAST_RETURN_IF_ERROR(copy(kPipelineConfigName));
    for (const Model& model : models_) {
      Outputs below = outputs.Below(model.name, model.input);
      NUMCAST_RETURN_IF_ERROR(model.prepared->conversion.pass(below, settings, tally));
      model.prepared->conversion.close_inputs();
    }
    for (const std::string& name : copies_) NUMCAST_RETURN_IF_ERROR(copy(name));
    return absl::OkStatus();
  }

  Call& call_;
  FileSystem& system_;
  const Config& config_;
  const std::string from_;
  const OwnFiles own_;
  std::vector<Model> models_;
  std::vector<std::string> copies_;
};

}  // namespace

absl::StatusOr<Report> ConvertPipeline(Call& call) {
  if (HasScheme(call.options)) {
    return Refusal(call.input.path,
                   " is a diffusers pipeline, whose loader opens no scheme of numcast's; use a "
                   "float type such as bf16, or name one file of weights");
  }
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<Config> config,
                           Config::Read(call.system, call.input.path, kPipelineConfigName));
  if (!config) return BadInput(call.input.path, " has no ", kPipelineConfigName);
  return Pipeline(call, *config).Convert();
}

}  // namespace numcast::checkpoint
