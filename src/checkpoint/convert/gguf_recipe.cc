#include "checkpoint/convert/gguf_recipe.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/strip.h"
#include "checkpoint/convert/patterns.h"
#include "checkpoint/convert/size_search.h"
#include "checkpoint/io/name_list.h"
#include "checkpoint/layouts/gguf.h"
#include "checkpoint/models/ggml_mixes.h"
#include "checkpoint/models/gguf_parts.h"

namespace numcast::checkpoint {
namespace {

constexpr PrimitiveType kU32 = PrimitiveType::kU32;
constexpr const char* kFileTypeKey = "general.file_type";

// The types that options give to single tensors, in llama-quantize's order of precedence.
class NamedTypes {
 public:
  static absl::StatusOr<NamedTypes> Of(const Call& call, bool quantizes) {
    const GgufOptions& gguf = call.options.gguf;
    NamedTypes types;
    if (gguf.output_tensor_type) {
      NUMCAST_ASSIGN_OR_RETURN(types.output_, ForGguf(*gguf.output_tensor_type, call.options));
    }
    if (gguf.token_embedding_type) {
      NUMCAST_ASSIGN_OR_RETURN(types.embedding_, ForGguf(*gguf.token_embedding_type, call.options));
    }
    NUMCAST_ASSIGN_OR_RETURN(types.expressions_, ReadTensorTypes(call.system, call.options));
    types.took_effect_.resize(types.expressions_.size());
    types.quantizes_ = quantizes;
    types.mixes_ = quantizes && !gguf.pure;
    return types;
  }

  std::optional<Format> Find(const std::string& name, const GgufModel& model) {
    const Duty duty = model.DutyOf(name);
    if (duty == Duty::kOutput && output_) return output_;
    if (name == "token_embd.weight" && embedding_) return embedding_;
    for (std::size_t i = 0; quantizes_ && i < expressions_.size(); ++i) {
      if (!expressions_[i].is_in(name)) continue;
      took_effect_[i] = true;
      return expressions_[i].format;
    }
    if (duty != Duty::kEmbedding) return std::nullopt;
    return !embedding_ && mixes_ && !model.has_output ? output_ : embedding_;
  }

  // Scripts pass the same expressions for many models, so this is no error.
  void NoteUnused(std::vector<std::string>& notes) const {
    NameList unused;
    for (std::size_t i = 0; i < expressions_.size(); ++i) {
      if (!took_effect_[i]) unused.Add(expressions_[i].text);
    }
    if (unused.size() == 0) return;
    notes.push_back(Concat(Spell(option::kTensorType), " took no effect for ", unused.ToString(),
                           quantizes_ ? "" : ", since the target is a float type"));
  }

