// Tensors as users see them, and the interface of the layouts that store them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_TENSOR_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/containers/header.h"
#include "checkpoint/layouts/storage.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

class Layout;

struct Tensor {
  std::string name;
  Shape shape;
  std::uint64_t count = 0;
  Storage storage;
  const Layout* layout = nullptr;
  std::string record;  // What the layout keeps about it in the metadata.
};

// One of the entries that make up a Tensor.
struct Part {
  Role role;
  const char* suffix;  // Of its name.
  PrimitiveType type;
  Shape shape;

  std::uint64_t count() const;
  std::uint64_t size() const { return DataSize(type, count()); }
};

// How a tensor is named and stored as entries of a container.
class Layout {
 public:
  virtual ~Layout() = default;

  virtual std::vector<Part> PartsOf(const Tensor& tensor) const = 0;

  // How it stores a named scheme, in a model whose other weights have the type `dense`.
  virtual Coding CodingOf(const Scheme& scheme, PrimitiveType /*dense*/) const {
    return Coding(scheme);
  }
  // What it keeps about a tensor in the metadata.
  virtual std::string RecordOf(const Tensor& /*tensor*/) const { return ""; }
};

const Layout& PlainLayout();    // One entry, of the tensor's own name, type and shape.
const Layout& NumcastLayout();  // For any scheme.

// The tensors that the header declares to be in numcast's layout, without offsets. It takes the
// keys that say so out of the metadata, and Declare adds them again. `file` is for messages.
absl::StatusOr<std::deque<Tensor>> TakeDeclared(Header& header, const std::string& file);
void Declare(const std::deque<Tensor>& tensors, Metadata& metadata);

// These give a tensor its layout and its format, with its offsets still to be set.
void MakePlain(Tensor& tensor, PrimitiveType type);
void MakeQuantized(Tensor& tensor, const Layout& layout, std::shared_ptr<const Coding> coding);

inline std::vector<Part> PartsOf(const Tensor& tensor) { return tensor.layout->PartsOf(tensor); }

// A quantized tensor's rows of elements, as items of `type`.
Part ElementsPart(const Tensor& tensor, const char* suffix, PrimitiveType type);

// The name without ".weight", if it ends so.
std::optional<std::string> LayerOf(const std::string& name);

TensorInfo InfoOf(const Tensor& tensor);
std::uint64_t SizeOf(const Tensor& tensor);

// Turns the header's entries into tensors, and leaves it the metadata that no layout owns. After an
// error it has its entries still.
absl::StatusOr<std::deque<Tensor>> JoinParts(Header& header, const std::string& file);

// Makes each entry a tensor of its own.
std::deque<Tensor> TakeAsPlain(Header& header);

// The reverse of JoinParts: adds each tensor's parts, in order, to a header that has no entries.
absl::Status SplitIntoParts(const std::deque<Tensor>& tensors, Header& header,
                            const std::string& file);

// Takes the offsets that a container has since given to those entries.
void CopyOffsets(const Header& header, std::deque<Tensor>& tensors);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_TENSOR_H_
