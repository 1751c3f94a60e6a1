// Arithmetic, bit operations, comparisons and reductions, on dense arrays.
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "arrays.h"
#include "numcast/arithmetic.h"
#include "numcast/bitwise.h"
#include "numcast/reduction.h"
#include "numcast/relational.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

using In = ArrayView;
using Out = MutableArrayView;
using Operands = absl::InlinedVector<In, 3>;

struct Function {
  std::string_view name;
  std::size_t arity;
  absl::Status (*call)(const Operands&, Out, Rounding);
};

// The overload that is chosen tells how to call the function.
template <absl::Status (*kCall)(In, Out)>
constexpr Function Row(std::string_view name) {
  return {name, 1, [](const Operands& x, Out out, Rounding) { return kCall(x[0], out); }};
}
template <absl::Status (*kCall)(In, In, Out)>
constexpr Function Row(std::string_view name) {
  return {name, 2, [](const Operands& x, Out out, Rounding) { return kCall(x[0], x[1], out); }};
}
template <absl::Status (*kCall)(In, In, In, Out)>
constexpr Function Row(std::string_view name) {
  return {name, 3,
          [](const Operands& x, Out out, Rounding) { return kCall(x[0], x[1], x[2], out); }};
}
template <absl::Status (*kCall)(In, Out, Rounding)>
constexpr Function Row(std::string_view name) {
  return {name, 1,
          [](const Operands& x, Out out, Rounding mode) { return kCall(x[0], out, mode); }};
}
template <absl::Status (*kCall)(In, In, Out, Rounding)>
constexpr Function Row(std::string_view name) {
  return {name, 2,
          [](const Operands& x, Out out, Rounding mode) { return kCall(x[0], x[1], out, mode); }};
}
template <absl::Status (*kCall)(In, In, In, Out, Rounding)>
constexpr Function Row(std::string_view name) {
  return {name, 3, [](const Operands& x, Out out, Rounding mode) {
            return kCall(x[0], x[1], x[2], out, mode);
          }};
}

template <typename T, absl::StatusOr<T> (*kCall)(In)>
absl::Status Stored(In x, Out out) {
  const absl::StatusOr<T> result = kCall(x);
  return result.ok() ? Cast(absl::MakeConstSpan(&*result, 1), out) : result.status();
}

constexpr Function kElementwise[] = {
    Row<Add>("add"),
    Row<Subtract>("subtract"),
    Row<Multiply>("multiply"),
    Row<Divide>("divide"),
    Row<FusedMultiplyAdd>("fma"),
    Row<Sqrt>("sqrt"),
    Row<Reciprocal>("reciprocal"),
    Row<BitwiseAnd>("bitwise_and"),
    Row<BitwiseOr>("bitwise_or"),
    Row<BitwiseXor>("bitwise_xor"),
    Row<BitwiseNot>("bitwise_not"),
    Row<PopulationCount>("popcount"),
    Row<CountLeadingZeros>("count_leading_zeros"),
    Row<CountTrailingZeros>("count_trailing_zeros"),
    Row<ShiftLeft>("shift_left"),
    Row<ShiftRightLogical>("shift_right_logical"),
    Row<ShiftRightArithmetic>("shift_right_arithmetic"),
    Row<RotateLeft>("rotate_left"),
    Row<RotateRight>("rotate_right"),
    Row<IsEqual>("equal"),
    Row<IsNotEqual>("not_equal"),
    Row<IsGreater>("greater"),
    Row<IsGreaterEqual>("greater_equal"),
    Row<IsLess>("less"),
    Row<IsLessEqual>("less_equal"),
    Row<IsFinite>("isfinite"),
    Row<IsInf>("isinf"),
    Row<IsNaN>("isnan"),
    Row<SignBit>("signbit"),
    Row<Select>("select"),
};

constexpr Function kReductions[] = {
    Row<ReduceMin>("min"),
    Row<ReduceMax>("max"),
    Row<ReduceMaxMagnitude>("max_magnitude"),
    Row<ReduceSum>("sum"),
    Row<ReduceAnd>("and"),
    Row<ReduceOr>("or"),
    Row<ReduceXor>("xor"),
    Row<Stored<std::uint64_t, CountSetBits>>("popcount"),
    Row<Stored<bool, Any>>("any"),
    Row<Stored<bool, All>>("all"),
};

const Function& Find(absl::Span<const Function> functions, std::string_view name,
                     std::size_t arity) {
  std::vector<std::string> names;
  for (const Function& function : functions) {
    if (function.name == name && function.arity == arity) return function;
  }
  for (const Function& function : functions) names.emplace_back(function.name);
  Raise(PyExc_ValueError, "unknown operation ", internal::Quote(name), "; use ",
        internal::Listed(names, "or"));
}

void Apply(nb::handle name, nb::handle arrays, nb::handle out, nb::handle rounding,
           nb::handle most_threads) {
  const Function& function = Find(kElementwise, nb::cast<std::string_view>(name), nb::len(arrays));
  const Rounding mode = RoundingOf(rounding);
  const Out target = Array::ToWrite(out).Flat();
  Operands operands;
  std::size_t bytes = target.bytes.size();
  bool can_split = true;
  for (const nb::handle array : arrays) {
    const In& operand = operands.emplace_back(Array::ToRead(array).Flat());
    bytes += operand.bytes.size();
    can_split &= CanSplit(operand, target) && (operand.count == 1 || operand.count == target.count);
  }
  const std::size_t threads = ThreadsFor(can_split ? bytes : 0, ThreadsOf(most_threads));
  RunFreely(target.count, [&] {
    if (threads == 1) return function.call(operands, target, mode);
    return InPieces(target.count, EvenShare(target.count, kGranule, threads), threads,
                    [&](std::size_t start, std::size_t size) {
                      Operands pieces = operands;
                      for (In& piece : pieces) {
                        if (piece.count != 1) piece = Piece(piece, start, size);
                      }
                      return function.call(pieces, Piece(target, start, size), mode);
                    });
  });
}

void Reduce(nb::handle name, nb::handle x, nb::handle out) {
  const Function& function = Find(kReductions, nb::cast<std::string_view>(name), 1);
  const In values = Array::ToRead(x).Flat();
  const Out target = Array::ToWrite(out).Flat();
  RunFreely(values.count, [&] { return function.call({values}, target, Rounding::kDefault); });
}

}  // namespace

void DefineElementwise(nb::module_& module) {
  Define(module, "apply", Apply);
  Define(module, "reduce", Reduce);
}

}  // namespace numcast::python
