// One call of an element-wise operation. It checks the arguments, and hides broadcasting, byte
// order, packing and tails from the kernel.
//
//   const ElementwiseCall call("Divide", {a, b}, out);
//   NUMCAST_RETURN_IF_ERROR(call.CheckOneType());
//   if (!IsFloat(out.encoding.type)) return call.Refuse("it takes floats");
//   const FloatEnvironment environment(rounding);
//   return call.Run(kernel, &rounding, out.encoding.type);
//
// The scalar back end is a kernel like any other; see scalar_kernel.h.
#ifndef NUMCAST_OPS_ELEMENTWISE_CALL_H_
#define NUMCAST_OPS_ELEMENTWISE_CALL_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "kernels/elementwise.h"
#include "numcast/array_view.h"
#include "numcast/encoding.h"

namespace numcast::internal {

inline constexpr std::size_t kMaxOperands = 3;

// The encodings that a kernel reads and writes. An array that has its lanes' encoding goes to the
// kernel as it is, so a kernel must ignore the high bits of one-per-byte values. Any other array is
// cast, with the default options, a few kilobytes at a time.
struct Lanes {
  Lanes(Encoding first, Encoding second, Encoding third, Encoding result)
      : operands{first, second, third}, out(result) {}
  Lanes(Encoding each_operand, Encoding result)
      : Lanes(each_operand, each_operand, each_operand, result) {}
  Lanes(Encoding all) : Lanes(all, all) {}
  Lanes(PrimitiveType all) : Lanes(all, all) {}

  std::array<Encoding, kMaxOperands> operands;
  Encoding out;
};

// How much a kernel can take in one call.
enum class Reach : std::uint8_t { kWholeArray, kOneChunk };

class ElementwiseCall {
 public:
  template <std::size_t kCount>
  ElementwiseCall(std::string_view name, const ArrayView (&operands)[kCount], MutableArrayView out)
      : name_(name),
        operands_{operands[0], operands[1 % kCount], operands[2 % kCount]},
        operand_count_(kCount),
        out_(out) {
    static_assert(kCount <= kMaxOperands);
  }

  // Checks that the views are valid, that each operand has the output's count or 1, and that the
  // output either does not overlap an operand or is exactly in its place.
  absl::Status Check() const;

  // As Check, and also checks that the operands and the output all have one type.
  absl::Status CheckOneType() const;

  // InvalidArgument: "Divide(f32, f64) into f32: " and the reason.
  absl::Status Refuse(std::string_view reason) const;

  // For a call that passed Check. It fails, with the output untouched, only if there is no memory
  // to plan a cast. The kernel runs in the caller's floating-point mode.
  absl::Status Run(ElementwiseKernel kernel, const void* parameters, const Lanes& lanes,
                   Reach reach = Reach::kWholeArray) const;

 private:
  absl::Status CheckViews() const;

  std::string_view name_;
  std::array<ArrayView, kMaxOperands> operands_;
  std::size_t operand_count_;
  MutableArrayView out_;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_ELEMENTWISE_CALL_H_
