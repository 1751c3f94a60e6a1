#include "engine/route_cache.h"

#include <memory>
#include <new>

namespace numcast::internal {

std::atomic<const CachedRoute*> route_buckets[kRouteBuckets];

namespace {

#if defined(__ELF__) && defined(__GNUC__)
// Routes are freed when the library is unloaded, but not when the process exits, since other
// threads may still be casting then. The two differ in their order: exit() destroys static objects
// before it calls a library's destructor functions, and dlclose() after.
bool is_exiting = false;

struct ExitWatch {
  ~ExitWatch() { is_exiting = true; }
};

void WatchForExit() { static const ExitWatch watch; }

__attribute__((destructor)) void FreeRoutesAtUnload() {
  if (is_exiting) return;
  for (std::atomic<const CachedRoute*>& bucket : route_buckets) {
    if (bucket.load() == nullptr) continue;
    for (const CachedRoute* entry = bucket.exchange(nullptr); entry != nullptr;) {
      const CachedRoute* next = entry->next;
      delete entry;
      entry = next;
    }
  }
}
#else
void WatchForExit() {}
#endif

}  // namespace

const Route* FindRoute(Isa isa, Encoding from, Encoding to, Rounding rounding, Overflow overflow) {
  const std::uint64_t key = RouteKey(isa, from, to, rounding, overflow);
  if (const Route* route = CachedRouteOf(key); route != nullptr) return route;
  const bool valid = IsValid(from) && IsValid(to) && IsValid(rounding) && IsValid(overflow) &&
                     (overflow != Overflow::kWrap || !IsFloat(PartType(to.type)));
  if (!valid) return nullptr;
  if (rounding == Rounding::kDefault) rounding = kEncodingKeys.DefaultRounding(to);

  WatchForExit();
  std::atomic<const CachedRoute*>& bucket = BucketOf(key);
  std::unique_ptr<CachedRoute> entry(new (std::nothrow) CachedRoute{
      key, bucket.load(), {isa, Canonical(from), Canonical(to), rounding, overflow}});
  if (entry == nullptr || !PlanRoute(entry->route)) return nullptr;
  // Threads that race may each add the same route, which is harmless.
  while (!bucket.compare_exchange_weak(entry->next, entry.get(), std::memory_order_acq_rel)) {
  }
  return &entry.release()->route;
}

absl::Status NoMemoryForRoute() {
  return absl::ResourceExhaustedError("no memory for the plan of a cast");
}

}  // namespace numcast::internal
