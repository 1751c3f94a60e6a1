// A library that holds numcast, for a test that loads and unloads it.
#include "numcast/cast.h"

extern "C" NUMCAST_EXPORT bool PlanEveryPair() {
  bool ok = true;
  for (const numcast::PrimitiveType from : numcast::kAllPrimitiveTypes) {
    for (const numcast::PrimitiveType to : numcast::kAllPrimitiveTypes) {
      ok = ok && numcast::CastPlan::Create(from, to).ok();
    }
  }
  return ok;
}
