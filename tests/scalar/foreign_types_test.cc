// Other libraries' and compilers' types, after one line of PrimitiveTypeOf.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "numcast/cast.h"
#include "numcast/core.h"
#include "support/matchers.h"
#include "support/oracle.h"

#if defined(NUMCAST_TEST_EIGEN)
#include <Eigen/Core>

template <>
struct numcast::PrimitiveTypeOf<Eigen::half> : TypeConstant<PrimitiveType::kF16> {};
template <>
struct numcast::PrimitiveTypeOf<Eigen::bfloat16> : TypeConstant<PrimitiveType::kBF16> {};
#endif

// GCC 12 has _Float16 in C++ only for x86.
#if defined(__FLT16_MAX__) && (defined(__SSE2__) || defined(__clang__) || __GNUC__ >= 13)
#define NUMCAST_TEST_FLOAT16
template <>
struct numcast::PrimitiveTypeOf<_Float16> : TypeConstant<PrimitiveType::kF16> {};
#endif

#if defined(__BFLT16_MAX__) || (defined(__x86_64__) && __clang_major__ >= 17)
#define NUMCAST_TEST_BF16
template <>
struct numcast::PrimitiveTypeOf<__bf16> : TypeConstant<PrimitiveType::kBF16> {};
#endif

namespace runtime {
struct Half {
  std::uint16_t x;
};
enum class Nibble : std::uint8_t {};
}  // namespace runtime

template <>
struct numcast::PrimitiveTypeOf<runtime::Half> : TypeConstant<PrimitiveType::kF16> {};
template <>
struct numcast::PrimitiveTypeOf<runtime::Nibble> : TypeConstant<PrimitiveType::kS4> {};

namespace numcast::test {
namespace {

static_assert(kPrimitiveTypeOf<const runtime::Half> == PrimitiveType::kF16);

template <typename T>
void CheckConvertAndViews() {
  constexpr PrimitiveType kType = kPrimitiveTypeOf<T>;
  std::vector<double> doubles;
  for (const std::uint64_t code : HardInputs(PrimitiveType::kF64, kType)) {
    doubles.push_back(FromBits<double>(code));
  }
  std::vector<T> values(doubles.size());
  std::vector<float> floats(doubles.size());
  ASSERT_TRUE(IsOk(Cast(doubles, values)));
  ASSERT_TRUE(IsOk(Cast(values, floats)));
  for (std::size_t i = 0; i < doubles.size(); ++i) {
    const std::uint64_t code = Oracle(PrimitiveType::kF64, kType, ToBits(doubles[i])).Result();
    const std::uint64_t wide = Oracle(kType, PrimitiveType::kF32, code).Result();
    ASSERT_EQ(ToBits(values[i]), code);
    ASSERT_EQ(ToBits(Convert<T>(doubles[i])), code);
    ASSERT_EQ(ToBits(floats[i]), wide);
    ASSERT_EQ(ToBits(Convert<float>(values[i])), wide);
  }
}

// The type's own conversions read and write the same values.
template <typename T>
void CheckBesideItsOwnConversions() {
  CheckConvertAndViews<T>();
  for (const float x : {0.1f, -3.14159f, 1000.3f, 0x1.8p-20f}) {
    EXPECT_EQ(ToBits(Convert<T>(x)), ToBits(static_cast<T>(x)));
    EXPECT_EQ(static_cast<float>(Convert<T>(x)), Convert<float>(static_cast<T>(x)));
  }
  EXPECT_EQ(static_cast<float>(Divide(Convert<T>(3), Convert<T>(4))), 0.75f);
}

TEST(ForeignTypes, AStructAndAnEnum) {
  CheckConvertAndViews<runtime::Half>();
  CheckConvertAndViews<runtime::Nibble>();
  EXPECT_EQ(Convert<runtime::Half>(1.0f).x, 0x3c00);
  EXPECT_EQ(Convert<runtime::Nibble>(-3), runtime::Nibble{0x0d});
  EXPECT_EQ(ToBits(runtime::Nibble{0xfd}), 0x0d);
}

#if defined(NUMCAST_TEST_EIGEN)
TEST(ForeignTypes, Eigen) {
  CheckBesideItsOwnConversions<Eigen::half>();
  CheckBesideItsOwnConversions<Eigen::bfloat16>();

  const Eigen::Vector3f floats(1.5f, -2, 1e9f);
  Eigen::Matrix<Eigen::half, 3, 1> halves;
  ASSERT_TRUE(IsOk(Cast(floats, halves)));
  EXPECT_EQ(halves.cast<float>(), Eigen::Vector3f(1.5f, -2, INFINITY));
}
#endif

#if defined(NUMCAST_TEST_FLOAT16)
TEST(ForeignTypes, TheCompilersFloat16) { CheckBesideItsOwnConversions<_Float16>(); }
#endif

// Clang's own conversions of this type need a runtime library that not every system has. Without
// optimization it calls that even to move a value.
#if defined(NUMCAST_TEST_BF16) && (defined(__OPTIMIZE__) || !defined(__clang__))
TEST(ForeignTypes, TheCompilersBFloat16) { CheckConvertAndViews<__bf16>(); }
#endif

TEST(Views, ComeFromAPointerAndACount) {
  const float floats[] = {1, -2, 7};
  unsigned char nibbles[] = {0, 0, 0x55};
  const auto from = ArrayView::FromPointer(PrimitiveType::kF32, floats, 3);
  const auto to = MutableArrayView::FromPointer(PrimitiveType::kS4, nibbles, 3);
  EXPECT_EQ(from.bytes.size(), 12u);
  EXPECT_EQ(to.bytes.size(), 2u);
  ASSERT_TRUE(IsOk(Cast(from, to)));
  EXPECT_EQ(std::vector<int>(nibbles, nibbles + 3), (std::vector<int>{0xe1, 0x07, 0x55}));

  EXPECT_TRUE(IsInvalid(Cast(ArrayView::FromPointer(PrimitiveType::kF32, nullptr, 3), to), "null"));
  EXPECT_TRUE(IsInvalid(Cast(ArrayView::FromPointer(PrimitiveType::kF32, floats, SIZE_MAX), to),
                        "overflows"));
}

}  // namespace
}  // namespace numcast::test
