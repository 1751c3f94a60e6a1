#include "module.h"

#include "errors.h"
#include "numcast/backend.h"
#include "numcast/version.h"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace numcast::python;
  // Arrays that are alive at exit hold no resource that a user could free.
  nb::set_leak_warnings(false);
  Check(numcast::CheckBackendCap());
  ImportNumpy();
  module.attr("VERSION") = NUMCAST_VERSION_STRING;
  DefineCasts(module);
  DefineDlpack(module);
  DefineElementwise(module);
  DefineFiles(module);
  DefineFormats(module);
  DefineLoss(module);
  DefineQuantization(module);
  DefineTypes(module);
}
