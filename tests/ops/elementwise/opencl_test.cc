// Runs OpenCL C's relational built-ins on a real device, and compares numcast's OpenCL-style forms
// and its bulk forms with them.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <memory>
#include <string>

#include "numcast/relational.h"
#include "numcast/scalar/opencl.h"
#include "ops/elementwise/reference.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

// The rows of results: fourteen predicates, select, bitselect, any and all.
constexpr std::size_t kRows = 18;
constexpr std::size_t kSelectRow = 14, kBitSelectRow = 15, kAnyRow = 16, kAllRow = 17;
constexpr std::size_t kWidths[] = {1, 2, 3, 4, 8, 16};

// F is the float type and I the integer of its size. Each work item takes 48 elements, as scalars
// and as vectors of each width.
constexpr std::size_t kElementsPerItem = 48;
constexpr char kSource[] = R"(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define vload(i, p) (p)[i]
#define vstore(value, i, p) ((p)[i] = (value))
#define PUT(N, value) vstore##N(value, 0, out + i + row++ * count)
#define RUN(N, WIDTH, BITS, MASK, BLOCK)                                            \
  for (size_t i = first; i < first + 48; i += WIDTH) {                              \
    size_t row = BLOCK * 18;                                                        \
    const JOIN(F, N) x = vload##N(0, a + i), y = vload##N(0, b + i);                \
    const MASK mask = vload##N(0, masks + i);                                       \
    PUT(N, isequal(x, y)); PUT(N, isnotequal(x, y)); PUT(N, isgreater(x, y));       \
    PUT(N, isgreaterequal(x, y)); PUT(N, isless(x, y)); PUT(N, islessequal(x, y));  \
    PUT(N, islessgreater(x, y)); PUT(N, isordered(x, y)); PUT(N, isunordered(x, y));\
    PUT(N, isfinite(x)); PUT(N, isinf(x)); PUT(N, isnan(x)); PUT(N, isnormal(x));   \
    PUT(N, signbit(x)); PUT(N, BITS(select(x, y, mask)));                           \
    PUT(N, BITS(bitselect(x, y, JOIN(JOIN(as_, F), N)(mask))));                     \
    PUT(N, (MASK)(any(mask))); PUT(N, (MASK)(all(mask)));                           \
  }
#define VECTORS(N, BLOCK) RUN(N, N, JOIN(JOIN(as_, I), N), JOIN(I, N), BLOCK)
kernel void relate(global const F* a, global const F* b, global const I* masks, global I* out) {
  const size_t first = get_global_id(0) * 48, count = get_global_size(0) * 48;
  RUN(, 1, JOIN(as_, I), I, 0)
  VECTORS(2, 1) VECTORS(3, 2) VECTORS(4, 3) VECTORS(8, 4) VECTORS(16, 5)
})";

template <typename Handle>
auto Owned(Handle* handle, cl_int (*release)(Handle*)) {
  return std::unique_ptr<Handle, cl_int (*)(Handle*)>(handle, release);
}

// The last of the four arrays receives the results.
void RunKernel(cl_device_id device, const char* options, std::size_t items,
               const std::array<absl::Span<std::byte>, 4>& arrays) {
  cl_int error = CL_SUCCESS;
  const auto context =
      Owned(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &error), clReleaseContext);
  ASSERT_EQ(error, CL_SUCCESS);
  const auto queue =
      Owned(clCreateCommandQueue(context.get(), device, 0, nullptr), clReleaseCommandQueue);
  const char* source = kSource;
  const auto program = Owned(clCreateProgramWithSource(context.get(), 1, &source, nullptr, nullptr),
                             clReleaseProgram);
  error = clBuildProgram(program.get(), 1, &device, options, nullptr, nullptr);
  std::string log(1 << 20, '\0');
  clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                        nullptr);
  ASSERT_EQ(error, CL_SUCCESS) << log.c_str();

  const auto kernel = Owned(clCreateKernel(program.get(), "relate", nullptr), clReleaseKernel);
  std::vector<decltype(Owned(cl_mem{}, clReleaseMemObject))> buffers;
  for (cl_uint i = 0; i < arrays.size(); ++i) {
    cl_mem buffer = clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, arrays[i].size(),
                                   arrays[i].data(), nullptr);
    buffers.push_back(Owned(buffer, clReleaseMemObject));
    ASSERT_EQ(clSetKernelArg(kernel.get(), i, sizeof(cl_mem), &buffer), CL_SUCCESS);
  }
  const std::size_t group = 1;
  ASSERT_EQ(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &items, &group, 0,
                                   nullptr, nullptr),
            CL_SUCCESS);
  ASSERT_EQ(clEnqueueReadBuffer(queue.get(), buffers[3].get(), CL_TRUE, 0, arrays[3].size(),
                                arrays[3].data(), 0, nullptr, nullptr),
            CL_SUCCESS);
}

template <typename F, typename I>
class Comparison {
 public:
  void Run(cl_device_id device, const char* options) {
    MakeInputs();
    theirs_.resize(std::size(kWidths) * kRows * a_.size());
    const auto bytes = [](MutableArrayView view) { return view.bytes; };
    ASSERT_NO_FATAL_FAILURE(RunKernel(device, options, a_.size() / kElementsPerItem,
                                      {bytes(a_), bytes(b_), bytes(masks_), bytes(theirs_)}));
    CheckOpenClStyle(std::make_index_sequence<std::size(kWidths)>());
    ForEachBackend([this] { CheckBulk(); });
  }

