// OpenCL C's relational built-ins, with its names and truth values, for every format. Like
// scalar/relational.h, this works in constant expressions and in kernel code.
//
//   constexpr opencl::Vector<float, 2> x = {1, 2}, y = {1, 3};
//   static_assert(opencl::isequal(1.0f, 1.0f) == 1 && opencl::isequal(x, y)[0] == -1);
//   static_assert(opencl::any(opencl::isless(x, y)) == 1);
//
// For scalars, true is the int 1. For vectors it is -1, in a lane of the operand's size.
#ifndef NUMCAST_SCALAR_OPENCL_H_
#define NUMCAST_SCALAR_OPENCL_H_

#include <cstddef>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/scalar/bitwise.h"
#include "numcast/scalar/reduction.h"
#include "numcast/scalar/relational.h"
#include "numcast/scalar/traits.h"

namespace numcast {
namespace opencl {

// OpenCL's floatN, intN and so on, for any real T and any N. It has no padding or extra alignment.
template <typename T, std::size_t kCount>
struct Vector {
  NUMCAST_SCALAR T& operator[](std::size_t lane) { return lanes[lane]; }
  NUMCAST_SCALAR const T& operator[](std::size_t lane) const { return lanes[lane]; }

  T lanes[kCount];
};

}  // namespace opencl

namespace internal {

template <typename T>
using MaskLaneOf = std::make_signed_t<BitsOf<T>>;

template <typename T, RequireReal<T> = 0>
NUMCAST_SCALAR int OpenClRelate(Relation relation, T a, T b) {
  return Relate(relation, a, b) ? 1 : 0;
}
template <typename T, std::size_t kCount>
NUMCAST_SCALAR auto OpenClRelate(Relation relation, const opencl::Vector<T, kCount>& a,
                                 const opencl::Vector<T, kCount>& b) {
  opencl::Vector<MaskLaneOf<T>, kCount> mask{};
  for (std::size_t i = 0; i < kCount; ++i) mask[i] = Relate(relation, a[i], b[i]) ? -1 : 0;
  return mask;
}

template <typename T, RequireFloat<T> = 0>
NUMCAST_SCALAR int OpenClIsIn(FloatClass set, T x) {
  return IsIn(set, x) ? 1 : 0;
}
template <typename T, std::size_t kCount, RequireFloat<T> = 0>
NUMCAST_SCALAR auto OpenClIsIn(FloatClass set, const opencl::Vector<T, kCount>& x) {
  opencl::Vector<MaskLaneOf<T>, kCount> mask{};
  for (std::size_t i = 0; i < kCount; ++i) mask[i] = IsIn(set, x[i]) ? -1 : 0;
  return mask;
}

}  // namespace internal

namespace opencl {

// X is a scalar or a Vector.
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isequal(X a, X b) {
  return internal::OpenClRelate(internal::kEqual, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isnotequal(X a, X b) {
  return internal::OpenClRelate(internal::kNotEqual, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isgreater(X a, X b) {
  return internal::OpenClRelate(internal::kGreater, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isgreaterequal(X a, X b) {
  return internal::OpenClRelate(internal::kGreaterEqual, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isless(X a, X b) {
  return internal::OpenClRelate(internal::kLess, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto islessequal(X a, X b) {
  return internal::OpenClRelate(internal::kLessEqual, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto islessgreater(X a, X b) {
  return internal::OpenClRelate(internal::kLessGreater, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isordered(X a, X b) {
  return internal::OpenClRelate(internal::kOrdered, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isunordered(X a, X b) {
  return internal::OpenClRelate(internal::kUnordered, a, b);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isfinite(X x) {
  return internal::OpenClIsIn(internal::FloatClass::kFinite, x);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isinf(X x) {
  return internal::OpenClIsIn(internal::FloatClass::kInfinite, x);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isnan(X x) {
  return internal::OpenClIsIn(internal::FloatClass::kNaN, x);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto isnormal(X x) {
  return internal::OpenClIsIn(internal::FloatClass::kNormal, x);
}
template <typename X>
NUMCAST_HOST_DEVICE constexpr auto signbit(X x) {
  return internal::OpenClIsIn(internal::FloatClass::kSignBit, x);
}

// 1 if the top bit of any lane, or of all lanes, is set. So any(isequal(x, x)) is 0 for a scalar.
template <typename T, std::size_t kCount, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int any(const Vector<T, kCount>& mask) {
  return Any(mask.lanes, kCount) ? 1 : 0;
}
template <typename T, std::size_t kCount, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int all(const Vector<T, kCount>& mask) {
  return All(mask.lanes, kCount) ? 1 : 0;
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int any(T mask) {
  return Any(&mask, 1) ? 1 : 0;
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int all(T mask) {
  return All(&mask, 1) ? 1 : 0;
}

// A scalar mask is true if it is not zero, and a lane if its top bit is set.
template <typename T, typename Mask, internal::RequireReal<T> = 0,
          internal::RequireIntegerOrPred<Mask> = 0>
NUMCAST_HOST_DEVICE constexpr T select(T if_false, T if_true, Mask mask) {
  return Select(if_false, if_true, ToBits(mask) != 0);
}
template <typename T, typename Mask, std::size_t kCount>
NUMCAST_HOST_DEVICE constexpr Vector<T, kCount> select(Vector<T, kCount> if_false,
                                                       const Vector<T, kCount>& if_true,
                                                       const Vector<Mask, kCount>& mask) {
  for (std::size_t i = 0; i < kCount; ++i) if_false[i] = Select(if_false[i], if_true[i], mask[i]);
  return if_false;
}

template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T bitselect(T if_clear, T if_set, T mask) {
  return BitSelect(if_clear, if_set, mask);
}
template <typename T, std::size_t kCount>
NUMCAST_HOST_DEVICE constexpr Vector<T, kCount> bitselect(Vector<T, kCount> if_clear,
                                                          const Vector<T, kCount>& if_set,
                                                          const Vector<T, kCount>& mask) {
  for (std::size_t i = 0; i < kCount; ++i) if_clear[i] = BitSelect(if_clear[i], if_set[i], mask[i]);
  return if_clear;
}

}  // namespace opencl
}  // namespace numcast

#endif  // NUMCAST_SCALAR_OPENCL_H_
