#include "checkpoint/models/family_row.h"

namespace numcast::checkpoint {

absl::Span<const FamilyRow> FamilyRows() {
  static constexpr FamilyRow kRows[] = {
#include "checkpoint/models/family_table.inc"
  };
  return kRows;
}

}  // namespace numcast::checkpoint
