// Where a tensor's numbers lie in a file, whatever they are called there.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_STORAGE_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_STORAGE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "checkpoint/containers/header.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// What a stored array is to its tensor. Coding::extra says what the third one holds.
enum Role : std::size_t { kElements, kScales, kExtra, kRoleCount };

// How a quantized tensor's numbers are to be read. Tiles start anew with each matrix of the last
// two dimensions, unless one covers the whole tensor.
struct Coding {
  enum Extra : std::uint8_t {
    kNothing,
    kZeroPoints,  // A byte or two each.
    kTensorScale,
    kInverseTensorScale,
    kShape,         // Two s64, which are only written.
    kNestedScales,  // A scale is scale_map[its byte] * the f32 of its run + scale_bias.
  };
  static constexpr std::uint64_t kNestedRun = 256;

  // With the extra that the scheme itself needs.
  explicit Coding(const Scheme& stored);

  Encoding elements() const;
  Encoding scales() const;
  Encoding zero_points() const;

  Scheme scheme;
  Extra extra = kNothing;
  std::uint64_t row_unit = 1;        // Rows of elements are padded to a multiple of so many bytes.
  bool has_scales_in_128x4 = false;  // Only read, and only for one matrix.
  std::vector<float> scale_map;
  float scale_bias = 0;
};

// A tile is one chunk at most, unless it is the whole tensor, so it cannot be a whole column.
constexpr bool CanStore(const Scheme& scheme) {
  return scheme.tile.rows != Tile::kAll || scheme.tile.columns == Tile::kAll;
}

// Lets the tensors of a checkpoint share their few codings.
class Codings {
 public:
  std::shared_ptr<const Coding> Share(const Coding& coding);

 private:
  std::vector<std::shared_ptr<const Coding>> recent_;
};

struct Storage {
  // Numbers in f32 that multiply the values, and lie where the extra would. They are only read.
  enum Factors : std::uint8_t { kNoFactor, kOneFactor, kFactorForEachMatrix };

  static Storage Plain(Encoding encoding, std::uint64_t offset = 0);
  static Storage Quantized(std::shared_ptr<const Coding> coding);

  Format format() const;

  Encoding encoding = PrimitiveType{};  // Of the values or the elements.
  bool is_transposed = false;           // Each matrix of the last two dimensions is stored so.
  // 0 for the tensor's own file, and else one more than the number of another.
  std::array<std::uint16_t, kRoleCount> files = {};
  std::shared_ptr<const Coding> coding;
  std::array<std::uint64_t, kRoleCount> offsets = {};
  Factors factors = kNoFactor;
};

constexpr std::uint64_t DivideUp(std::uint64_t a, std::uint64_t b) {
  return a == 0 ? 0 : (a - 1) / b + 1;
}

// The bytes of so many values of a row. With `ends_row`, also of the padding after them.
std::uint64_t RowBytes(const Storage& storage, std::uint64_t values, bool ends_row = true);

// That of a quantized tensor's scales, for a shape of rank 1 or more.
Shape ScaleShape(const Coding& coding, const Shape& shape);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_STORAGE_H_