 private:
  std::optional<Format> output_, embedding_;
  std::vector<TensorType> expressions_;
  std::vector<bool> took_effect_;
  bool quantizes_ = false, mixes_ = false;
};

bool HasValuesToConvert(const Tensor& tensor) {
  return tensor.count != 0 && !tensor.shape.empty() &&
         (tensor.storage.coding ? !IsOpaque(tensor) : IsFloat(tensor.storage.encoding.type));
}

}  // namespace

absl::StatusOr<GgufRecipe> GgufRecipe::Make(Call& call, const Checkpoint& checkpoint,
                                            const Targets& targets,
                                            const ImportanceTable& importance) {
  GgufRecipe recipe(call.options, targets);
  NUMCAST_ASSIGN_OR_RETURN(const std::deque<Tensor> tensors, recipe.ReadModel(checkpoint));
  NUMCAST_RETURN_IF_ERROR(recipe.ChooseTypes(call, tensors, !importance.empty()));
  if (call.options.gguf.bits) {
    NUMCAST_RETURN_IF_ERROR(recipe.ChooseForSize(call, checkpoint, tensors, importance));
  } else if (targets.mix != nullptr) {
    recipe.file_type_ = targets.mix->file_type;
  } else if (!targets.only_copies) {
    recipe.file_type_ = static_cast<std::uint64_t>(GgufTypeOf(targets.formats.back())->file_type);
  }
  NUMCAST_RETURN_IF_ERROR(recipe.ChooseKeys(importance));
  return recipe;
}

// The tensors are in the order in which llama-quantize counts them.
absl::StatusOr<std::deque<Tensor>> GgufRecipe::ReadModel(const Checkpoint& checkpoint) {
  parts_ = checkpoint.files().size();
  NUMCAST_ASSIGN_OR_RETURN(Contents whole, checkpoint.ReadWholeGguf());
  NUMCAST_RETURN_IF_ERROR(pruning_.Check(GgufModel::Of(whole.gguf, whole.tensors), whole.gguf));
  pruning_.Apply(whole.tensors);
  // As in llama-quantize, the mix goes by the new numbers. Pruning counts the layers itself.
  for (const std::string& text : options_.gguf.key_overrides) {
    constexpr std::string_view kNumber = "=int:";
    const std::size_t sign = text.find(kNumber);
    if (sign == std::string::npos || text.find("block_count=") != std::string::npos) continue;
    whole.gguf.keys.insert(whole.gguf.keys.begin(),
                           {text.substr(0, sign), text.substr(sign + kNumber.size()), 0, 0});
  }
  model_ = GgufModel::Of(whole.gguf, whole.tensors);
  file_type_ = NumberOf(whole.gguf, kFileTypeKey);
  for (const Tensor& tensor : whole.tensors) {
    absl::string_view layer = tensor.name;
    if (absl::ConsumeSuffix(&layer, ".scale")) scaled_layers_.emplace(layer);
  }
  if (!options_.gguf.keep_split) absl::c_sort(whole.tensors, ComesBefore);
  return std::move(whole.tensors);
}

absl::Status GgufRecipe::ChooseTypes(Call& call, const std::deque<Tensor>& tensors,
                                     bool has_importance) {
  NUMCAST_ASSIGN_OR_RETURN(NamedTypes named,
                           NamedTypes::Of(call, targets_.formats.back().scheme != nullptr));
  std::optional<MixChooser> mix;
  if (targets_.mix != nullptr && !options_.gguf.pure)
    mix.emplace(*targets_.mix, model_, has_importance);
  std::map<std::string, Format> formats;  // Tensors of one type share its scheme.
  for (const Tensor& tensor : tensors) {
    NUMCAST_RETURN_IF_ERROR(call.progress.Advance(0));
    if (LeavesOut(tensor.name) || model_.WhyKept(tensor)) continue;
    if (const std::optional<Format> format = named.Find(tensor.name, model_)) {
      types_.emplace(tensor.name, *format);
    } else if (const char* type = mix ? mix->Next(tensor) : nullptr) {
      if (formats.count(type) == 0) {
        NUMCAST_ASSIGN_OR_RETURN(formats[type], ParseFormat(type));
      }
      if (std::string_view(type) != targets_.mix->base) types_.emplace(tensor.name, formats[type]);
    }
  }
  named.NoteUnused(call.notes);
  return absl::OkStatus();
}

absl::Status GgufRecipe::ChooseForSize(Call& call, const Checkpoint& checkpoint,
                                       const std::deque<Tensor>& tensors,
                                       const ImportanceTable& importance) {
  const NamePatterns patterns(options_);
  SizeGoal goal = {*options_.gguf.bits};
  for (const Tensor& tensor : tensors) {
    goal.values += tensor.count;
    if (tensor.name == kOutputNormName && HasValuesToConvert(tensor)) goal.output_norm = &tensor;
    const std::optional<std::size_t> target = patterns.TargetOf(tensor.name);
    const bool is_kept = !target || LeavesOut(tensor.name) || !HasValuesToConvert(tensor) ||
                         (!patterns.has_includes() && model_.WhyKept(tensor));
    if (is_kept) {
      goal.fixed_bytes += SizeOf(tensor);
    } else if (*target + 1 != targets_.formats.size()) {
      goal.fixed_bytes += SizeAs(tensor, targets_.formats[*target]);
    } else if (types_.count(tensor.name) != 0) {
      goal.fixed_bytes += SizeAs(tensor, TypeOf(tensor.name));
    } else {
      goal.open.push_back(&tensor);
    }
  }
  NUMCAST_ASSIGN_OR_RETURN(SizeChoice choice,
                           SearchForSize(goal, model_, importance, checkpoint, call));
  estimates_ = std::move(choice.estimates);
  const std::vector<Format>& chosen = choice.types;
  // The file is named after the type with the most values.
  std::map<int, std::uint64_t> values;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    types_.emplace(goal.open[i]->name, chosen[i]);
    values[GgufTypeOf(chosen[i])->file_type] += goal.open[i]->count;
  }
  const auto most =
      absl::c_max_element(values, [](const auto& a, const auto& b) { return a.second < b.second; });
  if (most != values.end()) file_type_ = static_cast<std::uint64_t>(most->first);
  return absl::OkStatus();
}

absl::Status GgufRecipe::ChooseKeys(const ImportanceTable& importance) {
  keys_ = {NumberKey("general.quantization_version", kU32, 2)};
  if (file_type_) keys_.push_back(NumberKey(kFileTypeKey, kU32, *file_type_));
  for (const std::string& text : options_.gguf.key_overrides) {
    NUMCAST_ASSIGN_OR_RETURN(keys_.emplace_back(), ParseKeyOverride(text));
  }
  for (GgufNewKey& key : importance.Keys()) keys_.push_back(std::move(key));
  if (pruning_.size() != 0 && model_.follows_conventions)
    keys_.push_back(NumberKey(model_.Key("block_count"), kU32, model_.layers - pruning_.size()));
  return absl::OkStatus();
}

bool GgufRecipe::LeavesOut(const std::string& name) const {
  return targets_.only_copies || (options_.gguf.leave_output_tensor && name == "output.weight");
}

const Format& GgufRecipe::TypeOf(const std::string& name) const {
  const auto found = types_.find(name);
  return found != types_.end() ? found->second : targets_.formats.back();
}

Importance GgufRecipe::EstimatedImportanceOf(const std::string& name) const {
  const auto found = estimates_.find(name);
  return found != estimates_.end() ? Importance(found->second) : Importance();
}

// The block scales of NVFP4 are subnormal for weights of the usual size.
bool GgufRecipe::GetsScale(const std::string& name, const Format& format) const {
  return format.name() == "ggml-nvfp4" && model_.AppliesScaleOf(name) &&
         scaled_layers_.count(LayerOf(name).value_or("")) == 0;
}

std::vector<GgufNewKey> GgufRecipe::KeysOf(std::size_t number) const {
  std::vector<GgufNewKey> keys;
  if (number == 0) keys = keys_;
  if (parts_ == 1) return keys;
  for (GgufNewKey& key : PartKeys(number, parts_, tensor_count_)) keys.push_back(std::move(key));
  return keys;
}

}  // namespace numcast::checkpoint
