#include <cstring>

#include "bridge.h"
#include "numcast/bitwise.h"
#include "numcast/reduction.h"
#include "numcast/relational.h"

using numcast::bridge::Array;
using numcast::bridge::Message;

#define NUMCAST_BRIDGE_UNARY(name)                                        \
  extern "C" const char* Bridge##name(const Array* x, const Array* out) { \
    return Message(numcast::name(x->View(), out->View()));                \
  }
#define NUMCAST_BRIDGE_BINARY(name)                                                       \
  extern "C" const char* Bridge##name(const Array* a, const Array* b, const Array* out) { \
    return Message(numcast::name(a->View(), b->View(), out->View()));                     \
  }
#define NUMCAST_BRIDGE_RETURNING(name)                                    \
  extern "C" const char* Bridge##name(const Array* x, const Array* out) { \
    const auto result = numcast::name(x->View());                         \
    if (result.ok()) std::memcpy(out->data, &*result, sizeof(*result));   \
    return Message(result.status());                                      \
  }

NUMCAST_BRIDGE_UNARY(BitwiseNot)
NUMCAST_BRIDGE_UNARY(PopulationCount)
NUMCAST_BRIDGE_UNARY(IsFinite)
NUMCAST_BRIDGE_UNARY(IsInf)
NUMCAST_BRIDGE_UNARY(IsNaN)
NUMCAST_BRIDGE_UNARY(SignBit)
NUMCAST_BRIDGE_UNARY(ReduceMin)
NUMCAST_BRIDGE_UNARY(ReduceMax)
NUMCAST_BRIDGE_UNARY(ReduceMaxMagnitude)
NUMCAST_BRIDGE_UNARY(ReduceSum)
NUMCAST_BRIDGE_UNARY(ReduceAnd)
NUMCAST_BRIDGE_UNARY(ReduceOr)
NUMCAST_BRIDGE_UNARY(ReduceXor)
NUMCAST_BRIDGE_BINARY(BitwiseAnd)
NUMCAST_BRIDGE_BINARY(BitwiseOr)
NUMCAST_BRIDGE_BINARY(BitwiseXor)
NUMCAST_BRIDGE_BINARY(ShiftLeft)
NUMCAST_BRIDGE_BINARY(ShiftRightLogical)
NUMCAST_BRIDGE_BINARY(ShiftRightArithmetic)
NUMCAST_BRIDGE_BINARY(IsEqual)
NUMCAST_BRIDGE_BINARY(IsNotEqual)
NUMCAST_BRIDGE_BINARY(IsGreater)
NUMCAST_BRIDGE_BINARY(IsGreaterEqual)
NUMCAST_BRIDGE_BINARY(IsLess)
NUMCAST_BRIDGE_BINARY(IsLessEqual)
NUMCAST_BRIDGE_RETURNING(CountSetBits)
NUMCAST_BRIDGE_RETURNING(Any)
NUMCAST_BRIDGE_RETURNING(All)

extern "C" const char* BridgeSelect(const Array* if_false, const Array* if_true,
                                    const Array* condition, const Array* out) {
  return Message(
      numcast::Select(if_false->View(), if_true->View(), condition->View(), out->View()));
}
