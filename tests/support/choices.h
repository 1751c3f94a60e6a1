// All that a caller can choose for a cast.
#ifndef NUMCAST_TESTS_SUPPORT_CHOICES_H_
#define NUMCAST_TESTS_SUPPORT_CHOICES_H_

#include <vector>

#include "numcast/cast.h"

namespace numcast::test {

inline std::vector<CastOptions> EveryMode(PrimitiveType to) {
  std::vector<CastOptions> modes = {{}};
  for (int rounding = 1; IsValid(static_cast<Rounding>(rounding)); ++rounding) {
    for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate, Overflow::kWrap}) {
      if (overflow == Overflow::kWrap && IsFloat(PartType(to))) continue;
      // The index is odd, and passes the point where the generator changes its key.
      modes.push_back({static_cast<Rounding>(rounding), overflow, 42, (1ull << 33) - 101});
    }
  }
  for (const Rounding rounding : {Rounding::kNearestEven, Rounding::kDown}) {
    modes.push_back({rounding, Overflow::kSaturateUnsignedNaN});
  }
  return modes;
}

inline std::vector<Encoding> EveryLayout(PrimitiveType type) {
  if (BitWidth(type) > 8) return {{type, ByteOrder::kLittle}, {type, ByteOrder::kBig}};
  if (BitWidth(type) == 8) return {type};
  return {{type, ByteOrder::kNative, Packing::kOnePerByte},
          {type, ByteOrder::kNative, Packing::kLowFirst},
          {type, ByteOrder::kNative, Packing::kHighFirst}};
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_CHOICES_H_
