#include "checkpoint/layouts/tensor.h"

#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/containers/name_table.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

class Plain final : public Layout {
 public:
  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    return {{kElements, "", tensor.storage.encoding.type, tensor.shape}};
  }
};

Tensor AsTensor(Entry entry) {
  const Storage storage = Storage::Plain({entry.type, ByteOrder::kLittle}, entry.offset);
  return {std::move(entry.name), std::move(entry.shape), entry.count, storage, &PlainLayout(), ""};
}

// Fails if a tensor has the name of another's part.
absl::Status CheckNames(const std::deque<Tensor>& tensors, const std::string& file) {
  std::optional<NameTable> names;
  for (const Tensor& tensor : tensors) {
    if (tensor.name == kMetadataKey)
      return Refusal(file, ": safetensors has no tensor named ", kMetadataKey);
    if (tensor.layout == &PlainLayout()) continue;
    if (!names) names.emplace(tensors);
    for (const Part& part : PartsOf(tensor)) {
      const std::string name = tensor.name + part.suffix;
      if (name == tensor.name || !names->Find(name)) continue;
      return Refusal(file, ": the tensor ", Quote(name), " collides with a name that ",
                     tensor.storage.format().name(), " generates for ", Quote(tensor.name));
    }
  }
  return absl::OkStatus();
}

// What each entry is a part of, if that is a declared tensor.
struct Owner {
  Tensor* tensor = nullptr;
  Role role = kElements;
};

absl::StatusOr<std::vector<Owner>> FindParts(const Header& header, std::deque<Tensor>& declared,
                                             const std::string& file) {
  std::vector<Owner> owners(header.entries.size());
  if (declared.empty()) return owners;
  const NameTable names(header.entries);
  for (Tensor& tensor : declared) {
    for (const Part& part : PartsOf(tensor)) {
      const std::string name = tensor.name + part.suffix;
      const auto found = names.Find(name);
      const Entry* entry = found ? &header.entries[*found] : nullptr;
      if (entry == nullptr || entry->type != part.type || entry->shape != part.shape) {
        return BadInput(file, ": the ", tensor.storage.format().name(), " tensor ",
                        Quote(tensor.name), " needs ", Quote(name), ", of type ", part.type,
                        " and shape ", part.shape);
      }
      tensor.storage.Set(part.role, entry->offset);
      owners[*found] = {&tensor, part.role};
    }
  }
  for (const Tensor& tensor : declared) {
    if (const auto twin = names.Find(tensor.name); twin && owners[*twin].tensor != &tensor) {
      return BadInput(file, " has a duplicate tensor name, ", Quote(tensor.name));
    }
  }
  return owners;
}

}  // namespace

const Layout& PlainLayout() {
  static const Plain layout;
  return layout;
}

std::uint64_t Part::count() const {
  std::uint64_t product = 1;
  for (const std::int64_t size : shape) product *= static_cast<std::uint64_t>(size);
  return product;
}

void MakePlain(Tensor& tensor, PrimitiveType type) {
  tensor.storage = Storage::Plain({type, ByteOrder::kLittle});
  tensor.layout = &PlainLayout();
  tensor.record.clear();
}

void MakeQuantized(Tensor& tensor, const Layout& layout, std::shared_ptr<const Coding> coding) {
  tensor.storage = Storage::Quantized(std::move(coding));
  tensor.layout = &layout;
  tensor.record = layout.RecordOf(tensor);
}

Part ElementsPart(const Tensor& tensor, const char* suffix, PrimitiveType type) {
  Part part = {kElements, suffix, type, tensor.shape};
  const std::uint64_t bytes =
      RowBytes(tensor.storage, static_cast<std::uint64_t>(tensor.shape.back()));
  part.shape.back() = static_cast<std::int64_t>(bytes / DataSize(type, 1));
  return part;
}

std::optional<std::string> LayerOf(const std::string& name) {
  constexpr absl::string_view kEnding = ".weight";
  if (!absl::EndsWith(name, kEnding)) return std::nullopt;
  return name.substr(0, name.size() - kEnding.size());
}

std::uint64_t SizeOf(const Tensor& tensor) {
  std::uint64_t size = 0;
  for (const Part& part : PartsOf(tensor)) size += part.size();
  return size;
}

TensorInfo InfoOf(const Tensor& tensor) {
  return {tensor.name, tensor.shape, tensor.storage.format(), tensor.count, SizeOf(tensor)};
}

absl::StatusOr<std::deque<Tensor>> JoinParts(Header& header, const std::string& file) {
  NUMCAST_ASSIGN_OR_RETURN(std::deque<Tensor> declared, TakeDeclared(header, file));
  NUMCAST_ASSIGN_OR_RETURN(const std::vector<Owner> owners, FindParts(header, declared, file));

  // A declared tensor takes the place of its elements.
  std::deque<Tensor> tensors;
  for (const Owner& owner : owners) {
    if (owner.tensor == nullptr) {
      tensors.push_back(AsTensor(std::move(header.entries.front())));
    } else if (owner.role == kElements) {
      tensors.push_back(std::move(*owner.tensor));
    }
    header.entries.pop_front();
  }
  return tensors;
}

std::deque<Tensor> TakeAsPlain(Header& header) {
  std::deque<Tensor> tensors;
  for (Entry& entry : header.entries) tensors.push_back(AsTensor(std::move(entry)));
  header.entries.clear();
  return tensors;
}

absl::Status SplitIntoParts(const std::deque<Tensor>& tensors, Header& header,
                            const std::string& file) {
  NUMCAST_RETURN_IF_ERROR(CheckNames(tensors, file));
  Declare(tensors, header.metadata);
  for (const Tensor& tensor : tensors) {
    for (Part& part : PartsOf(tensor)) {
      const std::uint64_t count = part.count();
      header.entries.push_back(
          {Concat(tensor.name, part.suffix), part.type, std::move(part.shape), count});
    }
  }
  return absl::OkStatus();
}

void CopyOffsets(const Header& header, std::deque<Tensor>& tensors) {
  auto entry = header.entries.begin();
  for (Tensor& tensor : tensors) {
    for (const Part& part : PartsOf(tensor)) tensor.storage.Set(part.role, (entry++)->offset);
  }
}

}  // namespace numcast::checkpoint
