// The one way to read or write an array in chunks. Each chunk is cast between the array's encoding
// and the `lanes` that a kernel works in, through a buffer that stays in the first-level cache. An
// array that has the lanes' encoding is used where it lies.
//
//   ChunkReader reader;
//   NUMCAST_RETURN_IF_ERROR(reader.Open(view, PrimitiveType::kF32));
//   reader.ForEach([&](const std::byte* floats, std::size_t first, std::size_t count) { ... });
#ifndef NUMCAST_ENGINE_CHUNKS_H_
#define NUMCAST_ENGINE_CHUNKS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "engine/checks.h"
#include "engine/route.h"
#include "numcast/array_view.h"

namespace numcast::internal {

// A chunk of each of four arrays stays in the first-level cache.
inline constexpr std::size_t kChunkBytes = 4096;

constexpr std::size_t RoundUp(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit * unit;
}

// The cast between an array and its lanes. Between equal encodings it keeps every bit, also the
// unused ones of a value that has a byte to itself.
class ChunkCast {
 public:
  // Whether the array has the lanes' encoding.
  bool copies() const { return route_ == nullptr; }
  std::size_t from_bits() const { return from_bits_; }
  std::size_t to_bits() const { return to_bits_; }

 protected:
  absl::Status Plan(const Encoding& from, const Encoding& to, Rounding rounding,
                    Overflow overflow) {
    from_bits_ = to_bits_ = static_cast<std::size_t>(StorageBits(from));
    if (!Saturates(overflow) && (IsSpelledAlike(from, to) || from == to)) return absl::OkStatus();
    return PlanRoute(from, to, rounding, overflow);
  }

  void Run(const std::byte* in, std::byte* out, std::size_t count, RandomStream random = {}) const {
    if (copies()) {
      std::memcpy(out, in, BytesBefore(count, from_bits_));
    } else {
      RunRoute(*route_, in, out, count, random);
    }
  }

  // Beyond a chunk, a buffer holds the up to 7 values that share a packed array's bytes with it.
  static constexpr std::size_t kSpareBytes = 8 * 16;

 private:
  absl::Status PlanRoute(Encoding from, Encoding to, Rounding rounding, Overflow overflow);

  const Route* route_ = nullptr;
  std::size_t from_bits_ = 0;
  std::size_t to_bits_ = 0;
};

template <std::size_t kBytes>
class BasicChunkReader : public ChunkCast {
 public:
  // For a checked view. Fails only if there is no memory to plan the cast.
  absl::Status Open(const ArrayView& view, Encoding lanes, Rounding rounding = Rounding::kDefault,
                    Overflow overflow = Overflow::kDefault) {
    data_ = view.bytes.data();
    count_ = view.count;
    return Plan(view.encoding, lanes, rounding, overflow);
  }

  // The most values that pass through the buffer at once.
  std::size_t capacity() const { return kBytes * 8 / to_bits(); }

  // The `count` values from `first` on, which last until the next call. They are followed, up to
  // `padded`, by zeros or by the array's next values. Packed lanes must start on a byte.
  const std::byte* Read(std::size_t first, std::size_t count, std::size_t padded) {
    if (copies() && padded <= count_ - first) return data_ + BytesBefore(first, from_bits());
    return ReadIntoBuffer(first, count, padded);
  }

  // The same, always in the buffer, which the caller may change. The padding is zeros.
  std::byte* ReadIntoBuffer(std::size_t first, std::size_t count, std::size_t padded) {
    const std::size_t skipped = from_bits() < 8 ? first % 8 : 0;
    Run(data_ + BytesBefore(first - skipped, from_bits()), buffer_, skipped + count);
    std::byte* values = buffer_ + BytesBefore(skipped, to_bits());
    if (count != padded) {
      const std::size_t size = BytesBefore(count, to_bits());
      std::memset(values + size, 0, BytesBefore(padded, to_bits()) - size);
    }
    return values;
  }

  // Any number of them, straight to `out`. The first starts a byte.
  void ReadTo(std::size_t first, std::size_t count, std::byte* out) const {
    Run(data_ + BytesBefore(first, from_bits()), out, count);
  }

  // Calls visit(values, first, count) for each chunk in turn. The last one is followed by zeros up
  // to a whole batch.
  template <typename Visit>
  void ForEach(const Visit& visit) {
    const std::size_t chunk = capacity();
    for (std::size_t first = 0, count = 0; first < count_; first += count) {
      count = std::min(chunk, count_ - first);
      visit(Read(first, count, RoundUp(count, kBatchValues)), first, count);
    }
  }

 private:
  alignas(kLineBytes) std::byte buffer_[kBytes + kSpareBytes];
  const std::byte* data_ = nullptr;
  std::size_t count_ = 0;
};

using ChunkReader = BasicChunkReader<kChunkBytes>;

// Fills an array in order. Values that do not yet complete a byte wait for the next chunk.
class ChunkWriter : public ChunkCast {
 public:
  // For a checked view. Fails only if there is no memory to plan the cast.
  absl::Status Open(Encoding lanes, const MutableArrayView& view,
                    Rounding rounding = Rounding::kDefault, Overflow overflow = Overflow::kDefault,
                    RandomStream random = {}) {
    data_ = view.bytes.data();
    count_ = view.count;
    random_ = random;
    return Plan(lanes, view.encoding, rounding, overflow);
  }

  // The most values that pass through the buffer at once.
  std::size_t capacity() const { return kChunkBytes * 8 / from_bits(); }

  // Room for `padded` values. It may be the array itself, also past the values that are committed.
  std::byte* Reserve(std::size_t padded) {
    if (!copies() || padded > count_ - written_) return ReserveBuffer();
    in_place_ = true;
    return Destination();
  }

  // Room for a chunk, outside the array.
  std::byte* ReserveBuffer() {
    in_place_ = false;
    return buffer_ + waiting_ * from_bits() / 8;
  }

  // Takes the first `count` values of the reserved room. Packed lanes end on a byte, or with the
  // array.
  void Commit(std::size_t count) {
    if (in_place_) return Skip(count);
    count += waiting_;
    waiting_ = to_bits() < 8 && written_ + count < count_ ? count % 8 : 0;
    count -= waiting_;
    Run(buffer_, Destination(), count, {random_.seed, random_.first_index + written_});
    Skip(count);
    const std::size_t bytes = from_bits() / 8;
    if (waiting_ != 0) std::memmove(buffer_, buffer_ + count * bytes, waiting_ * bytes);
  }

  // Calls make(room, first, count) for each chunk in turn, and takes the `count` values.
  template <typename Make>
  void Fill(const Make& make) {
    while (written_ < count_) {
      const std::size_t count = std::min(capacity(), count_ - written_);
      make(Reserve(count), written_, count);
      Commit(count);
    }
  }

  // For a caller that writes finished values itself, while none are waiting.
  std::byte* Destination() const { return data_ + BytesBefore(written_, to_bits()); }
  void Skip(std::size_t count) { written_ += count; }

 private:
  alignas(kLineBytes) std::byte buffer_[kChunkBytes + kSpareBytes];
  std::byte* data_ = nullptr;
  std::size_t count_ = 0;
  RandomStream random_;
  std::size_t written_ = 0;
  std::size_t waiting_ = 0;
  bool in_place_ = false;
};

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_CHUNKS_H_
