#include "bridge.h"
#include "numcast/backend.h"
#include "numcast/cast.h"

using numcast::bridge::Array;

extern "C" const char* BridgeBackend() { return Name(numcast::ActiveBackend()).data(); }

extern "C" const char* BridgeCast(const Array* from, const Array* to, int rounding, int overflow) {
  return numcast::bridge::Message(numcast::Cast(
      from->View(), to->View(),
      {static_cast<numcast::Rounding>(rounding), static_cast<numcast::Overflow>(overflow)}));
}

// Times short casts without Python's overhead on each.
extern "C" const char* BridgeRepeatCast(const Array* from, const Array* to, int planned,
                                        int repeats) {
  const numcast::ArrayView source = from->View();
  const numcast::MutableArrayView target = to->View();
  const auto plan = numcast::CastPlan::Create(source.encoding, target.encoding);
  if (!plan.ok()) return numcast::bridge::Message(plan.status());
  for (int i = 0; i < repeats; ++i) {
    const absl::Status status = planned ? plan->Run(source, target) : numcast::Cast(source, target);
    if (!status.ok()) return numcast::bridge::Message(status);
  }
  return nullptr;
}
