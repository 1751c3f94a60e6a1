// Where a tensor's numbers lie in a file, whatever they are called there.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_STORAGE_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "checkpoint/containers/header.h"
#include "numcast/checkpoint.h"
#include "numcast/geometry.h"

namespace numcast::checkpoint {

// What a stored array is to its tensor.
enum Role : std::uint8_t {
  kElements,  // Or the values of a plain tensor.
  kScales,
  kZeroPoints,
  kTensorScale,   // One f32.
  kShape,         // Two s64, which are only written.
  kOuterScales,   // The f32 of each run of nested scales.
  kFactors,       // Numbers in f32 that multiply the values. Only a single one is written.
  kGroupIndices,  // The column of scales, as an s32, for each column of one matrix. Only read.
};

// Where one of a tensor's parts starts.
struct Place {
  Role role = kElements;
  std::uint16_t file = 0;  // 0 for the tensor's own file, else one more than another's number.
  std::uint64_t offset = 0;
};

// A matrix of codes that are packed into words of 32 bits, from the lowest bit on.
struct Words {
  bool operator==(const Words& other) const {
    return bits == other.bits && runs_down == other.runs_down &&
           is_interleaved == other.is_interleaved && lacks_one == other.lacks_one;
  }

  int bits = 0;                 // Of a code: 2, 3, 4 or 8. 0 for a part that is not stored so.
  bool runs_down = false;       // A word's codes are of one column, and not of one row.
  bool is_interleaved = false;  // Of a word's 8 codes, the even ones come first.
  bool lacks_one = false;       // One was subtracted from each code.
};

// The words that so many codes take.
constexpr std::uint64_t WordCount(std::uint64_t codes, int bits) {
  const auto width = static_cast<std::uint64_t>(bits);
  return codes / 32 * width + (codes % 32 * width + 31) / 32;
}

// How a quantized tensor's numbers are to be read. Tiles start anew with each matrix of the last
// two dimensions, unless one covers the whole tensor.
struct Coding {
  static constexpr std::uint64_t kNestedRun = 256;

  explicit Coding(const Scheme& stored) : scheme(stored) {}

  bool operator==(const Coding& other) const;

  Encoding elements() const;
  Encoding scales() const;
  Encoding zero_points() const;
  bool has_nested_scales() const { return !scale_map.empty(); }

  // Of one matrix, in which no tile crosses rows.
  Geometry GeometryOf(std::uint64_t rows, std::uint64_t columns) const;

  Scheme scheme;  // Scales in the order 128x4 are only read, and only for one matrix.
  bool inverts_tensor_scale = false;
  std::uint64_t row_unit = 1;  // Rows of elements are padded to a multiple of so many bytes.
  Words element_words, zero_point_words;
  // Each matrix of bytes or words of elements, of scales and of zero points is stored transposed.
  bool has_transposed_parts = false;
  // A nested scale is scale_map[its byte] * the outer scale of its run + scale_bias.
  std::vector<float> scale_map;
  float scale_bias = 0;
};

// A tile is one chunk at most, unless it is the whole tensor, so it cannot be a whole column.
constexpr bool CanStore(const Scheme& scheme) {
  return !HasCustomElements(scheme) &&
         (scheme.tile.rows != Tile::kAll || scheme.tile.columns == Tile::kAll);
}

// Lets the tensors of a checkpoint share their few codings.
class Codings {
 public:
  std::shared_ptr<const Coding> Share(const Coding& coding);

 private:
  std::vector<std::shared_ptr<const Coding>> recent_;
};

struct Storage {
  enum Factors : std::uint8_t { kNoFactor, kOneFactor, kFactorForEachMatrix };

  static Storage Plain(Encoding encoding, std::uint64_t offset = 0);
  static Storage Quantized(std::shared_ptr<const Coding> coding);

  Format format() const;

  bool Has(Role role) const { return Find(role) != nullptr; }
  // A part that has no place yet is at the start of the tensor's own file.
  Place At(Role role) const;
  void Set(const Place& place);
  void Set(Role role, std::uint64_t offset) { Set({role, 0, offset}); }

  Encoding encoding = PrimitiveType{};  // Of the values or the elements.
  bool is_transposed = false;           // Each matrix of the last two dimensions is stored so.
  Factors factors = kNoFactor;
  std::shared_ptr<const Coding> coding;
  absl::InlinedVector<Place, 1> places;
  std::uint64_t stored_row_length = 0;  // If the plain values are some columns of a wider matrix.

 private:
  const Place* Find(Role role) const;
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
