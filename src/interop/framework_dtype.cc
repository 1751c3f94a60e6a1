#include "numcast/framework_dtype.h"

#include <string>

#include "engine/checks.h"
#include "engine/errors.h"
#include "interop/dtype_tables.h"

namespace numcast {
namespace {

using internal::Concat;
using internal::DtypeRole;
using internal::DtypeRow;
using internal::DtypeTable;
using internal::InvalidArgument;
using internal::kNoCode;

absl::StatusOr<const DtypeTable*> TableOf(Framework framework) {
  for (const DtypeTable& table : internal::DtypeTables()) {
    if (table.framework == framework) return &table;
  }
  return InvalidArgument(static_cast<int>(framework), " is not a valid Framework");
}

FrameworkDtype DtypeOf(const DtypeTable& table, const DtypeRow& row) {
  const bool from_table = row.packing == Packing::kDefault && row.type != PrimitiveType::kPred &&
                          BitWidth(row.type) < 8;
  return {row.name,
          row.code == kNoCode ? std::nullopt : std::optional(row.code),
          {row.type, table.order, from_table ? table.packing : row.packing},
          row.values_per_element};
}

absl::Status Unsupported(const DtypeTable& table, DtypeRole role, std::string_view name) {
  return InvalidArgument(table.name, " type ", name,
                         role == DtypeRole::kReference ? " is a reference; pass its base type"
                         : role == DtypeRole::kBlockQuantized
                             ? " is block-quantized, not an array of one number type"
                             : " is not a number type that numcast has");
}

// A DLPack code has a kind and a width, and a name such as kDLInt gives only the kind.
std::string DlpackFields(const DtypeTable& table, int code) {
  if (table.framework != Framework::kDlpack || code < 0) return "";
  return Concat(" (type code ", code & 0xff, ", ", code >> 8, " bits)");
}

}  // namespace

std::vector<Framework> AllFrameworks() {
  std::vector<Framework> frameworks;
  for (const DtypeTable& table : internal::DtypeTables()) frameworks.push_back(table.framework);
  return frameworks;
}

std::string_view Name(Framework framework) {
  const absl::StatusOr<const DtypeTable*> table = TableOf(framework);
  return table.ok() ? (*table)->name : "invalid";
}

std::optional<Framework> FrameworkFromName(std::string_view name) {
  for (const DtypeTable& table : internal::DtypeTables()) {
    if (table.name == name) return table.framework;
  }
  return std::nullopt;
}

absl::StatusOr<FrameworkDtype> DtypeFromCode(Framework framework, int code) {
  NUMCAST_ASSIGN_OR_RETURN(const DtypeTable* table, TableOf(framework));
  if (table->rows.front().code == kNoCode) {
    return InvalidArgument(framework, " has no type codes, so ", code, " is none; use a name");
  }
  std::string names;
  DtypeRole role = DtypeRole::kUnsupported;
  for (const DtypeRow& row : table->rows) {
    if (row.code != code) continue;
    if (IsValid(row.type)) return DtypeOf(*table, row);
    names += Concat(names.empty() ? "" : " or ", row.name);
    role = row.role;
  }
  if (!names.empty()) return Unsupported(*table, role, names + DlpackFields(*table, code));
  return InvalidArgument("unknown ", framework, " type code ", code, DlpackFields(*table, code));
}

absl::StatusOr<FrameworkDtype> DtypeFromName(Framework framework, std::string_view name) {
  NUMCAST_ASSIGN_OR_RETURN(const DtypeTable* table, TableOf(framework));
  const DtypeRow* found = nullptr;
  std::string other_widths;
  for (const DtypeRow& row : table->rows) {
    if (row.name != name) continue;
    if (found == nullptr) {
      found = &row;
    } else if (IsValid(row.type)) {
      other_widths += Concat(", ", BitWidth(row.type));
    }
  }
  if (found == nullptr) {
    return InvalidArgument(internal::Quote(name), " names no ", framework,
                           " type that numcast has");
  }
  if (!IsValid(found->type)) return Unsupported(*table, found->role, name);
  if (!other_widths.empty()) {
    return InvalidArgument(framework, " type ", name, " fixes no width; give its code with one of ",
                           BitWidth(found->type), other_widths, " bits");
  }
  return DtypeOf(*table, *found);
}

absl::StatusOr<FrameworkDtype> DtypeFor(Framework framework, PrimitiveType type) {
  NUMCAST_ASSIGN_OR_RETURN(const DtypeTable* table, TableOf(framework));
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("", type));
  for (const DtypeRow& row : table->rows) {
    if (row.type == type && row.role == DtypeRole::kCanonical) return DtypeOf(*table, row);
  }
  return InvalidArgument(framework, " has no type for ", type);
}

std::vector<FrameworkDtype> AllDtypes(Framework framework) {
  std::vector<FrameworkDtype> dtypes;
  if (const absl::StatusOr<const DtypeTable*> table = TableOf(framework); table.ok()) {
    for (const DtypeRow& row : (*table)->rows) {
      if (IsValid(row.type)) dtypes.push_back(DtypeOf(**table, row));
    }
  }
  return dtypes;
}

}  // namespace numcast
