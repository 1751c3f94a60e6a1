// Casts and quantization of arrays on an NVIDIA GPU, with the CPU's bits. Link numcast::cuda, which
// needs no Abseil. Any C++ compiler can read this header.
//
//   cuda::Status status = cuda::Cast({floats, count}, {halves, count}, stream);
//
// A call checks its arguments, puts its work on the stream, and returns. It allocates nothing,
// never waits, and can be captured in a graph. Arrays have any length and alignment.
//
// The fast kernels need the native byte order, the default packing, and arrays that are aligned to
// 16 bytes. Casts and counts also take slices of such arrays that start at the same index. They
// cover these cases, and a much slower general kernel takes the rest:
//
//   Cast        The default rounding: among f32, bf16 and f16; between those and f8e4m3fn, f8e5m2,
//               their fnuz types or fp4; f64 to f32 and bf16; f32 to f64 and s8; s8, u8 and s64 to
//               f32; among integers of 8 bits or more; and to the same type. Stochastic rounding:
//               f32 to bf16, and f32, bf16 or f16 to f8e4m3fn, f8e5m2 or fp4.
//   Quantize    mxfp8e4m3, mxfp8e5m2, mxfp4 and nvfp4. Also s8, f8e4m3fn, f8e5m2 and f8e4m3fnuz
//               under f32 scales by tensor, row, group of 16 to 512 or tile of 128 x 128, and the
//               two OCP types of fp8 under f8e8m0fnu in such groups and tiles. The rounding is
//               nearest-even with any quotient or, except to s8 and f8e4m3fnuz, stochastic with the
//               exact one. A group is a power of two, and a row of elements a multiple of 16. If
//               transposed, a group is at most 128, and the number of rows a multiple of 8.
//   Dequantize  The same schemes, to nearest-even and without kSaturate.
//   Divide      Nearest-even, up, down and toward zero.
//
// Stochastic rounding is slow under an odd first_index.
//
// A fast Quantize is one launch that reads the values once, unless it computes a scale from more
// values than a block can read: a tensor scale, or that of a transposed row, or of a row or tensor
// of over 65,536 values. It then reads them twice. A tensor scale from the host adds a launch too.
#ifndef NUMCAST_CUDA_H_
#define NUMCAST_CUDA_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "numcast/core.h"

namespace numcast::cuda {

struct PlannedCall;

// cudaErrorInvalidValue for a bad argument, in which case no work has started, and else what the
// runtime said of a launch.
struct [[nodiscard]] Status {
  bool ok() const { return code == cudaSuccess; }

  cudaError_t code = cudaSuccess;
  std::string message;
};

// The most values of one call.
inline constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 38;

// `count` elements in memory that the current device can reach. The caller vouches for its size.
template <typename Void>
struct BasicView {
  BasicView(Encoding element_encoding, Void* first, std::size_t element_count)
      : encoding(element_encoding), data(first), count(element_count) {}

  // A narrow value type takes a byte.
  template <typename T, std::enable_if_t<IsValid(kPrimitiveTypeOf<T>), int> = 0>
  BasicView(T* first, std::size_t element_count)
      : BasicView({kPrimitiveTypeOf<T>, ByteOrder::kNative, Packing::kOnePerByte}, first,
                  element_count) {}

  template <typename Other, std::enable_if_t<std::is_convertible_v<Other*, Void*>, int> = 0>
  BasicView(const BasicView<Other>& other) : BasicView(other.encoding, other.data, other.count) {}

  Encoding encoding;
  Void* data;
  std::size_t count;
};
using ArrayView = BasicView<const void>;
using MutableArrayView = BasicView<void>;

// These three take what their namesakes on the CPU do, and refuse the same.
//
// Here and below, a `device_seed` lies on the device and replaces the options' seed. The kernel
// reads it when it runs, so each replay of a graph can have new random bits.
NUMCAST_EXPORT Status Cast(const ArrayView& from, const MutableArrayView& to, cudaStream_t stream,
                           const CastOptions& options = {},
                           const std::uint64_t* device_seed = nullptr);
NUMCAST_EXPORT Status Divide(const ArrayView& a, const ArrayView& b, const MutableArrayView& out,
                             cudaStream_t stream, Rounding rounding = Rounding::kDefault);
NUMCAST_EXPORT Status PopulationCount(const ArrayView& x, const MutableArrayView& out,
                                      cudaStream_t stream);

// The CPU's, but without strides. The values are of f32, bf16 or f16.
using numcast::MatrixShape;

struct QuantizedSize {
  std::size_t element_bytes = 0;
  std::size_t scale_bytes = 0;
};

// A scheme has elements of s8, f8e4m3fn, f8e5m2, their fnuz types or f4e2m1fn, and scales of f32,
// of f8e8m0fnu, or of f8e4m3fn with a tensor scale. It may have any tile that does not cross rows,
// any scale rule but the search, any quotient, a transposed layout and any order of scales.
NUMCAST_EXPORT Status QuantizedSizes(const Scheme& scheme, const MatrixShape& shape,
                                     QuantizedSize& size);

// The parts of a quantized matrix, laid out as on the CPU. All three are on the device.
struct QuantizedView {
  const void* elements = nullptr;
  const void* scales = nullptr;
  const float* tensor_scale = nullptr;  // For a scheme that has one.
};

struct MutableQuantizedView {
  operator QuantizedView() const { return {elements, scales, tensor_scale}; }

  void* elements = nullptr;
  void* scales = nullptr;
  float* tensor_scale = nullptr;
};

// The CPU's options, and a few more.
struct QuantizeOptions : numcast::QuantizeOptions {
  // The tensor scale lies in the output's memory already, where an earlier kernel may have put it.
  // The caller vouches that it is positive and finite.
  bool is_tensor_scale_given = false;
  // Likewise the scales, which may be any at all. A tensor scale must then be given too.
  bool are_scales_given = false;
  // If not null, a float on the device that is raised to the largest magnitude of the values, or to
  // a NaN if one is among them. The caller sets it to 0 first, or leaves it to gather several
  // calls.
  float* largest = nullptr;
  const std::uint64_t* device_seed = nullptr;
};

NUMCAST_EXPORT Status Quantize(const Scheme& scheme, const ArrayView& values,
                               const MatrixShape& shape, const MutableQuantizedView& out,
                               cudaStream_t stream, const QuantizeOptions& options = {});
NUMCAST_EXPORT Status Dequantize(const Scheme& scheme, const QuantizedView& in,
                                 const MatrixShape& shape, const MutableArrayView& values,
                                 cudaStream_t stream, const CastOptions& options = {},
                                 const std::uint64_t* device_seed = nullptr);

// A scheme and its options, checked once for many calls on the current device. Threads can share
// it. Its calls ask the runtime for nothing but their work. They check the shape, and the caller
// vouches for the arrays: that the device reaches them, and that they do not overlap.
class NUMCAST_EXPORT QuantizePlan {
 public:
  static Status Create(const Scheme& scheme, Encoding values, const QuantizeOptions& options,
                       QuantizePlan& plan);

  Status QuantizeUnchecked(const void* values, const MatrixShape& shape,
                           const MutableQuantizedView& out, cudaStream_t stream) const;
  // To nearest-even.
  Status DequantizeUnchecked(const QuantizedView& in, const MatrixShape& shape, void* values,
                             cudaStream_t stream) const;

 private:
  std::shared_ptr<const PlannedCall> planned_;
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_H_
