// Shared by the C functions that the Python comparisons call. It is not a public interface.
#ifndef NUMCAST_BENCHMARKS_BRIDGE_BRIDGE_H_
#define NUMCAST_BENCHMARKS_BRIDGE_BRIDGE_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "numcast/array_view.h"

namespace numcast::bridge {

// Array in benchmarks/bridge.py.
struct Array {
  std::byte* data;
  std::size_t size;
  std::size_t count;
  const char* type;
  int order;
  int packing;

  MutableArrayView View() const {
    return {{PrimitiveTypeFromName(type).value_or(PrimitiveType{}), static_cast<ByteOrder>(order),
             static_cast<Packing>(packing)},
            {data, size},
            count};
  }
};

// Null for success, else a message that lasts until the next call.
inline const char* Message(const absl::Status& status) {
  static std::string message;
  if (status.ok()) return nullptr;
  message = status.ToString();
  return message.c_str();
}

}  // namespace numcast::bridge

#endif  // NUMCAST_BENCHMARKS_BRIDGE_BRIDGE_H_
