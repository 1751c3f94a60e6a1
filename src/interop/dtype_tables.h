// What each framework calls its types. framework_dtype.cc looks them up.
#ifndef NUMCAST_INTEROP_DTYPE_TABLES_H_
#define NUMCAST_INTEROP_DTYPE_TABLES_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "numcast/encoding.h"
#include "numcast/framework_dtype.h"

namespace numcast::internal {

inline constexpr int kNoCode = -1;

enum class DtypeRole : std::uint8_t {
  kCanonical,  // Maps both ways.
  kAlias,      // Maps to the type, and not back.
  // These map to no type. Each has its own message.
  kUnsupported,
  kBlockQuantized,
  kReference,
};

// If several rows share a code, a look-up by that code finds the first.
struct DtypeRow {
  const char* name;
  int code;
  PrimitiveType type = {};
  DtypeRole role = type == PrimitiveType{} ? DtypeRole::kUnsupported : DtypeRole::kCanonical;
  Packing packing = Packing::kDefault;  // kDefault defers to the table.
  std::uint8_t values_per_element = 1;
};

struct DtypeTable {
  Framework framework;
  std::string_view name;
  absl::Span<const DtypeRow> rows;
  Packing packing;  // Of the sub-byte types but pred, which has a byte unless its row differs.
  ByteOrder order = ByteOrder::kNative;
};

absl::Span<const DtypeTable> DtypeTables();

}  // namespace numcast::internal

#endif  // NUMCAST_INTEROP_DTYPE_TABLES_H_
