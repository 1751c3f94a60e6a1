// The parts of numcast._core. Each takes NumPy arrays; the Python files deal with the frameworks.
#ifndef NUMCAST_PYTHON_MODULE_H_
#define NUMCAST_PYTHON_MODULE_H_

#include <nanobind/nanobind.h>

namespace numcast::python {

namespace nb = nanobind;

// Defines a function whose arguments are positional, and may be None.
template <typename Result, typename... Arguments>
void Define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}

void ImportNumpy();
void DefineCasts(nb::module_& module);
void DefineDlpack(nb::module_& module);
void DefineElementwise(nb::module_& module);
void DefineFiles(nb::module_& module);
void DefineFormats(nb::module_& module);
void DefineLoss(nb::module_& module);
void DefineQuantization(nb::module_& module);
void DefineTypes(nb::module_& module);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_MODULE_H_
