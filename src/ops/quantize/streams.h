// Moves chunks between an array of any encoding and the 32-bit lanes that kernels work on.
#ifndef NUMCAST_OPS_QUANTIZE_STREAMS_H_
#define NUMCAST_OPS_QUANTIZE_STREAMS_H_

#include <cstddef>
#include <cstring>

#include "absl/status/status.h"
#include "engine/route.h"
#include "kernels/quantize/scaled_kernels.h"
#include "numcast/array_view.h"

namespace numcast::internal {

inline constexpr std::size_t kLaneBytes = 4;

constexpr std::size_t RoundUp(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit * unit;
}

// Whether f32 holds every value of a real type.
constexpr bool FitsF32(PrimitiveType type) {
  return BitWidth(type) <= 16 || type == PrimitiveType::kF32;
}

// Finds the casts that an operation needs, so that one check covers them all.
class RouteFinder {
 public:
  explicit RouteFinder(Isa isa) : isa_(isa) {}

  const Route* operator()(Encoding from, Encoding to, Rounding rounding = Rounding::kNearestEven,
                          Overflow overflow = Overflow::kDefault) {
    const Route* route = FindRoute(isa_, from, to, rounding, overflow);
    failed_ = failed_ || route == nullptr;
    return route;
  }

  absl::Status status() const {
    return failed_ ? absl::ResourceExhaustedError("out of memory while planning a cast")
                   : absl::OkStatus();
  }

 private:
  Isa isa_;
  bool failed_ = false;
};

class ChunkReader {
 public:
  // The route leads to f32. It may be null if Read is never called.
  ChunkReader(const Route* route, const ArrayView& view)
      : route_(route), data_(view.bytes.data()) {}

  // `count` values from `first` on, then zeros up to `padded`, which is at most kChunkValues. They
  // last until the next call.
  const std::byte* Read(std::size_t first, std::size_t count, std::size_t padded) {
    if (route_->copies && count == padded) return data_ + first * kLaneBytes;
    const std::size_t skipped = route_->from_bits < 8 ? first % 8 : 0;
    RunRoute(*route_, data_ + ByteSize(route_->from, first - skipped).value_or(0), buffer_,
             skipped + count);
    std::byte* values = buffer_ + skipped * kLaneBytes;
    std::memset(values + count * kLaneBytes, 0, (padded - count) * kLaneBytes);
    return values;
  }

 private:
  const Route* route_;
  const std::byte* data_;
  alignas(64) std::byte buffer_[(kChunkValues + 8) * kLaneBytes];
};

// Fills an array in order. Values that do not yet complete a byte wait for the next chunk.
class ChunkWriter {
 public:
  // The route leads from a type of at most 64 bits.
  ChunkWriter(const Route* route, const MutableArrayView& view, RandomStream random = {})
      : route_(route), data_(view.bytes.data()), count_(view.count), random_(random) {}

  // Room for `padded` values, at most kChunkValues.
  std::byte* Reserve(std::size_t padded) {
    in_place_ = route_->copies && padded <= count_ - written_;
    return in_place_ ? Destination() : buffer_ + waiting_ * route_->from_bits / 8;
  }

  // Takes the first `count` values of the reserved room.
  void Commit(std::size_t count) {
    if (in_place_) return Skip(count);
    count += waiting_;
    waiting_ = route_->to_bits < 8 && written_ + count < count_ ? count % 8 : 0;
    count -= waiting_;
    RunRoute(*route_, buffer_, Destination(), count,
             {random_.seed, random_.first_index + written_});
    Skip(count);
    const std::size_t bytes = route_->from_bits / 8;
    if (waiting_ != 0) std::memmove(buffer_, buffer_ + count * bytes, waiting_ * bytes);
  }

  // For a caller that writes finished values itself, while none are waiting.
  std::byte* Destination() const {
    return data_ + written_ / 8 * route_->to_bits + written_ % 8 * route_->to_bits / 8;
  }
  void Skip(std::size_t count) { written_ += count; }

 private:
  const Route* route_;
  std::byte* data_;
  std::size_t count_;
  RandomStream random_;
  std::size_t written_ = 0;
  std::size_t waiting_ = 0;
  bool in_place_ = false;
  alignas(64) std::byte buffer_[(kChunkValues + 8) * sizeof(double)];
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_STREAMS_H_
