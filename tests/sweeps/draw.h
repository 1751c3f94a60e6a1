// Draws one call from the whole space of quantization: the scheme and its members, the shape, the
// encodings, the options and the data.
#ifndef NUMCAST_TESTS_SWEEPS_DRAW_H_
#define NUMCAST_TESTS_SWEEPS_DRAW_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "numcast/quantize.h"

namespace numcast::test {

// An array that ends where its memory ends, and starts so many bytes past an aligned address.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Encoding encoding, std::size_t count, std::size_t offset);

  MutableArrayView Out() { return {encoding_, absl::MakeSpan(bytes_).subspan(offset_), count_}; }
  ArrayView In() const { return {encoding_, absl::MakeSpan(bytes_).subspan(offset_), count_}; }

  std::uint64_t Get(std::size_t index) const;
  void Set(std::size_t index, std::uint64_t code);

 private:
  Encoding encoding_ = PrimitiveType::kU8;
  std::size_t count_ = 0, offset_ = 0;
  std::vector<std::byte> bytes_;
};

struct Arrays {
  Buffer elements, scales, zero_points, decoded;
  float tensor_scale = 1;
};

// What a case starts from. Every case ends with dequantizing.
enum class Start : std::uint8_t { kValues, kValuesAndScales, kAnyElements };

struct Case {
  // The arrays before the calls. Every output byte is `poison`, but for the gaps between rows.
  Arrays Poisoned(std::byte poison) const;
  std::string Describe() const;

  Scheme scheme;
  MatrixShape shape;
  QuantizeOptions options;
  std::shared_ptr<std::vector<float>> weights;  // What the options' importance points to.
  CastOptions cast;
  Start start = Start::kValues;
  // The views have the scheme's own encodings, and values come back in theirs, to nearest-even.
  bool is_plain = false;
  Buffer values;
  Arrays given;  // It has all the sizes, and the inputs that `start` names.
};

// A build draws the same case for the same seed. The checked calls accept it.
Case Draw(std::uint64_t seed);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SWEEPS_DRAW_H_
