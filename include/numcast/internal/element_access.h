// Reads and writes one real value, or one part of a complex one, in any encoding. The scalar back
// end and the GPU's general kernels are built on this.
#ifndef NUMCAST_INTERNAL_ELEMENT_ACCESS_H_
#define NUMCAST_INTERNAL_ELEMENT_ACCESS_H_

#include <cstddef>
#include <cstdint>

#include "numcast/encoding.h"

namespace numcast::internal {

class ElementAccess {
 public:
  explicit ElementAccess(Encoding encoding)
      : bits_(static_cast<std::size_t>(StorageBits(encoding) / (IsComplex(encoding.type) ? 2 : 1))),
        reversed_(IsPacked(encoding) ? encoding.packing == Packing::kHighFirst
                                     : encoding.order == ByteOrder::kBig) {}

  // A value that has a byte to itself comes with its high bits.
  NUMCAST_HOST_DEVICE std::uint64_t Read(const std::byte* base, std::size_t index) const {
    const Place place = Locate(index);
    return Load(base, place) >> place.shift & LowBits(static_cast<int>(bits_));
  }

  // `code` has no bits above the storage's width. The neighbours of a packed value are kept.
  NUMCAST_HOST_DEVICE void Write(std::byte* base, std::size_t index, std::uint64_t code) const {
    const Place place = Locate(index);
    std::uint64_t word = code << place.shift;
    if (bits_ < 8) word |= Load(base, place) & ~(LowBits(static_cast<int>(bits_)) << place.shift);
    for (std::size_t i = 0; i < place.size; ++i, word >>= 8) {
      base[ByteAt(place, i)] = static_cast<std::byte>(word);
    }
  }

 private:
  // The bytes that a value touches, read as one number, and the value's position in it.
  struct Place {
    std::size_t start, size, shift;
  };

  NUMCAST_HOST_DEVICE Place Locate(std::size_t index) const {
    const std::size_t bit = index % 8 * bits_;
    const std::size_t size = (bit % 8 + bits_ + 7) / 8;
    return {index / 8 * bits_ + bit / 8, size, reversed_ ? 8 * size - bits_ - bit % 8 : bit % 8};
  }

  NUMCAST_HOST_DEVICE std::size_t ByteAt(const Place& place, std::size_t significance) const {
    return place.start + (reversed_ ? place.size - 1 - significance : significance);
  }

  NUMCAST_HOST_DEVICE std::uint64_t Load(const std::byte* base, const Place& place) const {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < place.size; ++i) {
      word |= static_cast<std::uint64_t>(base[ByteAt(place, i)]) << (8 * i);
    }
    return word;
  }

  std::size_t bits_;
  bool reversed_;
};

// Zeroes the bits of the last byte that follow `count` values of `bits` each.
NUMCAST_HOST_DEVICE inline void ClearSpareBits(std::byte* base, std::size_t count, std::size_t bits,
                                               Packing packing) {
  const std::size_t used = count % 8 * bits % 8;
  if (used == 0) return;
  const unsigned kept = packing == Packing::kHighFirst ? 0xff00u >> used : (1u << used) - 1;
  std::byte& last = base[count / 8 * bits + count % 8 * bits / 8];
  last = static_cast<std::byte>(static_cast<unsigned>(last) & kept);
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_ELEMENT_ACCESS_H_
