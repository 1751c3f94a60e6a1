// Keeps each route that was ever asked for, in a hash table whose chains only grow at their heads.
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>

#include "engine/route.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {
namespace {

struct Entry {
  Route route;
  std::uint64_t key;
  const Entry* next;
};

constexpr int kBucketBits = 12;
std::atomic<const Entry*> buckets[1 << kBucketBits];

template <typename... Enums>
std::uint64_t BytesOf(Enums... values) {
  std::uint64_t bytes = 0;
  ((bytes = bytes << 8 | static_cast<std::uint8_t>(values)), ...);
  return bytes;
}

}  // namespace

absl::Status NoMemoryForRoute() {
  return absl::ResourceExhaustedError("no memory for the plan of a cast");
}

const Route* FindRoute(Isa isa, Encoding from, Encoding to, Rounding rounding, Overflow overflow) {
  // The arguments as given, so that a hit costs no look at the types. The back end shares a byte
  // with the byte order.
  const std::uint64_t key = BytesOf(from.type, to.type, from.order, from.packing, to.order,
                                    to.packing, rounding, overflow) |
                            std::uint64_t{static_cast<std::uint8_t>(isa)} << 28;
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::atomic<const Entry*>& bucket =
      buckets[(key ^ key >> 32) * kGoldenRatio >> (64 - kBucketBits)];
  const Entry* head = bucket.load(std::memory_order_acquire);
  for (const Entry* entry = head; entry != nullptr; entry = entry->next) {
    if (entry->key == key) return &entry->route;
  }

  if (rounding == Rounding::kDefault) rounding = ResolveRounding(PartFormat(to.type), rounding);
  std::unique_ptr<Entry> entry(new (std::nothrow) Entry{
      {isa, Canonical(from), Canonical(to), rounding, overflow}, key, head});
  if (entry == nullptr || !PlanRoute(entry->route)) return nullptr;
  // Threads that race may each add the same route, which is harmless.
  while (!bucket.compare_exchange_weak(entry->next, entry.get(), std::memory_order_acq_rel)) {
  }
  return &entry.release()->route;
}

}  // namespace numcast::internal
