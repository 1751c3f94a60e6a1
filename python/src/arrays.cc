// The only file that uses NumPy's C API, which is several times as quick as its Python one.
#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <nanobind/stl/string.h>
#include <numpy/arrayobject.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "errors.h"
#include "numcast/framework_dtype.h"

namespace numcast::python {
namespace {

PyArrayObject* AsArray(nb::handle object) {
  if (!PyArray_Check(object.ptr())) {
    Raise(PyExc_TypeError, "expected a NumPy array, not ", nb::inst_name(object).c_str());
  }
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

PyArray_Descr* AsDescriptor(nb::handle object) {
  if (!PyArray_DescrCheck(object.ptr())) Raise(PyExc_TypeError, "expected a NumPy dtype");
  return reinterpret_cast<PyArray_Descr*>(object.ptr());
}

nb::object Owned(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

bool HasWholeStrides(PyArrayObject* array) {
  if (PyArray_IS_C_CONTIGUOUS(array)) return true;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_STRIDE(array, axis) % PyArray_ITEMSIZE(array) != 0) return false;
  }
  return true;
}

}  // namespace

void ImportNumpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Encoding EncodingOfDtype(nb::handle dtype) {
  // A dtype takes microseconds to tell its name. The GIL guards this.
  static auto& known = *new std::unordered_map<const PyTypeObject*, PrimitiveType>;
  const PyArray_Descr* descriptor = AsDescriptor(dtype);
  auto found = known.find(descriptor->typeobj);
  if (found == known.end()) {
    const auto row = DtypeFromName(Framework::kNumpy, nb::cast<std::string>(dtype.attr("name")));
    if (!row.ok()) Raise(PyExc_TypeError, "numcast has no type for ", nb::repr(dtype).c_str());
    Py_INCREF(descriptor->typeobj);
    found = known.emplace(descriptor->typeobj, row->encoding.type).first;
  }
  const ByteOrder order = descriptor->byteorder == NPY_BIG      ? ByteOrder::kBig
                          : descriptor->byteorder == NPY_LITTLE ? ByteOrder::kLittle
                                                                : ByteOrder::kNative;
  return {found->second, order, Packing::kOnePerByte};
}

nb::object NumpyDtype(PrimitiveType type) {
  static auto& known = *new std::unordered_map<PrimitiveType, nb::object>;
  if (const auto found = known.find(type); found != known.end()) return found->second;
  const std::string name(ValueOf(DtypeFor(Framework::kNumpy, type)).name);
  const nb::object scalar =
      nb::getattr(nb::module_::import_("ml_dtypes"), name.c_str(), nb::cast(name));
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(scalar.ptr(), &descriptor) == 0) {
    PyErr_Clear();
    Raise(PyExc_TypeError, type, " needs a newer ml_dtypes, which has ", name);
  }
  return known.emplace(type, nb::steal(reinterpret_cast<PyObject*>(descriptor))).first->second;
}

Array::Array(nb::handle object, bool writes) {
  const bool is_packed = PyTuple_Check(object.ptr());
  original_ = is_packed ? nb::handle(nb::object(object[0])) : object;
  PyArrayObject* array = AsArray(original_);
  encoding = EncodingOfDtype(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
  if (writes && PyArray_FailUnlessWriteable(array, "out") < 0) throw nb::python_error();
  if (!HasWholeStrides(array)) {
    copy_ = Owned(PyArray_NewCopy(array, NPY_CORDER));
    array = AsArray(copy_);
  }
  first_ = static_cast<std::byte*>(PyArray_DATA(array));
  count = static_cast<std::size_t>(PyArray_SIZE(array));
  is_dense = PyArray_IS_C_CONTIGUOUS(array);
  shape.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  for (int axis = 0; !is_dense && axis < PyArray_NDIM(array); ++axis) {
    strides.push_back(PyArray_STRIDE(array, axis) / PyArray_ITEMSIZE(array));
  }
  if (!is_packed) return;

  const bool has_bytes = encoding.type == PrimitiveType::kU8 && !shape.empty();
  encoding = {PrimitiveTypeFromName(nb::cast<std::string>(object[1])).value_or(PrimitiveType{}),
              ByteOrder::kNative, Packing::kLowFirst};
  const int bits = BitWidth(encoding.type);
  if (!has_bytes || bits == 0 || bits >= 8) {
    Raise(PyExc_TypeError, "packed values need an array of uint8 and a type of under 8 bits");
  }
  if (!is_dense && strides.back() != 1 && shape.back() > 1) {
    Raise(PyExc_ValueError, "the last axis of packed values must be contiguous");
  }
  if (!is_dense) strides.back() = 0;
  const auto count_values = [&](std::int64_t& bytes) {
    if (bytes > INT64_MAX / 8 || bytes < INT64_MIN / 8 || bytes * 8 % bits != 0) {
      Raise(PyExc_ValueError, bytes, " bytes hold no whole number of values of ", encoding.type);
    }
    bytes = bytes * 8 / bits;
  };
  count_values(shape.back());
  for (std::int64_t& stride : strides) count_values(stride);
  if (!is_dense) strides.back() = 1;
  count = ValueOf(ElementCount(encoding, shape));
}

void Array::Commit() const {
  if (copy_.is_valid() && PyArray_CopyInto(AsArray(original_), AsArray(copy_)) < 0) {
    throw nb::python_error();
  }
}

MutableTensorView Array::Tensor() const {
  return ValueOf(MutableTensorView::FromPointer(encoding, first_, shape, strides));
}

MutableArrayView Array::Flat() const {
  if (!is_dense) Raise(PyExc_ValueError, "the array must be contiguous");
  return MutableArrayView::FromPointer(encoding, first_, count);
}

nb::object EmptyLike(nb::handle model, nb::handle dtype) {
  PyArrayObject* array = AsArray(model);
  PyArray_Descr* descriptor = AsDescriptor(dtype);
  dtype.inc_ref();  // The call takes one.
  return Owned(PyArray_NewLikeArray(array, NPY_KEEPORDER, descriptor, /*subok=*/1));
}

nb::object ArrayOver(const std::byte* first, PrimitiveType type, const TensorSizes& shape,
                     const TensorSizes& strides, bool is_writable, nb::handle owner) {
  std::vector<npy_intp> sizes(shape.begin(), shape.end()), steps(strides.begin(), strides.end());
  for (npy_intp& step : steps) step *= (BitWidth(type) + 7) / 8;
  nb::object array = Owned(PyArray_NewFromDescr(
      &PyArray_Type, AsDescriptor(NumpyDtype(type).release()), static_cast<int>(sizes.size()),
      sizes.data(), steps.empty() ? nullptr : steps.data(), const_cast<std::byte*>(first),
      is_writable && first != nullptr ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  // Without an address the tensor is empty, and NumPy has allocated for itself.
  if (first != nullptr && PyArray_SetBaseObject(AsArray(array), owner.inc_ref().ptr()) < 0) {
    throw nb::python_error();
  }
  return array;
}

}  // namespace numcast::python
