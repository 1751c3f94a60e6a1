// Tensors as users see them, and the interface of the layouts that store them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_TENSOR_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_TENSOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/containers/header.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// What a stored array is to its tensor.
enum Role : std::size_t { kElements, kScales, kTensorScale, kRoleCount };

// Where a tensor's numbers lie in a file, whatever they are called there.
struct Storage {
  // Of the values, or of the blocks' elements, whose rows are padded to whole bytes.
  Encoding encoding = PrimitiveType{};
  std::optional<BlockFormat> blocks;
  std::array<std::uint64_t, kRoleCount> offsets = {};

  Format format() const { return blocks ? Format(*blocks) : Format(encoding.type); }
};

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
  std::uint64_t count;

  std::uint64_t size() const { return DataSize(type, count); }
};

// How a tensor is named and stored as entries of a container.
class Layout {
 public:
  virtual ~Layout() = default;

  // Gives the tensor this layout and that format, with its offsets still to be set.
  virtual void Adopt(Tensor& tensor, Format format, ScaleRule rule) const = 0;
  virtual std::vector<Part> PartsOf(const Tensor& tensor) const = 0;

  // The tensors that the header declares to be in this layout, without offsets. It takes the keys
  // that say so out of the metadata, and Declare adds them again. `file` is for messages.
  virtual absl::StatusOr<std::deque<Tensor>> TakeDeclared(Header& header,
                                                          const std::string& file) const = 0;
  virtual void Declare(const std::deque<Tensor>& tensors, Metadata& metadata) const = 0;
};

const Layout& PlainLayout();    // One entry, of the tensor's own name, type and shape.
const Layout& NumcastLayout();  // For block formats.

inline std::vector<Part> PartsOf(const Tensor& tensor) { return tensor.layout->PartsOf(tensor); }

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
