// What the reader of a tool's layout works with: the stored tensors that may be parts of quantized
// weights, in all shards, and the checks that every weight passes.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_WEIGHT_FINDER_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_WEIGHT_FINDER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/claims.h"
#include "checkpoint/layouts/declaration.h"
#include "numcast/cast.h"

namespace numcast::checkpoint {

// The files of a checkpoint, by their numbers.
struct Shards {
  std::vector<std::string> paths;
  std::function<absl::StatusOr<std::deque<Tensor>>(std::size_t)> read_tensors;
  std::function<absl::StatusOr<InputFile>(std::size_t)> open;
};

// A plain tensor in one of the shards.
struct Stored {
  std::string name;
  PrimitiveType type;
  Shape shape;
  std::uint64_t count, offset;
  std::size_t file;
};

// A weight, as far as a reader has worked it out.
struct Weight {
  const Stored& scales() const { return *parts.at(kScales); }
  // Of the scales, after undoing Coding::has_transposed_parts.
  Shape ScalesShape() const;

  const Stored& elements;
  std::string name;
  Shape shape;  // Before any transposition.
  Coding coding;
  std::map<Role, const Stored*> parts;  // All but the elements.
  bool is_transposed = false;
};

struct FoundWeights {
  std::unordered_map<std::string, Tensor> tensors;  // By the name of their elements.
  std::unordered_set<std::string> companions;       // What only the quantization needed.
  bool fit_stated_tile = false;
};

// It only tells sizes, since no output has it.
const Layout& ForeignLayout();

// The name without that ending, if it ends so.
std::optional<std::string> Without(const std::string& name, std::string_view ending);

// What the names of a weight's neighbours start with: "a." for "a.weight", and for "a".
std::string LayerPrefix(const std::string& weight);

class WeightFinder {
 public:
  // `declared` is empty if the checkpoint has no declaration.
  WeightFinder(const Shards& shards, const ComfyLayers& comfy, const Declaration& declared,
               const std::optional<Tile>& stated_tile, FoundWeights& found)
      : shards_(shards),
        comfy_(comfy),
        declared_(declared),
        stated_tile_(stated_tile),
        found_(found) {}

  // Keep takes each stored tensor, and ReadAll then offers each to the tools. A layout that no tool
  // knows is no error here: its tensors stay, and are refused by name.
  void Keep(Stored tensor);
  absl::Status ReadAll();

  // The rest is for Tool::read.
  const Declaration& declared() const { return declared_; }
  const ComfyLayers& comfy() const { return comfy_; }
  bool HasBits(int bits) const { return declared_.bits.empty() || declared_.bits.count(bits) != 0; }

  // Null if there is none.
  const Stored* Find(std::string_view name) const;
  // A matrix of fp8, or of declared integers, with scales by any tool's name. It has no tile yet.
  std::optional<Weight> FindScaledBytes(const Stored& elements) const;
  // Sets the tile and the scales' type, for a format that leaves them free.
  absl::Status FindTile(Weight& weight);

  // After FindTile. Fails unless each column has a group. Indices in the usual order are only
  // spent.
  absl::Status AddGroupIndices(Weight& weight, const Stored& indices);

  // Gives true, for Tool::read to return, unless the scales do not fit the weight.
  absl::StatusOr<bool> Add(const Weight& weight);
  // For a tensor that told something of a weight, and is none of its parts.
  void Spend(const Stored& tensor) { found_.companions.insert(tensor.name); }

  // Fails unless the tensor has that type and shape.
  absl::Status Expect(const Stored& tensor, PrimitiveType type, const Shape& shape) const;
  // The error for elements that lack the tensor of that name.
  absl::Status Lacks(const Stored& elements, const std::string& name) const;

  template <typename... Pieces>
  absl::Status Disagrees(const Stored& tensor, const Pieces&... why) const {
    return BadInput(shards_.paths[tensor.file], ": tensor ", Quote(tensor.name), ", of type ",
                    tensor.type, " and shape ", tensor.shape, ", ", why...);
  }

  // Up to 4096 values, from the value `first` on, which is a multiple of 8.
  template <typename T>
  absl::StatusOr<std::vector<T>> ReadAs(const Stored& tensor, std::uint64_t first = 0) {
    std::vector<T> values(
        static_cast<std::size_t>(std::min<std::uint64_t>(tensor.count - first, 4096)));
    NUMCAST_RETURN_IF_ERROR(Read(tensor, first, values));
    return values;
  }
  // The JSON object in a small tensor of bytes. It is empty if the tensor holds none.
  absl::StatusOr<Json> ReadObject(const Stored& tensor);

 private:
  struct ByName {
    using is_transparent = void;
    static std::string_view NameOf(const Stored& tensor) { return tensor.name; }
    static std::string_view NameOf(std::string_view name) { return name; }
    template <typename A, typename B>
    bool operator()(const A& a, const B& b) const {
      return NameOf(a) < NameOf(b);
    }
  };

  absl::Status Offer(const Stored& elements);
  absl::Status Read(const Stored& tensor, std::uint64_t first, MutableArrayView values);

  const Shards& shards_;
  const ComfyLayers& comfy_;
  const Declaration& declared_;
  const std::optional<Tile> stated_tile_;
  FoundWeights& found_;
  std::set<Stored, ByName> stored_;
  Codings codings_;
  std::optional<InputFile> open_;
  std::size_t open_number_ = 0;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_WEIGHT_FINDER_H_
