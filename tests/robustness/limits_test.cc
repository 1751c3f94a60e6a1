// Input at each limit of docs/limits.md is taken, and input past it is refused, in a process that
// has 256 MB of address space. The largest inputs fill over half of that, so they cannot be copied.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/base/config.h"
#include "c_api/calls.h"
#include "numcast/internal/dlpack_fields.h"
#include "numcast/numcast.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Sizes = std::vector<std::int64_t>;

class Limits : public testing::Test {
 protected:
  [[maybe_unused]] static constexpr std::size_t kCap = 256'000'000;
  static constexpr std::size_t kHugeBytes = 130'000'000;

  Limits() {
    getrlimit(RLIMIT_AS, &before_);
    // A sanitizer has reserved terabytes already.
#if !defined(ABSL_HAVE_ADDRESS_SANITIZER) && !defined(ABSL_HAVE_THREAD_SANITIZER)
    rlimit capped = {kCap, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
    getrlimit(RLIMIT_AS, &capped);
    if (capped.rlim_cur == kCap) {  // qemu ignores the request.
      void* volatile too_much = std::malloc(kCap);
      EXPECT_EQ(too_much, nullptr);
      std::free(too_much);
    }
#endif
  }
  ~Limits() override { setrlimit(RLIMIT_AS, &before_); }

  static absl::Span<const std::byte> BytesOf(const std::string& text) {
    return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
  }

  // A .npy file of version 2.0, whose header is padded to `length`.
  static std::string Npy(const std::string& descr, const std::string& shape, std::size_t length) {
    std::string file = std::string("\x93NUMPY\2") + '\0';
    for (int i = 0; i < 4; ++i) file += static_cast<char>(length >> 8 * i);
    file += "{'descr': " + descr + ", 'fortran_order': False, 'shape': (" + shape + ")}";
    file.resize(kNpyPrefixSize + length, ' ');
    return file;
  }

  std::byte in_[16] = {}, out_[16] = {};

 private:
  rlimit before_ = {};
};

TEST_F(Limits, Dimensions) {
  for (const std::size_t rank : {kMaxRank, kMaxRank + 1, kHugeBytes / 8}) {
    const Sizes shape(rank, 1);
    internal::DlpackFields dlpack = {1, 0, in_, 1, static_cast<int>(rank), {1, 8, 1}, shape.data()};
    std::vector<absl::Status> statuses = {ElementCount(Type::kU8, shape).status(),
                                          TensorView::FromPointer(Type::kU8, in_, shape).status(),
                                          internal::ViewOf(dlpack).status()};
    // These own their shapes.
    if (rank <= kMaxRank + 1) {
      statuses.push_back(
          Cast(TensorView(Type::kU8, in_, shape), MutableTensorView(Type::kU8, out_, shape)));
      statuses.push_back(FormatNpyHeader({Type::kU8, false, shape}).status());
    }
    const numcast_tensor from = {{NUMCAST_TYPE_U8, 0, 0}, in_, 1, rank, shape.data(), nullptr, 0};
    const numcast_mutable_tensor to = {from.encoding, out_, 1, rank, shape.data(), nullptr, 0};
    const numcast_status c_status = numcast_cast_tensor(&from, &to, nullptr);

    const std::string why = std::to_string(rank) + " dimensions";
    for (const absl::Status& status : statuses) {
      EXPECT_TRUE(rank == kMaxRank ? IsOk(status) : IsInvalid(status, why));
    }
    EXPECT_TRUE(rank == kMaxRank ? c_status == NUMCAST_OK : bool{Fails(c_status, why)});
  }
}

TEST_F(Limits, SizeOfAShape) {
  constexpr std::int64_t kMost = PTRDIFF_MAX / 4;
  EXPECT_TRUE(IsOk(ElementCount(Type::kF32, {kMost})));
  EXPECT_TRUE(IsInvalid(ElementCount(Type::kF32, {kMost + 1}), "overflows"));
  EXPECT_TRUE(IsInvalid(ElementCount(Type::kU1, {PTRDIFF_MAX, 2}), "overflows"));
  EXPECT_TRUE(IsInvalid(ElementCount(Type::kU1, Sizes(kMaxRank, 2)), "overflows"));
}

TEST_F(Limits, ReachOfStrides) {
  constexpr std::int64_t kReach = std::int64_t{1} << 55;
  EXPECT_TRUE(IsOk(TensorView::FromPointer(Type::kU8, in_, {2}, {kReach - 1})));
  EXPECT_TRUE(IsInvalid(TensorView::FromPointer(Type::kU8, in_, {2}, {kReach}), "overflows"));
  EXPECT_TRUE(IsInvalid(
      Cast(TensorView(Type::kU8, in_, {1}, {}, kReach), MutableTensorView(Type::kU8, out_, {1})),
      "overflows"));
  // One broadcast element could otherwise be cast for years.
  const Sizes shape = {1 << 30, 1 << 30};
  EXPECT_TRUE(IsInvalid(Cast(TensorView(Type::kU8, in_, shape, {0, 0}),
                             MutableTensorView(Type::kU8, out_, shape, {0, 0})),
                        "overlaps itself"));
}

TEST_F(Limits, CountsThatNoBufferHolds) {
  for (const std::size_t count : {SIZE_MAX, SIZE_MAX / 4 + 2, std::size_t{1} << 30}) {
    const std::string why = std::to_string(count) + " elements";
    const ArrayView floats(Type::kF32, in_, count), words(Type::kU32, in_, count);
    const MutableArrayView out(Type::kF32, out_, count);
    const MutableArrayView elements(Type::kF4E2M1FN, out_, count);
    const MutableArrayView scales(Type::kF8E8M0FNU, in_, ScaleCount(kMxFp4, count));
    for (const absl::Status& status :
         {Cast(floats, out), floats.Slice(0, count).status(), Divide(floats, floats, out),
          PopulationCount(words, {Type::kU32, out_, count}),
          IsNaN(floats, {Type::kPred, out_, count}), ReduceMax(floats, {Type::kF32, out_, 1}),
          CountSetBits(words).status(), Any(words).status(),
          QuantizeLinear(floats, {Type::kF32, in_, 1}, std::nullopt, elements),
          DequantizeLinear(elements, {Type::kF32, in_, 1}, std::nullopt, out)}) {
      EXPECT_TRUE(IsInvalid(status, why));
    }
    for (const absl::Status& status :
         {NvFp4TensorScale(floats).status(), QuantizeFlat(kMxFp4, floats, elements, scales),
          DequantizeFlat(kMxFp4, elements, scales, out)}) {
      EXPECT_TRUE(IsInvalid(status, count > PTRDIFF_MAX ? "is too large" : why));
    }
  }
}

TEST_F(Limits, NpyHeaders) {
  const auto parse = [](const std::string& file) { return ParseNpyHeader(BytesOf(file)); };
  EXPECT_TRUE(IsOk(parse(Npy("'<f4'", "", kMaxNpyHeaderLength))));
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", "", kMaxNpyHeaderLength + 1)), "limit of 64 KiB"));
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", "", kHugeBytes)), "limit of 64 KiB"));
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", "", 99).replace(8, 4, 4, '\xff')), "limit of 64 KiB"));

  std::string ones;
  for (int i = 0; i < 30000; ++i) ones += "1,";
  const std::string nested(60000, '(');
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", ones, kMaxNpyHeaderLength)), "30000 dimensions"));
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", nested, kMaxNpyHeaderLength)), "a size in shape"));
  EXPECT_TRUE(IsInvalid(parse(Npy(nested, "", kMaxNpyHeaderLength)), "subarray"));
  EXPECT_TRUE(IsInvalid(parse(Npy("'<f4'", std::string(999, '9') + ",", 2000)), "overflows"));
}

TEST_F(Limits, LengthOfABufferFormat) {
  std::string format = "f" + std::string(kMaxBufferFormatLength - 1, ' ');
  EXPECT_TRUE(IsOk(ParseBufferFormat(format)));
  EXPECT_TRUE(IsInvalid(ParseBufferFormat(format + ' '), "limit of 65536"));
}

TEST_F(Limits, HugeNamesGetShortMessages) {
  for (const char filler : {'9', ' ', '\xff'}) {
    std::string text(kHugeBytes, filler);
    text[0] = 'f';
    for (const absl::Status& status :
         {ParseNumpyDescriptor(text).status(), ParseBufferFormat(text).status(),
          DtypeFromName(Framework::kOnnx, text).status(),
          OnnxCastOptions(Type::kF8E8M0FNU, true, text).status()}) {
      EXPECT_TRUE(IsInvalid(status, "...'"));
      EXPECT_LT(status.message().size(), 500U);
    }
    numcast_type type = 0;
    EXPECT_TRUE(Fails(numcast_type_from_name(text.c_str(), &type), "...' names no type"));
  }
}

TEST_F(Limits, SizeOfAnOptionStruct) {
  const numcast_array from = {{NUMCAST_TYPE_U8, 0, 0}, in_, 1, 1};
  const numcast_mutable_array to = {from.encoding, out_, 1, 1};
  numcast_cast_options options[NUMCAST_MAX_OPTIONS_SIZE / sizeof(numcast_cast_options) + 1] = {};
  options->struct_size = NUMCAST_MAX_OPTIONS_SIZE;
  EXPECT_EQ(numcast_cast(&from, &to, options), NUMCAST_OK);
  for (const std::size_t size : {options->struct_size + 1, SIZE_MAX}) {
    options->struct_size = size;
    EXPECT_TRUE(Fails(numcast_cast(&from, &to, options), "struct_size"));
  }
}

}  // namespace
}  // namespace numcast::test
