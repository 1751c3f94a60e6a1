// The argument checks that all bulk operations share. `role` names the argument in the message.
#ifndef NUMCAST_ENGINE_CHECKS_H_
#define NUMCAST_ENGINE_CHECKS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/cast.h"
#include "numcast/encoding.h"
#include "numcast/rounding.h"

namespace numcast::internal {

// These three fail for a value outside its enum.
absl::Status CheckEncoding(std::string_view role, Encoding encoding);
absl::Status CheckRounding(Rounding rounding);
absl::Status CheckOverflow(Overflow overflow);

// The options are valid, and suit the target.
absl::Status CheckCastOptions(PrimitiveType target, const CastOptions& options);

// Much cheaper than ==, which it implies.
inline bool IsSpelledAlike(const Encoding& a, const Encoding& b) {
  return a.type == b.type && a.order == b.order && a.packing == b.packing;
}

// A view has the layout that a plan was made for, in any spelling.
absl::Status CheckRespelled(std::string_view role, Encoding given, Encoding planned);
inline absl::Status CheckPlannedEncoding(std::string_view role, const Encoding& given,
                                         const Encoding& planned) {
  return IsSpelledAlike(given, planned) ? absl::OkStatus() : CheckRespelled(role, given, planned);
}

// The encoding is valid, and the buffer holds `count` elements.
absl::Status CheckView(std::string_view role, const ArrayView& view);

// For checked views: the bytes in use are apart, or the views start at the same byte and have
// equally many, equally wide elements.
absl::Status CheckOverlap(std::string_view input_role, const ArrayView& input,
                          std::string_view output_role, const ArrayView& output);

inline bool Overlap(const std::byte* a, std::size_t a_size, const std::byte* b,
                    std::size_t b_size) {
  const auto a_start = reinterpret_cast<std::uintptr_t>(a);
  const auto b_start = reinterpret_cast<std::uintptr_t>(b);
  return a_size != 0 && b_size != 0 && (a_start - b_start < b_size || b_start - a_start < a_size);
}

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_CHECKS_H_
