// More elements than 32 bits can count, on the active back end. Each test touches 512 MiB.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "numcast/cast.h"
#include "numcast/reduction.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

class PastTwoToThe32 : public testing::Test {
 protected:
  // A whole byte of packed bits, and three bits more.
  static constexpr auto kCount = static_cast<std::size_t>((std::uint64_t{1} << 32) + 8 * 1001 + 3);
  static constexpr std::size_t kBytes = kCount / 8 + 1;

  void SetUp() override {
    if (sizeof(std::size_t) < 8 || std::getenv("NUMCAST_TEST_THINNING") != nullptr) {
      GTEST_SKIP() << "needs 64-bit addresses, and is too slow for an emulator";
    }
  }

  const GuardedBuffer packed_{kBytes};
  const absl::Span<std::byte> bits_ = packed_.Back(kBytes);
};

TEST_F(PastTwoToThe32, BitsChangeTheirPackingInPlace) {
  // A prime period, so that an index that wraps lands on other values.
  constexpr std::size_t kPeriod = 65521;
  std::vector<std::byte> pattern(kPeriod), reversed(kPeriod);
  for (std::size_t i = 0; i < kPeriod; ++i) {
    pattern[i] = static_cast<std::byte>(i * i / 7);
    for (int bit = 0; bit < 8; ++bit)
      reversed[i] |= (pattern[i] >> bit & std::byte{1}) << (7 - bit);
  }
  for (std::size_t at = 0; at < kBytes; at += kPeriod) {
    std::memcpy(&bits_[at], pattern.data(), std::min(kPeriod, kBytes - at));
  }
  bits_.back() = std::byte{0xfb};

  const Encoding high_first(PrimitiveType::kPred, ByteOrder::kNative, Packing::kHighFirst);
  ASSERT_TRUE(IsOk(Cast({PrimitiveType::kS1, bits_, kCount}, {high_first, bits_, kCount})));
  for (std::size_t at = 0; at < kBytes - 1; at += kPeriod) {
    ASSERT_EQ(std::memcmp(&bits_[at], reversed.data(), std::min(kPeriod, kBytes - 1 - at)), 0)
        << at;
  }
  EXPECT_EQ(bits_.back(), std::byte{0xc0});
}

TEST_F(PastTwoToThe32, BytesBecomeBits) {
  // Pages that are never written take no memory.
  const GuardedBuffer sparse(kCount);
  const absl::Span<std::byte> bytes = sparse.Back(kCount);
  const std::size_t marks[] = {5, kCount / 2, UINT32_MAX, std::size_t{UINT32_MAX} + 9, kCount - 1};
  for (const std::size_t mark : marks) bytes[mark] = std::byte{1};
  std::memset(bits_.data(), 0xff, kBytes);

  const MutableArrayView result(PrimitiveType::kU1, bits_, kCount);
  ASSERT_TRUE(IsOk(Cast({PrimitiveType::kU8, bytes, kCount}, result)));
  for (const std::size_t mark : marks) EXPECT_EQ(bits_[mark / 8], std::byte{1} << mark % 8);
  EXPECT_EQ(CountSetBits(result).value(), std::size(marks));
}

}  // namespace
}  // namespace numcast::test
