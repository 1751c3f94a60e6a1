// How the operations of this module get at the codes that an array stores.
#ifndef NUMCAST_OPS_ELEMENTWISE_CODES_H_
#define NUMCAST_OPS_ELEMENTWISE_CODES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "kernels/bits/bitwise_kernels.h"
#include "kernels/cast/cast_kernel.h"
#include "numcast/encoding.h"
#include "numcast/internal/element_access.h"
#include "ops/elementwise/call.h"

namespace numcast::internal {

// In the host's byte order, and not packed.
constexpr Encoding PlainLanes(PrimitiveType type) {
  return {type, ByteOrder::kNative, Packing::kOnePerByte};
}

// In the host's byte order, and packed if `like` is.
constexpr Encoding NativeOrder(Encoding like) {
  return {like.type, ByteOrder::kNative, like.packing};
}

inline ByteRule ByteRuleOf(Encoding encoding) {
  if (StorageBits(encoding) == BitWidth(encoding.type)) return {0xff, 0xff};
  if (encoding.type == PrimitiveType::kPred) return {0xff, 1};
  return {static_cast<std::uint8_t>(LowBits(BitWidth(encoding.type))), 0xff};
}

inline std::byte Clean(ByteRule rule, std::byte byte) {
  return std::min(byte & std::byte{rule.mask}, std::byte{rule.ceiling});
}

// Reads codes that have no bits set above their type's width.
class CodeReader {
 public:
  explicit CodeReader(Encoding encoding)
      : access_(encoding), rule_(ByteRuleOf(encoding)), narrow_(BitWidth(encoding.type) < 8) {}

  std::uint64_t operator()(const std::byte* base, std::size_t index) const {
    const std::uint64_t code = access_.Read(base, index);
    return narrow_ ? static_cast<std::uint64_t>(Clean(rule_, static_cast<std::byte>(code))) : code;
  }

 private:
  ElementAccess access_;
  ByteRule rule_;
  bool narrow_;
};

// The scalar back end: each result is function(a, b). With one operand, b is 0.
template <typename Function>
absl::Status RunOnCodes(const ElementwiseCall& call, const Lanes& lanes, const Function& function) {
  struct Context {
    const Function& function;
    CodeReader read;
    ElementAccess results;
  };
  const auto kernel = [](const std::byte* a, const std::byte* b, const std::byte*, std::byte* out,
                         std::size_t count, const void* opaque) {
    const auto& [apply, read, results] = *static_cast<const Context*>(opaque);
    for (std::size_t i = 0; i < count; ++i) {
      results.Write(out, i, apply(read(a, i), b == nullptr ? 0 : read(b, i)));
    }
  };
  const Context context = {function, CodeReader(lanes.operands[0]), ElementAccess(lanes.out)};
  return call.Run(kernel, &context, lanes);
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_ELEMENTWISE_CODES_H_
