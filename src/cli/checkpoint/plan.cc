#include "cli/checkpoint/plan.h"

#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/safetensors.h"

namespace numcast::cli {
namespace {

bool IsConvertible(const Tensor& tensor, const Target& to) {
  const Storage& from = tensor.storage;
  if (!from.format && !IsFloat(from.encoding.type)) return false;
  return !to.format || (CanQuantize(tensor) && from.format != to.format);
}

void Retarget(Tensor& tensor, const ConvertOptions& options, const std::string& file) {
  const Storage from = tensor.storage;
  if (options.to.format) {
    StoreAsBlocks(tensor, *options.to.format, options.scale_rule.value_or(ScaleRule::kFloor));
  } else {
    StoreAsPlain(tensor, options.to.type);
  }
  // Block formats are converted by rows, and a plain tensor has no padding.
  const bool by_rows = from.format || tensor.storage.format;
  const std::uint64_t run =
      by_rows ? static_cast<std::uint64_t>(tensor.shape.back()) : tensor.count;
  for (const Storage& side : {from, tensor.storage}) {
    if (side.format || PaddedCount(side.encoding, run) == run) continue;
    Fail(file, ": tensor ", Quoted(tensor.name), " has ", by_rows ? "rows of " : "",
         Counted(run, "value"), ", which do not fill whole bytes of ", side.name(),
         "; leave it out with --exclude");
  }
}

// Within a file, LayOut has checked the names.
void CheckOtherShards(const Checkpoint& checkpoint, std::size_t number, const Tensor& tensor) {
  const Index& index = *checkpoint.index();
  const auto is_elsewhere = [&](const std::string& name) {
    for (const char* suffix : {"", kElementsSuffix}) {
      const std::optional<std::size_t> row = index.Find(name + suffix);
      if (row && index.tensors[*row].second != number) return true;
    }
    return false;
  };
  if (is_elsewhere(tensor.name)) {
    Fail(checkpoint.path(), ": the tensor ", Quoted(tensor.name),
         " collides with a name in another shard");
  }
  for (const Part& part : PartsOf(tensor)) {
    const std::string name = tensor.name + part.suffix;
    if (is_elsewhere(name)) FailCollision(checkpoint.path(), name, tensor);
  }
}

// FNV-1a. Each tensor gets random bits of its own, whichever file it is in.
std::uint64_t HashOf(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

Plan PlanFile(const Checkpoint& checkpoint, std::size_t number, InputFile& input,
              const ConvertOptions& options, Selection& selection) {
  Plan plan = {checkpoint.ReadFile(number, input), {}};
  std::deque<Tensor>& tensors = plan.header.tensors;
  plan.bytes_read = plan.header.data_size;

  std::vector<Storage> sources;
  std::vector<bool> converts;
  sources.reserve(tensors.size());
  for (Tensor& tensor : tensors) {
    sources.push_back(tensor.storage);
    converts.push_back(selection.Has(tensor.name) && IsConvertible(tensor, options.to));
    if (!converts.back()) continue;
    Retarget(tensor, options, input.name());
    if (checkpoint.index()) CheckOtherShards(checkpoint, number, tensor);
  }
  LayOut(plan.header, input.name());

  plan.jobs.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (!converts[i]) continue;
    const bool by_rows = sources[i].format || tensor.storage.format;
    plan.jobs.push_back({sources[i], tensor.storage, tensor.count, tensor.name,
                         by_rows ? static_cast<std::uint64_t>(tensor.shape.back()) : 0,
                         HashOf(tensor.name)});
  }
  plan.conversions = plan.jobs.size();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (converts[i]) continue;
    for (const Part& part : PartsOf(tensors[i])) {
      plan.jobs.push_back({{PrimitiveType::kU8, sources[i].*part.offset},
                           {PrimitiveType::kU8, tensors[i].storage.*part.offset},
                           part.size(),
                           tensors[i].name});
    }
  }
  return plan;
}

}  // namespace numcast::cli
