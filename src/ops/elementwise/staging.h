// Brings arrays into the encoding that a kernel works in, and back, a chunk at a time.
#ifndef NUMCAST_OPS_ELEMENTWISE_STAGING_H_
#define NUMCAST_OPS_ELEMENTWISE_STAGING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "engine/route.h"
#include "kernels/cast/stage.h"
#include "numcast/encoding.h"
#include "platform/isa.h"

namespace numcast::internal {

inline constexpr std::size_t kLineBytes = 64;
// A chunk of each of four arrays stays in the first-level cache.
inline constexpr std::size_t kStagingBytes = 4096;

// The fewest elements of this size that are whole blocks and fill whole cache lines.
constexpr std::size_t BlockElements(std::size_t bits) {
  return bits >= 8 ? kBlockValues : 8 * kLineBytes / (bits & (0 - bits));
}

// Where element `index` starts, if that is on a byte boundary, or else the next byte.
constexpr std::size_t BytesBefore(std::size_t index, std::size_t bits) {
  return index / 8 * bits + (index % 8 * bits + 7) / 8;
}

// A cast with the default options, or a plain copy between equal encodings.
class Recoder {
 public:
  absl::Status Prepare(Encoding from, Encoding to) {
    from_bits_ = to_bits_ = static_cast<std::size_t>(StorageBits(from));
    if (from == to) return absl::OkStatus();
    to_bits_ = static_cast<std::size_t>(StorageBits(to));
    route_ = FindRoute(ActiveIsa(), from, to, Rounding::kDefault, Overflow::kDefault);
    if (route_ == nullptr) return absl::ResourceExhaustedError("no memory for the plan of a cast");
    return absl::OkStatus();
  }

  bool copies() const { return route_ == nullptr; }
  std::size_t from_bits() const { return from_bits_; }
  std::size_t to_bits() const { return to_bits_; }

  void Run(const std::byte* in, std::byte* out, std::size_t count) const {
    if (copies()) {
      std::memcpy(out, in, BytesBefore(count, from_bits_));
    } else {
      RunRoute(*route_, in, out, count);
    }
  }

 private:
  const Route* route_ = nullptr;
  std::size_t from_bits_ = 0;
  std::size_t to_bits_ = 0;
};

// How many elements lie before a cache line starts. 0 unless that is a multiple of `granule`.
inline std::size_t ElementsBeforeLine(const std::byte* start, std::size_t bits,
                                      std::size_t granule) {
  const std::size_t gap_bits = (0 - reinterpret_cast<std::uintptr_t>(start)) % kLineBytes * 8;
  return gap_bits % (bits * granule) == 0 ? gap_bits / bits : 0;
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_ELEMENTWISE_STAGING_H_
