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
