#ifndef NUMCAST_PYTHON_DLPACK_H_
#define NUMCAST_PYTHON_DLPACK_H_

#include "module.h"
#include "numcast/internal/dlpack_fields.h"

namespace numcast::python {

// They point into the capsule's tensor.
internal::DlpackFields FieldsOf(nb::handle capsule);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_DLPACK_H_
