#include "bridge.h"
#include "numcast/dlpack.h"

namespace numcast::bridge {
namespace {

template <typename From, typename To>
const char* CastDlpack(const From& from, const To& to) {
  const absl::StatusOr<TensorView> source = ViewOfDlpack(from);
  if (!source.ok()) return Message(source.status());
  const absl::StatusOr<MutableTensorView> target = MutableViewOfDlpack(to);
  return Message(target.ok() ? Cast(*source, *target) : target.status());
}

}  // namespace

extern "C" const char* BridgeCastDlpack(const DLManagedTensor* from, const DLManagedTensor* to) {
  return CastDlpack(from->dl_tensor, to->dl_tensor);
}

#if DLPACK_MAJOR_VERSION >= 1
extern "C" const char* BridgeCastDlpackVersioned(const DLManagedTensorVersioned* from,
                                                 const DLManagedTensorVersioned* to) {
  return CastDlpack(*from, *to);
}
#endif

}  // namespace numcast::bridge
