// Keeps each route that was ever asked for, in a hash table whose chains only grow at their heads.
// The look-up is inline, since it is much of the cost of a short Cast.
#ifndef NUMCAST_ENGINE_ROUTE_CACHE_H_
#define NUMCAST_ENGINE_ROUTE_CACHE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/base/optimization.h"
#include "engine/route.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {

struct CachedRoute {
  std::uint64_t key;
  const CachedRoute* next;
  Route route;
};

inline constexpr int kRouteBucketBits = 12;
inline constexpr std::size_t kRouteBuckets = std::size_t{1} << kRouteBucketBits;
extern std::atomic<const CachedRoute*> route_buckets[kRouteBuckets];

inline std::atomic<const CachedRoute*>& BucketOf(std::uint64_t key) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return route_buckets[key * kGoldenRatio >> (64 - kRouteBucketBits)];
}

// What the look-up needs to know of each type, worked out at compile time.
class EncodingKeys {
 public:
  constexpr EncodingKeys() {
    for (const PrimitiveType type : kAllPrimitiveTypes) {
      Row& row = rows_[static_cast<std::size_t>(type)];
      row.default_rounding = ResolveRounding(PartFormat(type), Rounding::kDefault);
      for (std::size_t spelling = 0; spelling < kSpellings; ++spelling) {
        const Encoding canonical = Canonical({type, static_cast<ByteOrder>(spelling / kPackings),
                                              static_cast<Packing>(spelling % kPackings)});
        row.keys[spelling] = static_cast<std::uint16_t>(
            static_cast<std::size_t>(type) * kSpellings + SpellingOf(canonical));
      }
    }
  }

  // Equal for all spellings of a layout, and 0 for an invalid encoding.
  constexpr std::uint64_t operator()(const Encoding& encoding) const {
    const bool in_range = static_cast<std::size_t>(encoding.type) < kRows &&
                          IsValid(encoding.order) && IsValid(encoding.packing);
    return in_range ? RowOf(encoding).keys[SpellingOf(encoding)] : 0;
  }

  // For a valid target.
  constexpr Rounding DefaultRounding(const Encoding& to) const {
    return RowOf(to).default_rounding;
  }

 private:
  static constexpr std::size_t kPackings = 4;
  static constexpr std::size_t kSpellings = 2 * kPackings;
  static constexpr std::size_t kRows = kAllPrimitiveTypes.size() + 1;
  static_assert(!IsValid(static_cast<Packing>(kPackings)));

  struct Row {
    std::uint16_t keys[kSpellings] = {};
    Rounding default_rounding = Rounding::kDefault;
  };

  static constexpr std::size_t SpellingOf(const Encoding& encoding) {
    return static_cast<std::size_t>(encoding.order) * kPackings +
           static_cast<std::size_t>(encoding.packing);
  }
  constexpr const Row& RowOf(const Encoding& encoding) const {
    return rows_[static_cast<std::size_t>(encoding.type)];
  }

  Row rows_[kRows] = {};
};

inline constexpr EncodingKeys kEncodingKeys;

// A key that no route has if an enum is out of range.
NUMCAST_ALWAYS_INLINE std::uint64_t RouteKey(Isa isa, const Encoding& from, const Encoding& to,
                                             Rounding rounding, Overflow overflow) {
  const std::uint64_t to_key = kEncodingKeys(to);
  if (rounding == Rounding::kDefault && to_key != 0) rounding = kEncodingKeys.DefaultRounding(to);
  return kEncodingKeys(from) | to_key << 16 | static_cast<std::uint64_t>(rounding) << 32 |
         static_cast<std::uint64_t>(overflow) << 40 | static_cast<std::uint64_t>(isa) << 48;
}

// Null unless FindRoute has planned it.
NUMCAST_ALWAYS_INLINE const Route* CachedRouteOf(std::uint64_t key) {
  const CachedRoute* entry = BucketOf(key).load(std::memory_order_acquire);
  while (entry != nullptr && ABSL_PREDICT_FALSE(entry->key != key)) entry = entry->next;
  return entry == nullptr ? nullptr : &entry->route;
}

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_ROUTE_CACHE_H_
