#include <dlpack/dlpack.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

// Debian 12's header is older than versioned tensors. scripts/check-peers runs these tests with a
// current one.
#if !defined(DLPACK_MAJOR_VERSION)
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_FLAG_BITMASK_READ_ONLY 1u
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif
#if !defined(DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED)
#define DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED 4u
#endif

#include "numcast/dlpack.h"
#include "support/matchers.h"

namespace numcast {
namespace {

using T = PrimitiveType;
using Floats = std::vector<float>;
using Sizes = std::vector<std::int64_t>;
using test::IsInvalid;
using test::IsOk;

constexpr std::uint64_t kPadded = DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
constexpr DLDataType kF32 = {kDLFloat, 32, 1};
constexpr DLDataType kFp4 = {17, 4, 1};
constexpr DLDataType kFp4Pairs = {17, 4, 2};

class Dlpack : public testing::Test {
 protected:
  DLManagedTensorVersioned Tensor(void* data, DLDataType dtype, const Sizes& shape,
                                  const Sizes& strides = {}, std::uint64_t byte_offset = 0) {
    DLManagedTensorVersioned managed{};
    managed.version.major = 1;
    managed.dl_tensor = {data,       {kDLCPU, 0}, static_cast<int>(shape.size()),
                         dtype,      Keep(shape), Keep(strides),
                         byte_offset};
    return managed;
  }

  template <typename AnyTensor>
  static void ExpectHolds(const AnyTensor& tensor, const Sizes& shape, const Floats& values) {
    const absl::StatusOr<TensorView> view = ViewOfDlpack(tensor);
    ASSERT_TRUE(IsOk(view));
    ASSERT_THAT(view->shape, testing::ElementsAreArray(shape));
    Floats read(values.size());
    EXPECT_TRUE(IsOk(Cast(*view, {T::kF32, MutableArrayView(read).bytes, shape})));
    EXPECT_EQ(read, values);
  }

  float floats_[6] = {1, 2, 3, 4, 5, 6};
  std::uint8_t nibbles_[4] = {0x21, 0x43, 0x65, 0xa7};  // 0.5, 1, 1.5, 2, 3, 4, 6, -1

 private:
  std::int64_t* Keep(const Sizes& sizes) {
    return sizes.empty() ? nullptr : kept_.emplace_back(sizes).data();
  }