 private:
  void MakeInputs() {
    const Codes values = EdgeCodes(kPrimitiveTypeOf<F>);
    for (const u64 a : values) {
      for (const u64 b : values) {
        a_.push_back(FromBits<F>(a));
        b_.push_back(FromBits<F>(b));
      }
    }
    a_.resize((a_.size() / kElementsPerItem + 1) * kElementsPerItem);
    b_.resize(a_.size());
    // Runs of one sign, so that any and all of wide vectors are both true and false.
    std::mt19937_64 random(1);
    bool negative = false;
    while (masks_.size() < a_.size()) {
      negative ^= random() % 12 == 0;
      const auto size = Pick<I>({0, 1, static_cast<I>(random() >> (65 - 8 * sizeof(I)))}, random);
      masks_.push_back(negative ? ~size : size);
    }
  }

  absl::Span<const I> Theirs(std::size_t block, std::size_t row) const {
    return absl::MakeSpan(theirs_).subspan((block * kRows + row) * a_.size(), a_.size());
  }

  template <std::size_t... kBlock>
  void CheckOpenClStyle(std::index_sequence<kBlock...>) const {
    (CheckWidth<kWidths[kBlock]>(kBlock), ...);
  }

  template <std::size_t kWidth>
  void CheckWidth(std::size_t block) const {
    using namespace opencl;
    using Floats = std::conditional_t<kWidth == 1, F, Vector<F, kWidth>>;
    using Mask = std::conditional_t<kWidth == 1, I, Vector<I, kWidth>>;
    for (std::size_t i = 0; i < a_.size(); i += kWidth) {
      Floats x, y, mask_bits;
      Mask mask;
      std::memcpy(&x, &a_[i], sizeof(x));
      std::memcpy(&y, &b_[i], sizeof(y));
      std::memcpy(&mask, &masks_[i], sizeof(mask));
      std::memcpy(&mask_bits, &mask, sizeof(mask));
      const Mask ours[] = {isequal(x, y),
                           isnotequal(x, y),
                           isgreater(x, y),
                           isgreaterequal(x, y),
                           isless(x, y),
                           islessequal(x, y),
                           islessgreater(x, y),
                           isordered(x, y),
                           isunordered(x, y),
                           isfinite(x),
                           isinf(x),
                           isnan(x),
                           isnormal(x),
                           signbit(x),
                           __builtin_bit_cast(Mask, select(x, y, mask)),
                           __builtin_bit_cast(Mask, bitselect(x, y, mask_bits))};
      for (std::size_t row = 0; row < std::size(ours); ++row) {
        ASSERT_EQ(std::memcmp(&ours[row], &Theirs(block, row)[i], sizeof(Mask)), 0)
            << "row " << row << " of width " << kWidth << " at " << a_[i] << ", " << b_[i];
      }
      ASSERT_EQ(any(mask), Theirs(block, kAnyRow)[i]);
      ASSERT_EQ(all(mask), Theirs(block, kAllRow)[i]);
    }
  }

  // Masks are the results of vectors, and preds those of scalars.
  void CheckBulk() const {
    using Out = MutableArrayView;
    absl::Status (*const binary[])(ArrayView, ArrayView, Out) = {
        IsEqual,     IsNotEqual,    IsGreater, IsGreaterEqual, IsLess,
        IsLessEqual, IsLessGreater, IsOrdered, IsUnordered};
    absl::Status (*const unary[])(ArrayView, Out) = {IsFinite, IsInf, IsNaN, IsNormal, SignBit};
    constexpr std::size_t kWidest = std::size(kWidths) - 1;
    std::vector<I> ours(a_.size());
    Bytes preds(a_.size());
    for (std::size_t row = 0; row < kSelectRow; ++row) {
      for (const Out out : {Out(ours), Out(Type::kPred, absl::MakeSpan(preds), preds.size())}) {
        ASSERT_TRUE(IsOk(row < std::size(binary) ? binary[row](a_, b_, out)
                                                 : unary[row - std::size(binary)](a_, out)));
      }
      EXPECT_TRUE(Theirs(kWidest, row) == ours) << "row " << row;
      EXPECT_TRUE(SameBytes(
          preds, Encode(Type::kPred, Codes(Theirs(0, row).begin(), Theirs(0, row).end()))))
          << "row " << row;
    }
    const Out floats(kPrimitiveTypeOf<F>, Out(ours).bytes, ours.size());
    ASSERT_TRUE(IsOk(Select(a_, b_, masks_, floats)));
    EXPECT_TRUE(Theirs(kWidest, kSelectRow) == ours);
    ASSERT_TRUE(
        IsOk(BitSelect(a_, b_, {floats.encoding, ArrayView(masks_).bytes, floats.count}, floats)));
    EXPECT_TRUE(Theirs(kWidest, kBitSelectRow) == ours);
    for (std::size_t i = 0; i < masks_.size(); i += kWidths[kWidest]) {
      const auto lanes = absl::MakeSpan(masks_).subspan(i, kWidths[kWidest]);
      ASSERT_EQ(Any(lanes).value(), Theirs(kWidest, kAnyRow)[i] == 1);
      ASSERT_EQ(All(lanes).value(), Theirs(kWidest, kAllRow)[i] == 1);
    }
  }

  std::vector<F> a_, b_;
  std::vector<I> masks_, theirs_;
};

TEST(OpenCl, AgreesOnScalarsAndVectors) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) != CL_SUCCESS) {
    GTEST_SKIP() << "there is no OpenCL device for the CPU; scripts/check-opencl installs PoCL";
  }
  Comparison<float, std::int32_t>().Run(device, "-w -DF=float -DI=int");
  Comparison<double, std::int64_t>().Run(device, "-w -DF=double -DI=long");
}

}  // namespace
}  // namespace numcast::test
