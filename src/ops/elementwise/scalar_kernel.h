// Makes the scalar back end's kernels out of functions of single values.
//
//   float Quotient(Rounding rounding, float a, float b) { return Divide(a, b, rounding); }
//   call.Run(kScalarKernel<Quotient>, &rounding, PrimitiveType::kF32);
#ifndef NUMCAST_OPS_ELEMENTWISE_SCALAR_KERNEL_H_
#define NUMCAST_OPS_ELEMENTWISE_SCALAR_KERNEL_H_

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/elementwise.h"

namespace numcast::internal {

template <typename T>
T LoadElement(const std::byte* base, std::size_t index) {
  T value;
  std::memcpy(&value, base + index * sizeof(T), sizeof(T));
  return value;
}

template <auto kFunction, typename Signature = decltype(kFunction)>
struct ScalarLoop;

template <auto kFunction, typename Result, typename Parameters, typename... Operands>
struct ScalarLoop<kFunction, Result (*)(Parameters, Operands...)> {
  template <std::size_t... kOperand>
  static Result At(const std::byte* const* in, std::size_t index, Parameters parameters,
                   std::index_sequence<kOperand...>) {
    return kFunction(parameters, LoadElement<Operands>(in[kOperand], index)...);
  }

  static void Run(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* out,
                  std::size_t count, const void* parameters) {
    const std::byte* const in[] = {a, b, c};
    const auto given = *static_cast<const std::decay_t<Parameters>*>(parameters);
    for (std::size_t i = 0; i < count; ++i) {
      const Result result = At(in, i, given, std::index_sequence_for<Operands...>());
      std::memcpy(out + i * sizeof(Result), &result, sizeof(Result));
    }
  }
};

// kFunction takes what the kernel's `parameters` point to, then one element of each operand.
template <auto kFunction>
inline constexpr ElementwiseKernel kScalarKernel = ScalarLoop<kFunction>::Run;

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_ELEMENTWISE_SCALAR_KERNEL_H_
