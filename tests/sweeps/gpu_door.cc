// Runs a case through the kernels of numcast::cuda, as the simulator runs them.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "numcast/cuda.h"
#include "ops/quantize/arrays.h"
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
  return c.is_plain && c.shape.value_stride == 0 && c.shape.element_stride == 0 &&
         c.options.scale_rule != ScaleRule::kSearch &&
         (type == PrimitiveType::kF32 || type == PrimitiveType::kBF16 ||
          type == PrimitiveType::kF16) &&
         cuda::QuantizedSizes(c.scheme, c.shape, size).ok();
}

float LargestOf(const Buffer& values) {
  double largest = 0;
  for (std::size_t i = 0; i < values.In().count; ++i) {
    const double size = std::fabs(ValueOf(values.In().encoding.type, values.Get(i)));
    if (std::isnan(size)) return FromBits<float>(0x7fc00000);
    largest = std::max(largest, size);
  }
  return static_cast<float>(largest);
}

// The bits of the case's seed choose among the ways to make one call.
bool Run(const Case& c, Arrays& a, bool is_reversed) {
  if (!SuitsTheGpu(c)) return false;
  const auto chooses = [&](int bit) { return (c.options.seed >> (8 + bit) & 1) != 0; };
  simulator::settings = {is_reversed};
  simulator::settings.processors = chooses(0) ? 1 : 132;
  float largest = 0;
  const MutableArrayView tensor_scale = absl::MakeSpan(&a.tensor_scale, 1);
  const OnDevice values(c.values.In()), elements(a.elements.In()), scales(a.scales.In()),
      decoded(a.decoded.In()), factor(tensor_scale), gathered(absl::MakeSpan(&largest, 1)),
      seed(absl::MakeSpan(&c.options.seed, 1));
  const cuda::MutableQuantizedView parts = {elements.data(), scales.data(),
                                            reinterpret_cast<float*>(factor.data())};
  cuda::QuantizeOptions options = {c.options};
  options.are_scales_given = c.start != Start::kValues;
  options.is_tensor_scale_given = options.tensor_scale && chooses(1);
  if (options.is_tensor_scale_given) {
    options.tensor_scale.reset();
  } else if (c.scheme.has_tensor_scale && c.start != Start::kAnyElements) {
    *parts.tensor_scale = -1;
  }
  if (chooses(2)) options.largest = reinterpret_cast<float*>(gathered.data());
  if (chooses(3)) {
    options.device_seed = reinterpret_cast<std::uint64_t*>(seed.data());
    options.seed = 0;
  }
  const auto expect_ok = [](const cuda::Status& status) { EXPECT_EQ(status.message, ""); };
  cuda::QuantizePlan plan;
  if (chooses(4)) {
    expect_ok(cuda::QuantizePlan::Create(c.scheme, c.values.In().encoding, options, plan));
  }
  if (c.start != Start::kAnyElements) {
    expect_ok(chooses(4)
                  ? plan.QuantizeUnchecked(values.data(), c.shape, parts, nullptr)
                  : cuda::Quantize(c.scheme, values.view(), c.shape, parts, nullptr, options));
    if (options.largest != nullptr) {
      EXPECT_EQ(ToBits(*options.largest), ToBits(LargestOf(c.values)));
    }
  }
  expect_ok(chooses(4)
                ? plan.DequantizeUnchecked(parts, c.shape, decoded.data(), nullptr)
                : cuda::Dequantize(c.scheme, parts, c.shape, decoded.view(), nullptr, c.cast));
  elements.CopyTo(a.elements.Out());
  scales.CopyTo(a.scales.Out());
  decoded.CopyTo(a.decoded.Out());
  factor.CopyTo(tensor_scale);
  return true;
}

}  // namespace

bool RunOnSimulatedGpu(const Case& c, Arrays& arrays) { return Run(c, arrays, false); }
bool RunOnReversedGpu(const Case& c, Arrays& arrays) { return Run(c, arrays, true); }

}  // namespace numcast::test
