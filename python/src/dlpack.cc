// From a DLPack capsule to a NumPy array over the same memory. NumPy's own from_dlpack refuses bf16
// and all that is narrower.
#include "dlpack.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>

#include "arrays.h"
#include "errors.h"

namespace numcast::python {
namespace {

// DLManagedTensorVersioned. A DLManagedTensor starts with its tensor.
struct VersionedTensor {
  std::uint32_t major_version, minor_version;
  void* context;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// The DLPACK_FLAG_BITMASK_ values. Writing to a copy would change nothing that the caller sees.
constexpr std::uint64_t kReadOnly = 1, kCopied = 2;

}  // namespace

internal::DlpackFields FieldsOf(nb::handle capsule) {
  internal::DlpackFields fields;
  const nb::dlpack::dltensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto& versioned =
        *static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    fields.major_version = versioned.major_version;
    if (fields.major_version != internal::kDlpackMajorVersion) return fields;
    fields.flags = versioned.flags;
    tensor = &versioned.tensor;
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    tensor = static_cast<nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  } else {
    Raise(PyExc_TypeError, "__dlpack__ gave no unused DLPack capsule");
  }
  fields.data = tensor->data;
  fields.device_type = tensor->device.device_type;
  fields.ndim = tensor->ndim;
  fields.dtype = {tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes};
  fields.shape = tensor->shape;
  fields.strides = tensor->strides;
  fields.byte_offset = tensor->byte_offset;
  return fields;
}

namespace {

// NumPy has no view of rows that start inside a byte. As a copy, this cannot serve as `out`.
nb::object Unpacked(const TensorView& view) {
  nb::list shape;
  for (const std::int64_t size : view.shape) shape.append(size);
  nb::object copy =
      nb::module_::import_("numpy").attr("empty")(shape, NumpyDtype(view.encoding.type));
  Check(Cast(view, Array::ToWrite(copy).Tensor()));
  copy.attr("setflags")(nb::arg("write") = false);
  return copy;
}

// The capsule stays unused, so it frees the tensor when the array lets go of it.
nb::object FromDlpack(nb::handle capsule) {
  const internal::DlpackFields fields = FieldsOf(capsule);
  TensorView view = ValueOf(internal::ViewOf(fields));
  const bool is_writable = (fields.flags & (kReadOnly | kCopied)) == 0;
  const int bits = StorageBits(view.encoding);
  const std::byte* first = view.bytes.data() + view.offset * static_cast<std::size_t>(bits) / 8;
  if (!IsPacked(view.encoding)) {
    return ArrayOver(first, view.encoding.type, view.shape, view.strides, is_writable, capsule);
  }

  bool has_whole_rows = !view.shape.empty() && (view.strides.empty() || view.strides.back() == 1);
  const auto count_bytes = [&](std::int64_t& values) {
    has_whole_rows &= values % 8 * bits % 8 == 0;
    values = values / 8 * bits + values % 8 * bits / 8;
  };
  if (has_whole_rows) count_bytes(view.shape.back());
  for (std::size_t axis = 0; axis + 1 < view.strides.size(); ++axis)
    count_bytes(view.strides[axis]);
  if (!has_whole_rows) return Unpacked(ValueOf(internal::ViewOf(fields)));
  return nb::make_tuple(
      ArrayOver(first, PrimitiveType::kU8, view.shape, view.strides, is_writable, capsule),
      Name(view.encoding.type));
}

}  // namespace

void DefineDlpack(nb::module_& module) { Define(module, "from_dlpack", FromDlpack); }

}  // namespace numcast::python
