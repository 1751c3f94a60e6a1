// Rounds to floats of 8 bits or fewer through BinadeTables, where 128 bytes are looked up at once.
#ifndef NUMCAST_KERNELS_CAST_BINADE_ENCODER_H_
#define NUMCAST_KERNELS_CAST_BINADE_ENCODER_H_

#include "kernels/cast/cast_kernel.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// The high or low byte of the top 16 bits of each lane of kLaneBytes, on a little-endian host. From
// lanes of 4 bytes, the other of the two fills the second half of the result.
template <std::size_t kLaneBytes, bool kHigh>
struct TopBytes {
  static constexpr int Source(std::size_t byte) {
    constexpr std::size_t kCount = 2 * kVectorBytes / kLaneBytes;
    return static_cast<int>((byte % kCount + 1) * kLaneBytes - (kHigh == (byte < kCount) ? 1 : 2));
  }
};

// One half of a, then the same half of b.
template <std::size_t kWhich>
struct SameHalves {
  static constexpr int Source(std::size_t lane) {
    constexpr std::size_t kHalf = kLanes<u64> / 2;
    return static_cast<int>(lane + (lane / kHalf + kWhich) * kHalf);
  }
};

template <template <int> class Table = ByteTable>
class BinadeEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit BinadeEncoder(const internal::BinadeTables& tables)
      : binade_(tables.binade),
        base_(tables.base),
        row_(tables.row),
        column_(tables.column),
        steps_(tables.steps),
        sign_(tables.sign),
        negative_columns_(Splat<u8>(tables.negative_columns)),
        code_mask_(Splat<u8>(tables.code_mask)) {}

  // From bf16 codes.
  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u16> a, Vec<u16> b) const {
    return Encode(Shuffle<TopBytes<2, true>>(As<u8>(a), As<u8>(b)),
                  Shuffle<TopBytes<2, false>>(As<u8>(a), As<u8>(b)));
  }

  // From f32 codes.
  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u32> a, Vec<u32> b, Vec<u32> c, Vec<u32> d) const {
    const auto first = As<u64>(Shuffle<TopBytes<4, true>>(ToOdd(a), ToOdd(b)));
    const auto second = As<u64>(Shuffle<TopBytes<4, true>>(ToOdd(c), ToOdd(d)));
    return Encode(As<u8>(Shuffle<SameHalves<0>>(first, second)),
                  As<u8>(Shuffle<SameHalves<1>>(first, second)));
  }

 private:
  // Sets the last bit of the top half if the low half is not zero.
  NUMCAST_ALWAYS_INLINE static Vec<u8> ToOdd(Vec<u32> codes) {
    return As<u8>(codes | ((codes + 0xffff) & 0x10000));
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> Encode(Vec<u8> high, Vec<u8> low) const {
    const auto negative = AsSigned(high) < 0;
    const Vec<u8> even_binade = binade_(high);
    const Vec<u8> binade = AsSigned(low) < 0 ? even_binade + 1 : even_binade;
    const Vec<u8> column = column_(low);
    const Vec<u8> magnitude =
        base_(binade) + steps_(row_(binade) + (negative ? column + negative_columns_ : column));
    return (magnitude | (negative ? sign_(magnitude) : Vec<u8>{})) & code_mask_;
  }

  Table<7> binade_;
  Table<6> base_, row_;
  Table<7> column_;
  Table<8> steps_;
  Table<7> sign_;
  Vec<u8> negative_columns_, code_mask_;
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_BINADE_ENCODER_H_