  std::vector<Sizes> kept_;
};

TEST_F(Dlpack, FollowsStridesAndTheByteOffset) {
  ExpectHolds(Tensor(floats_, kF32, {2, 3}).dl_tensor, {2, 3}, {1, 2, 3, 4, 5, 6});
  ExpectHolds(DLManagedTensor{Tensor(floats_, kF32, {2}).dl_tensor, nullptr, nullptr}, {2}, {1, 2});
  ExpectHolds(Tensor(floats_, kF32, {3, 2}, {1, 3}), {3, 2}, {1, 4, 2, 5, 3, 6});
  ExpectHolds(Tensor(floats_, kF32, {2}, {}, 4), {2}, {2, 3});
  ExpectHolds(Tensor(floats_, kF32, {2, 2}, {-2, 0}, 16), {2, 2}, {5, 5, 3, 3});
  ExpectHolds(Tensor(floats_, kF32, {}, {}, 8), {}, {3});
  ExpectHolds(Tensor(nullptr, kF32, {2, 0, 3}, {0, 0, 0}), {2, 0, 3}, {});
}

TEST_F(Dlpack, ReadsFp4WithOneLaneOrTwo) {
  const Floats all = {0.5, 1, 1.5, 2, 3, 4, 6, -1};
  ExpectHolds(Tensor(nibbles_, kFp4, {2, 4}), {2, 4}, all);
  ExpectHolds(Tensor(nibbles_, kFp4Pairs, {2, 2}), {2, 4}, all);
  ExpectHolds(Tensor(nibbles_, kFp4Pairs, {2, 2}, {2, 1}), {2, 4}, all);
  ExpectHolds(Tensor(nibbles_, kFp4Pairs, {2, 1}, {2, 9}), {2, 2}, {0.5, 1, 3, 4});
  ExpectHolds(Tensor(nibbles_, kFp4Pairs, {2, 2}, {1, 2}), {2, 2, 2},
              {0.5, 1, 3, 4, 1.5, 2, 6, -1});
  ExpectHolds(Tensor(nibbles_, kFp4Pairs, {}, {}, 1), {2}, {1.5, 2});
  ExpectHolds(Tensor(nibbles_, kFp4, {4}, {-1}, 2), {4}, {3, 2, 1.5, 1});
  ExpectHolds(Tensor(floats_, {kDLFloat, 32, 3}, {2}), {6}, {1, 2, 3, 4, 5, 6});
}

TEST_F(Dlpack, ObeysTheFlags) {
  DLManagedTensorVersioned tensor = Tensor(nibbles_, kFp4, {3});
  tensor.flags = kPadded | DLPACK_FLAG_BITMASK_READ_ONLY;
  ExpectHolds(tensor, {3}, {0.5, 1.5, 3});
  EXPECT_TRUE(IsInvalid(MutableViewOfDlpack(tensor), "read-only"));
  tensor.flags = kPadded;
  EXPECT_TRUE(IsOk(
      Cast(ViewOfDlpack(Tensor(floats_, kF32, {3})).value(), MutableViewOfDlpack(tensor).value())));
  EXPECT_EQ(std::vector(nibbles_, nibbles_ + 4), (std::vector<std::uint8_t>{2, 4, 5, 0xa7}));
  tensor.dl_tensor.dtype = kFp4Pairs;
  EXPECT_TRUE(IsInvalid(ViewOfDlpack(tensor), "2 lanes"));
}

TEST_F(Dlpack, NeedsMemoryThatTheCpuReads) {
  DLTensor tensor = Tensor(floats_, kF32, {2}).dl_tensor;
  for (const DLDeviceType device : {kDLCUDAHost, kDLROCMHost, kDLCUDAManaged}) {
    tensor.device.device_type = device;
    ExpectHolds(tensor, {2}, {1, 2});
  }
  for (const DLDeviceType device : {kDLCUDA, kDLOpenCL, kDLMetal, kDLROCM}) {
    tensor.device.device_type = device;
    EXPECT_TRUE(IsInvalid(ViewOfDlpack(tensor), "device type " + std::to_string(device)));
  }
}

// An older header's enum cannot hold the newest numbers, so this fills in the fields itself.
TEST_F(Dlpack, KnowsEveryDeviceTypeWithHostMemory) {
  internal::DlpackFields fields = internal::FieldsOf(Tensor(floats_, kF32, {2}).dl_tensor);
  std::vector<int> accepted;
  for (fields.device_type = 0; fields.device_type < 32; ++fields.device_type) {
    if (internal::ViewOf(fields).ok()) accepted.push_back(fields.device_type);
  }
  constexpr int kTpuHost = 20;
  EXPECT_EQ(accepted,
            (std::vector<int>{kDLCPU, kDLCUDAHost, kDLROCMHost, kDLCUDAManaged, kTpuHost}));
}

TEST_F(Dlpack, RefusesBadTensors) {
  const auto refuses = [](const DLManagedTensorVersioned& tensor, const char* text) {
    EXPECT_TRUE(IsInvalid(ViewOfDlpack(tensor), text));
    EXPECT_TRUE(IsInvalid(MutableViewOfDlpack(tensor), text));
  };
  refuses(Tensor(floats_, {kDLOpaqueHandle, 64, 1}, {1}), "kDLOpaqueHandle");
  refuses(Tensor(floats_, {17, 8, 1}, {1}), "type code 17, 8 bits");
  refuses(Tensor(floats_, {kDLFloat, 32, 0}, {1}), "0 lanes");
  refuses(Tensor(nullptr, kF32, {1}, {}, 8), "null");
  refuses(Tensor(floats_, kF32, {-1}), "negative");
  refuses(Tensor(floats_, kF32, Sizes(65, 1)), "65 dimensions");
  refuses(Tensor(floats_, kF32, {2}, {INT64_MAX}), "overflows");
  refuses(Tensor(floats_, kF32, {2}, {-(1LL << 54)}), "address space");
  refuses(Tensor(floats_, kF32, {2}, {}, UINT64_MAX), "byte_offset");
  refuses(Tensor(floats_, kFp4Pairs, {INT64_MAX}), "overflows");
  DLManagedTensorVersioned tensor = Tensor(floats_, kF32, {});
  tensor.dl_tensor.ndim = 1;
  refuses(tensor, "shape is null");
  tensor.dl_tensor.ndim = -1;
  refuses(tensor, "-1 dimensions");
  tensor.version.major = 2;
  refuses(tensor, "major version 2");
}

TEST_F(Dlpack, DescribesEveryType) {
  EXPECT_TRUE(IsInvalid(DlpackTypeOf(T::kF8E5M3FNU), "dlpack has no type for f8e5m3fnu"));
  for (const T type : kAllPrimitiveTypes) {
    if (type == T::kF8E5M3FNU) continue;
    for (const Encoding encoding :
         {Encoding(type), {type, ByteOrder::kNative, Packing::kOnePerByte}}) {
      std::uint64_t flags = kPadded;
      DLManagedTensorVersioned tensor = Tensor(floats_, DlpackTypeOf(encoding, &flags).value(), {});
      tensor.flags = flags;
      EXPECT_EQ(ViewOfDlpack(tensor).value().encoding, encoding) << ToString(encoding);
    }
  }
  const DLDataType bf16 = DlpackTypeOf(T::kBF16).value();
  EXPECT_EQ((Sizes{bf16.code, bf16.bits, bf16.lanes}), (Sizes{kDLBfloat, 16, 1}));
  const ByteOrder foreign =
      ByteOrder::kNative == ByteOrder::kBig ? ByteOrder::kLittle : ByteOrder::kBig;
  EXPECT_TRUE(IsInvalid(DlpackTypeOf({T::kF32, foreign}), "-endian"));
  EXPECT_TRUE(IsInvalid(DlpackTypeOf({T::kS4, foreign, Packing::kHighFirst}), "high-first"));
  EXPECT_TRUE(IsInvalid(DlpackTypeOf({T::kPred, foreign, Packing::kLowFirst}), "low-first"));
  EXPECT_TRUE(IsInvalid(DlpackTypeOf({T::kS4, foreign, Packing::kOnePerByte}), "padded flag"));
}

}  // namespace
}  // namespace numcast
