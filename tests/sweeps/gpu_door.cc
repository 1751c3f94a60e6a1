// Runs a case through the kernels of numcast::cuda, as the simulator runs them.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "numcast/cuda.h"
#include "sweeps/doors.h"

namespace numcast::test {
namespace {

// A copy of an array in the simulated device's memory, at the same alignment.
class OnDevice {
 public:
  explicit OnDevice(const ArrayView& view)
      : view_(view), offset_(reinterpret_cast<std::uintptr_t>(view.bytes.data()) % 16) {
    EXPECT_EQ(cudaMalloc(&memory_, offset_ + view.bytes.size()), cudaSuccess);
    std::copy(view.bytes.begin(), view.bytes.end(), data());
  }
  ~OnDevice() { cudaFree(memory_); }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;

  std::byte* data() const { return static_cast<std::byte*>(memory_) + offset_; }
  cuda::MutableArrayView view() const { return {view_.encoding, data(), view_.count}; }
  void CopyTo(const MutableArrayView& host) const {
    std::copy_n(data(), host.bytes.size(), host.bytes.begin());
  }

 private:
  ArrayView view_;
  std::size_t offset_;
  void* memory_ = nullptr;
};

bool SuitsTheGpu(const Case& c) {
  const PrimitiveType type = c.values.In().encoding.type;
  cuda::QuantizedSize size;
  return c.is_plain && c.start != Start::kValuesAndScales && c.shape.value_stride == 0 &&
         c.shape.element_stride == 0 && c.options.scale_rule != ScaleRule::kSearch &&
         c.options.quotient.value_or(QuotientRule::kExact) == QuotientRule::kExact &&
         (type == PrimitiveType::kF32 || type == PrimitiveType::kBF16 ||
          type == PrimitiveType::kF16) &&
         cuda::QuantizedSizes(c.scheme, c.shape, size).ok();
}

}  // namespace

bool RunOnSimulatedGpu(const Case& c, Arrays& a) {
  if (!SuitsTheGpu(c)) return false;
  simulator::settings = {/*is_reversed=*/c.options.seed % 2 == 0};
  const MutableArrayView tensor_scale = absl::MakeSpan(&a.tensor_scale, 1);
  const OnDevice values(c.values.In()), elements(a.elements.In()), scales(a.scales.In()),
      decoded(a.decoded.In()), factor(tensor_scale);
  const cuda::MutableQuantizedView parts = {elements.data(), scales.data(),
                                            reinterpret_cast<float*>(factor.data())};
  cuda::Status status;
  if (c.start == Start::kValues) {
    // A given tensor scale comes from the host or lies on the device.
    cuda::QuantizeOptions options = {c.options};
    options.is_tensor_scale_given = options.tensor_scale && c.options.seed % 4 < 2;
    if (options.is_tensor_scale_given) {
      options.tensor_scale.reset();
    } else if (c.scheme.has_tensor_scale) {
      *parts.tensor_scale = -1;
    }
    status = cuda::Quantize(c.scheme, values.view(), c.shape, parts, nullptr, options);
  }
  if (status.ok())
    status = cuda::Dequantize(c.scheme, parts, c.shape, decoded.view(), nullptr, c.cast);
  EXPECT_TRUE(status.ok()) << status.message;
  elements.CopyTo(a.elements.Out());
  scales.CopyTo(a.scales.Out());
  decoded.CopyTo(a.decoded.Out());
  factor.CopyTo(tensor_scale);
  return true;
}

}  // namespace numcast::test
