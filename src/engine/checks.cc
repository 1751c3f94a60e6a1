#include "engine/checks.h"

#include <optional>

#include "engine/errors.h"

namespace numcast::internal {
namespace {

template <typename Enum>
absl::Status CheckEnum(std::string_view role, std::string_view enum_name, Enum value) {
  if (IsValid(value)) return absl::OkStatus();
  return InvalidArgument(role, role.empty() ? "" : ": ", static_cast<int>(value),
                         " is not a valid ", enum_name);
}

}  // namespace

absl::Status CheckEncoding(std::string_view role, Encoding encoding) {
  NUMCAST_RETURN_IF_ERROR(CheckEnum(role, "PrimitiveType", encoding.type));
  NUMCAST_RETURN_IF_ERROR(CheckEnum(role, "ByteOrder", encoding.order));
  return CheckEnum(role, "Packing", encoding.packing);
}

absl::Status CheckRounding(Rounding rounding) { return CheckEnum("", "Rounding", rounding); }

absl::Status CheckOverflow(Overflow overflow) { return CheckEnum("", "Overflow", overflow); }

absl::Status CheckCastOptions(PrimitiveType target, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  NUMCAST_RETURN_IF_ERROR(CheckOverflow(options.overflow));
  if (options.overflow != Overflow::kWrap || !IsFloat(PartType(target))) return absl::OkStatus();
  return InvalidArgument("overflow policy wrap needs an integer target, not ", target,
                         "; use default or saturate");
}

absl::Status CheckRespelled(std::string_view role, Encoding given, Encoding planned) {
  NUMCAST_RETURN_IF_ERROR(CheckEncoding(role, given));
  if (given == planned) return absl::OkStatus();
  return InvalidArgument("the ", role, " is ", given, ", but the plan is for ", planned);
}

absl::Status CheckView(std::string_view role, const ArrayView& view) {
  NUMCAST_RETURN_IF_ERROR(CheckEncoding(role, view.encoding));
  const std::optional<std::size_t> size = ByteSize(view.encoding, view.count);
  if (!size) {
    return InvalidArgument(role, ": the size of ", view.count, " elements of ", view.encoding,
                           " overflows");
  }
  if (*size > view.bytes.size()) {
    return InvalidArgument(role, ": ", view.count, " elements of ", view.encoding, " need ", *size,
                           " bytes, but the buffer has ", view.bytes.size());
  }
  if (*size != 0 && view.bytes.data() == nullptr) {
    return InvalidArgument(role, ": the buffer for ", view.count, " elements is null");
  }
  return absl::OkStatus();
}

absl::Status CheckOverlap(std::string_view input_role, const ArrayView& input,
                          std::string_view output_role, const ArrayView& output) {
  const std::byte* in = input.bytes.data();
  const std::byte* out = output.bytes.data();
  if (!Overlap(in, ByteSize(input.encoding, input.count).value_or(0), out,
               ByteSize(output.encoding, output.count).value_or(0)) ||
      (in == out && input.count == output.count &&
       StorageBits(input.encoding) == StorageBits(output.encoding))) {
    return absl::OkStatus();
  }
  return InvalidArgument(output_role, " (", output.encoding, ") overlaps ", input_role, " (",
                         input.encoding, ") at byte offset ", out - in,
                         "; working in place needs the same start and equally wide elements");
}

}  // namespace numcast::internal
