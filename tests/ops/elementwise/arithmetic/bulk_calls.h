// The public bulk functions behind run-time arguments, and arrays of codes in any byte order.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_BULK_CALLS_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_BULK_CALLS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numcast/arithmetic.h"
#include "ops/elementwise/arithmetic/hard_cases.h"

namespace numcast::test {

using Codes = std::vector<std::uint64_t>;

inline absl::Status CallBulk(Op op, ArrayView a, ArrayView b, ArrayView c, MutableArrayView out,
                             Rounding mode) {
  switch (op) {
    case Op::kAdd:
      return Add(a, b, out, mode);
    case Op::kSubtract:
      return Subtract(a, b, out, mode);
    case Op::kMultiply:
      return Multiply(a, b, out, mode);
    case Op::kDivide:
      return Divide(a, b, out, mode);
    case Op::kFma:
      return FusedMultiplyAdd(a, b, c, out, mode);
    case Op::kSqrt:
      return Sqrt(a, out, mode);
    default:
      return Reciprocal(a, out, mode);
  }
}

class Column {
 public:
  // One member of each case.
  Column(Encoding encoding, const std::vector<Operands>& cases, std::uint64_t Operands::*member)
      : encoding_(encoding),
        size_(static_cast<std::size_t>(BitWidth(encoding.type) / 8)),
        bytes_(cases.size() * size_) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      for (std::size_t byte = 0; byte < size_; ++byte) {
        bytes_[Place(i, byte)] = static_cast<std::byte>(cases[i].*member >> 8 * byte & 0xff);
      }
    }
  }

  MutableArrayView View() { return {encoding_, absl::MakeSpan(bytes_), bytes_.size() / size_}; }

  std::uint64_t At(std::size_t index) const {
    std::uint64_t code = 0;
    for (std::size_t byte = 0; byte < size_; ++byte) {
      code |= std::to_integer<std::uint64_t>(bytes_[Place(index, byte)]) << 8 * byte;
    }
    return code;
  }

  Codes Read() const {
    Codes codes(bytes_.size() / size_);
    for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = At(i);
    return codes;
  }

 private:
  std::size_t Place(std::size_t index, std::size_t byte) const {
    return index * size_ + (encoding_.order == ByteOrder::kLittle ? byte : size_ - 1 - byte);
  }

  Encoding encoding_;
  std::size_t size_;
  std::vector<std::byte> bytes_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_BULK_CALLS_H_
