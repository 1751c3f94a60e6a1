// NumPy's arrays as numcast's views. Packed values come as a pair: an array of bytes, whose last
// axis is contiguous, and the name of their type.
#ifndef NUMCAST_PYTHON_ARRAYS_H_
#define NUMCAST_PYTHON_ARRAYS_H_

#include <cstddef>
#include <cstdint>

#include "module.h"
#include "numcast/array_view.h"
#include "numcast/tensor.h"

namespace numcast::python {

class Array {
 public:
  // Strides that are no multiples of the item's size, as those of a structure's field may be, need
  // a copy. Commit writes that back.
  static Array ToRead(nb::handle object) { return Array(object, false); }
  static Array ToWrite(nb::handle object) { return Array(object, true); }
  void Commit() const;

  MutableTensorView Tensor() const;
  // Raises unless it is dense.
  MutableArrayView Flat() const;

  Encoding encoding = PrimitiveType{};
  TensorSizes shape, strides;
  std::size_t count = 0;
  bool is_dense = false;

 private:
  Array(nb::handle object, bool writes);

  std::byte* first_ = nullptr;
  nb::handle original_;
  nb::object copy_;
};

// Of ml_dtypes if NumPy lacks the type, with a byte for each narrow value.
nb::object NumpyDtype(PrimitiveType type);
Encoding EncodingOfDtype(nb::handle dtype);

// With the shape and the order of strides of `model`.
nb::object EmptyLike(nb::handle model, nb::handle dtype);

// An array over memory that `owner` keeps alive. The strides count items.
nb::object ArrayOver(const std::byte* first, PrimitiveType type, const TensorSizes& shape,
                     const TensorSizes& strides, bool is_writable, nb::handle owner);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_ARRAYS_H_
