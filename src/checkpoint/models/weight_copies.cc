#include "checkpoint/models/weight_copies.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/io/paths.h"
#include "numcast/cast.h"

namespace numcast::checkpoint {
namespace {

// numcast does not read these files, so they are known only by the names that their tools give to a
// whole model. First, what follows the name of the model's own file.
constexpr const char* kOtherEndings[] = {
    ".bin",    ".fp16.bin", "-*-of-*.bin", ".bin.index*.json", ".pt",   ".pth", ".ckpt",
    ".ckpt.*", ".onnx",     ".onnx?data",  ".tflite",          ".gguf", ".h5",  ".msgpack"};
// Then the other names of a model that transformers loads.
constexpr const char* kOtherFrameworks[] = {"pytorch_model.bin",
                                            "pytorch_model.*.bin",
                                            "pytorch_model-*-of-*.bin",
                                            "tf_model.h5",
                                            "tf_model-*-of-*.h5",
                                            "*_model.h5.index.json",
                                            "flax_model.msgpack",
                                            "flax_model-*.msgpack",
                                            "flax_model.msgpack.index.json",
                                            "rust_model.ot",
                                            "openvino_model.bin",
                                            "openvino_model.xml",
                                            "ggml-model*.bin",
                                            "ggml-model*.gguf",
                                            "model[-._]*f16.gguf",
                                            "model[-._]*q[1-8]_*.gguf",
                                            "consolidated.pth",
                                            "consolidated.[0-9][0-9].pth",
                                            "pytorch_model.bin.index*.json"};
// An optimizer's moments, which have the shapes of the weights.
constexpr const char* kTrainingState[] = {"optimizer.pt", "optimizer.bin"};

// Folders that tools export a whole model to, each with a pattern for an entry that it then has.
constexpr std::pair<const char*, const char*> kExports[] = {
    {"onnx", "*model*.onnx"},
    {"openvino", "openvino_model*.xml"},
    {"coreml", "*"},
    {"gguf", "*.gguf"},
    {"metal", "model.bin"},
    {"original", "consolidated*"},
    {"original", "model*.safetensors"},
    {"checkpoint-[0-9]*", "trainer_state.json"}};

std::vector<std::string> NamesIn(const FileSystem& system, const std::string& folder) {
  return system.List(folder).value_or(std::vector<std::string>());
}

// A layout renames a weight and adds scales, but all stay in the weight's layer.
std::string LayerPart(const std::string& tensor) { return tensor.substr(0, tensor.rfind('.')); }

// The config without what a conversion changes.
Json ArchitectureOf(const Json& config) {
  Json kept = Json::object();
  for (const auto& member : config.items()) {
    const std::string& key = member.key();
    if (absl::EndsWith(key, "dtype") || absl::StartsWith(key, "quantization") ||
        key == "compression_config") {
      continue;
    }
    // Inserting by key would search the object each time.
    kept.get_ref<Json::object_t&>().emplace_back(
        key, member.value().is_object() ? ArchitectureOf(member.value()) : member.value());
  }
  return kept;
}

bool HaveSameBytes(InputFile& a, std::uint64_t a_start, InputFile& b, std::uint64_t b_start,
                   std::uint64_t size) {
  constexpr std::uint64_t kStep = 256 << 10;
  for (std::uint64_t done = 0; done < size; done += kStep) {
    const auto step = static_cast<std::size_t>(std::min(kStep, size - done));
    const auto first = a.Peek(a_start + done, step), second = b.Peek(b_start + done, step);
    if (!first.ok() || !second.ok() || AsText(*first) != AsText(*second)) return false;
  }
  return true;
}

// Whether rounding the values of `from` gives those of `to`.
bool RoundsTo(InputFile& a, const Entry& from, InputFile& b, const Entry& to) {
  constexpr std::uint64_t kStep = 32 << 10;
  std::vector<std::byte> rounded;
  for (std::uint64_t done = 0; done < from.count; done += kStep) {
    const auto count = static_cast<std::size_t>(std::min(kStep, from.count - done));
    rounded.resize(static_cast<std::size_t>(DataSize(to.type, count)));
    const auto first = a.Peek(from.offset + DataSize(from.type, done),
                              static_cast<std::size_t>(DataSize(from.type, count)));
    const auto second = b.Peek(to.offset + DataSize(to.type, done), rounded.size());
    if (!first.ok() || !second.ok()) return false;
    const MutableArrayView out = {{to.type, ByteOrder::kLittle}, absl::MakeSpan(rounded), count};
    if (!Cast({{from.type, ByteOrder::kLittle}, *first, count}, out).ok() ||
        AsText(rounded) != AsText(*second)) {
      return false;
    }
  }
  return true;
}

bool IsWideFloat(PrimitiveType type) { return IsFloat(type) && BitWidth(type) >= 16; }

}  // namespace

WeightCopies::WeightCopies(const FileSystem& system, const Checkpoint& model)
    : system_(system),
      model_(model),
      folder_(FolderOf(model.path())),
      name_(IndexName(NameOf(model.path()))) {}

void WeightCopies::ReadOriginals() {
  if (!originals_.empty()) return;
  for (std::size_t i = 0; i < model_.files().size(); ++i) {
    if (model_.files()[i].is_apart) continue;
    const Header header = ReadHeaderAt(system_, model_.files()[i].path).value_or(Header());
    for (const Entry& entry : header.entries) {
      originals_.emplace(entry.name, Original{entry, i});
      layers_.insert(LayerPart(entry.name));
    }
  }
}

WeightCopies::Likeness WeightCopies::Compare(const std::string& path, const Entry& entry,
                                             const Original& original) const {
  if (entry.shape != original.entry.shape) return kDifferent;
  const bool has_same_type = entry.type == original.entry.type;
  if (!has_same_type && !(IsWideFloat(entry.type) && IsWideFloat(original.entry.type)))
    return kOtherType;
  absl::StatusOr<InputFile> theirs = InputFile::OpenRegular(system_, path);
  absl::StatusOr<InputFile> ours = model_.OpenFile(original.file);
  if (!theirs.ok() || !ours.ok()) return kDifferent;
  if (!has_same_type) {
    const bool is_rounded = RoundsTo(*theirs, entry, *ours, original.entry) ||
                            RoundsTo(*ours, original.entry, *theirs, entry);
    return is_rounded ? kOtherType : kDifferent;
  }
  const auto bits = static_cast<std::uint64_t>(BitWidth(entry.type));
  const bool is_same =
      HaveSameBytes(*theirs, entry.offset, *ours, original.entry.offset, entry.count * bits / 8);
  return is_same ? kSameBytes : kDifferent;
}

bool WeightCopies::HoldsCopiesOfTensors(const std::string& file, const WeightsName& name) {
  // Mistral's models come with all their weights again, under other names.
  if (name.stem == "consolidated") return true;
  // A loader takes a file with the model's stem for the model, or for a variant of it.
  const bool has_same_stem = name.stem == name_.stem;
  if (name.IsSameModel(name_) && name.kind == WeightsName::kWhole) return true;
  const std::string path = Join(folder_, file);
  const absl::StatusOr<Header> header = ReadHeaderAt(system_, path);
  if (!header.ok()) return has_same_stem && name.variant != name_.variant;
  ReadOriginals();
  // Importance has the weights' names, so a loader that reads every file would take it for them.
  const auto is_importance = [&](const Entry& entry) {
    const auto found = originals_.find(entry.name);
    return found != originals_.end() && found->second.entry.shape.size() == 2 &&
           entry.shape == Shape{found->second.entry.shape[1]};
  };
  if (std::any_of(header->entries.begin(), header->entries.end(), is_importance)) return true;
  // Quantized values are not compared, so another type passes only in a file that has every tensor.
  const Likeness needed = header->entries.size() == originals_.size() ? kOtherType : kSameBytes;
  return std::all_of(header->entries.begin(), header->entries.end(), [&](const Entry& entry) {
    const auto original = originals_.find(entry.name);
    return original != originals_.end() &&
           (has_same_stem || Compare(path, entry, original->second) >= needed);
  });
}

bool WeightCopies::IsCopy(const std::string& file) {
  if (const std::optional<WeightsName> name = ParseWeightsName(file)) {
    if (name->kind != WeightsName::kIndex) return HoldsCopiesOfTensors(file, *name);
    if (name->IsSameModel(name_)) return true;
    const absl::StatusOr<Index> index = ReadIndex(system_, Join(folder_, file));
    if (!index.ok()) return name->stem == name_.stem;
    return std::all_of(index->shards.begin(), index->shards.end(), [&](const Index::Shard& shard) {
      const std::optional<WeightsName> shard_name = ParseWeightsName(shard.name);
      return shard_name && HoldsCopiesOfTensors(shard.name, *shard_name);
    });
  }
  const std::string lower = absl::AsciiStrToLower(file);
  if (absl::StartsWith(file, name_.stem) &&
      MatchesAny(kOtherEndings, std::string_view(lower).substr(name_.stem.size()))) {
    return true;
  }
  const bool is_main_model = name_.stem == "model" || name_.stem == "pytorch_model";
  return MatchesAny(kTrainingState, lower) ||
         (is_main_model && MatchesAny(kOtherFrameworks, lower));
}

bool WeightCopies::HoldsSameModel(const std::string& folder, const Config& config) {
  const std::optional<Config> other =
      Config::Read(system_, folder, NameOf(config.path()).c_str()).value_or(std::nullopt);
  if (!other || ArchitectureOf(other->json()) != ArchitectureOf(config.json())) return false;
  ReadOriginals();
  const auto is_in_model = [&](const Entry& entry) { return layers_.count(LayerPart(entry.name)); };
  bool has_weights = false;
  for (const WeightsFile& file : ListWeights(system_, folder)) {
    if (file.parsed.kind == WeightsName::kIndex) continue;
    if (!file.is_listed && file.parsed.stem != name_.stem) continue;  // A head or an adapter.
    const absl::StatusOr<Header> header = ReadHeaderAt(system_, Join(folder, file.name));
    if (!header.ok()) return false;
    if (!std::all_of(header->entries.begin(), header->entries.end(), is_in_model)) return false;
    has_weights = true;
  }
  return has_weights;
}

// A second encoder of the same architecture differs from the first in nothing else.
bool WeightCopies::HasOtherValues(const std::string& folder) const {
  for (const WeightsFile& file : ListWeights(system_, folder)) {
    if (!file.is_listed && file.parsed.stem != name_.stem) continue;
    const std::string path = Join(folder, file.name);
    const Header header = ReadHeaderAt(system_, path).value_or(Header());
    for (const Entry& entry : header.entries) {
      const auto original = originals_.find(entry.name);
      if (original != originals_.end() && Compare(path, entry, original->second) == kDifferent) {
        return true;
      }
    }
  }
  return false;
}

bool WeightCopies::IsFolderOfCopies(const std::string& subfolder, const Config& config) {
  // sentence-transformers loads each folder such as 2_Dense, whatever it holds.
  if (Matches("[0-9]_*", subfolder)) return false;
  const std::string path = Join(folder_, subfolder);
  for (const auto& [folder, entry] : kExports) {
    if (!Matches(folder, subfolder)) continue;
    for (const std::string& name : NamesIn(system_, path)) {
      if (Matches(entry, name)) return true;
    }
  }
  return HoldsSameModel(path, config) && !HasOtherValues(path);
}

}  // namespace numcast::checkpoint
