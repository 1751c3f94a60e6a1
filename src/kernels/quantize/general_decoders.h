// The kernels that take a scale for each element; decode_kernels.h describes them.
#ifndef NUMCAST_KERNELS_QUANTIZE_GENERAL_DECODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_GENERAL_DECODERS_H_

#include "kernels/quantize/decode_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::Operands;

template <typename Lane>
void Repeat(const std::byte* in, std::size_t count, std::size_t times, std::byte* out) {
  for (std::size_t item = 0; item < count; ++item) {
    const Vec<Lane> copies = Splat<Lane>(FirstLane(Load<Lane, 1>(in, item)));
    for (std::size_t i = 0; i < times; i += 2 * kLanes<Lane>) {
      Store(copies, out, item * times + i);
      Store(copies, out, item * times + i + kLanes<Lane>);
    }
  }
}

// What a * b exceeds its rounded `product` by, for operands that are not extreme.
NUMCAST_ALWAYS_INLINE Vec<double> ProductError(Vec<double> a, Vec<double> b, Vec<double> product) {
  if constexpr (kHasFma) return Fma(a, b, -product);
  // Dekker's product of halves that have 26 bits each.
  const auto upper = [](Vec<double> v) NUMCAST_INLINE_LAMBDA {
    const Vec<double> spread = v * (0x1p27 + 1);
    return spread - (spread - v);
  };
  const Vec<double> a1 = upper(a), a2 = a - a1, b1 = upper(b), b2 = b - b1;
  return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
}

template <typename Float>
bool Products(const Operands& operands, const ElementParameters& element, bool to_odd,
              std::byte* out) {
  using V = Vec<Float>;
  const Operands in = operands;
  const V factor = Splat<Float>(element.factor);
  const V bias = Splat<Float>(element.bias - element.zero_point_bias);
  const bool has_offsets = element.has_offsets, has_tensor_scale = element.has_tensor_scale;
  const bool has_codebook = element.kind == internal::kCodebook;
  if (sizeof(Float) == 4 && in.zero_points != nullptr && !to_odd && element.factor == 1 &&
      FirstLane(bias) == 0) {
    // A scale and a zero point for each column, as ONNX has them.
    for (std::size_t i = 0; i < in.count; i += kLanes<Float>) {
      const V steps = Load<Float>(in.in, i) - Load<Float>(in.zero_points, i);
      Store(WithCanonicalNaN(steps * Load<Float>(in.scales, i)), out, i);
    }
    return true;
  }
  Vec<Signed<Float>> extreme{};
  for (std::size_t i = 0; i < in.count; i += kLanes<Float>) {
    V steps = Load<Float>(in.in, i) - bias;
    if (has_codebook) {
      Float lanes[kLanes<Float>];
      Store(steps, lanes);
      for (Float& lane : lanes)
        lane = element.entries[static_cast<std::size_t>(lane) % kCodebookSize];
      steps = Load<Float>(lanes);
    }
    const V zero_points = in.zero_points == nullptr ? V{} : Load<Float>(in.zero_points, i);
    if (!has_offsets) steps -= zero_points + 0;  // -0 becomes +0, which keeps an element's sign.
    V scales = Load<Float>(in.scales, i);
    V products;
    if constexpr (sizeof(Float) == 4) {
      if (has_tensor_scale) steps *= scales;
      scales = has_tensor_scale ? factor : scales * factor;
      products = to_odd ? ProductToOdd(steps, scales) : steps * scales;
    } else {
      scales *= factor;
      products = steps * scales;
      extreme |= IsExtreme(steps) | IsExtreme(scales);
      V error = ProductError(steps, scales, products);
      if (has_offsets) {
        extreme |= Abs(error) > 0;
        // Knuth's error of a sum.
        const V sums = products + zero_points, part = sums - products;
        error = (products - (sums - part)) + (zero_points - part);
        products = sums;
      }
      if (to_odd) products = WithError(products, error);
    }
    Store(WithCanonicalNaN(products), out, i);
  }
  return !AnyBitSet(extreme);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_GENERAL_DECODERS_H_
