// Bad arguments, and very long arrays.
#include <algorithm>
#include <cstdint>

#include "cuda/checker.h"

namespace numcast::test {

using Type = PrimitiveType;

void CheckErrors(Checker& checker) {
  const Mirrored first(4096), second(4096), third(4096);
  std::byte *a = first.device(), *b = second.device(), *c = third.device();
  const auto refuses = [&](const cuda::Status& status, const char* words) {
    checker.Expect(
        status.code == cudaErrorInvalidValue && status.message.find(words) != std::string::npos,
        Concat("expected '", words, "', not '", status.message, "'"));
  };
  const cuda::MutableArrayView floats(Type::kF32, a, 64), halves(Type::kF16, b, 64);
  refuses(cuda::Cast(floats, {Type::kF16, b, 63}, nullptr), "and the target 63");
  refuses(cuda::Cast(floats, {Type::kF16, a, 64}, nullptr), "overlap");
  refuses(cuda::Cast(floats, {Type::kF16, nullptr, 64}, nullptr), "null");
  refuses(cuda::Cast(floats, {Type{}, b, 64}, nullptr), "not valid");
  refuses(cuda::Cast({Type::kU1, a, SIZE_MAX}, halves, nullptr), "2^38");
  refuses(cuda::Cast(floats, halves, nullptr, {Rounding::kDefault, Overflow::kWrap}), "wrap");
  refuses(cuda::Cast(floats, halves, nullptr, {static_cast<Rounding>(9)}), "rounding");
  refuses(cuda::Divide(floats, halves, floats, nullptr), "b is f16");
  refuses(cuda::Divide(floats, {Type::kF32, a, 1}, floats, nullptr), "overlap");
  refuses(cuda::Divide(floats, floats, floats, nullptr, Rounding::kStochastic), "stochastic");
  refuses(cuda::PopulationCount(floats, halves, nullptr), "not an integer");

  const auto quantize = [&](const char* name, cuda::MatrixShape shape,
                            cuda::MutableQuantizedView out, cuda::QuantizeOptions options = {}) {
    return cuda::Quantize(*SchemeFromName(name), floats, shape, out, nullptr, options);
  };
  for (const char* name :
       {"q8_0", "uint8-row", "nf4", "mxint8", "int4-g32", "int7-row", "binary8p4se-row"}) {
    refuses(quantize(name, {2, 32}, {b, c}), "is not for the GPU");
  }
  refuses(quantize("mxfp4", {2, 33}, {b, c}), "2 x 33");
  refuses(quantize("mxfp4", {SIZE_MAX, 2}, {b, c}), "2^38");
  refuses(quantize("mxfp4", {2, 32}, {b, b + 31}), "elements and scales overlap");
  refuses(quantize("nvfp4", {2, 32}, {b, c}), "the tensor scale: the address is null");
  refuses(quantize("mxfp4", {2, 32}, {b, c}, {ScaleRule::kSearch}), "search");
  refuses(quantize("fp8-row", {2, 32}, {b, c}, {ScaleRule::kFloor}), "floor");
  cuda::QuantizeOptions options;
  options.are_scales_given = true;
  refuses(quantize("nvfp4", {2, 32}, {b, c}, options), "need their tensor scale");
  options.min_scale = 2;
  refuses(quantize("fp8-row", {2, 32}, {b, c}, options), "not given ones");
  options.are_scales_given = false;
  options.max_scale = 1;
  refuses(quantize("fp8-row", {2, 32}, {b, c}, options), "no computed scale");
  options = {};
  options.largest = reinterpret_cast<float*>(c);
  refuses(quantize("fp8-row", {2, 32}, {b, c}, options),
          "scales and the largest magnitude overlap");
  const auto* const odd_seed = reinterpret_cast<const std::uint64_t*>(c + 4);
  refuses(cuda::Cast(floats, halves, nullptr, {}, odd_seed), "the seed is not aligned");
  refuses(cuda::QuantizePlan().QuantizeUnchecked(a, {2, 32}, {b, c}, nullptr), "not been created");
  refuses(cuda::Dequantize(*SchemeFromName("mxfp4"), {b, c}, {2, 32}, {Type::kS8, a, 64}, nullptr),
          "s8");

  int reaches_host = 0;
  cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0);
  const float on_host[64] = {};
  if (reaches_host == 0) refuses(cuda::Cast({on_host, 64}, halves, nullptr), "copy the array");
  for (const Mirrored* array : {&first, &second, &third})
    checker.ExpectSame(*array, "after errors");
}

void CheckOtherGpus(Checker& checker) {
  const Mirrored own(64);
  cudaSetDevice(1);
  const Mirrored other(64);
  cudaSetDevice(0);
  const cuda::Status status =
      cuda::Cast({Type::kF16, other.device(), 32}, {Type::kBF16, own.device(), 32}, nullptr);
  checker.Expect(status.message.find("on GPU 1, which GPU 0 cannot reach") != std::string::npos,
                 "memory of another GPU: " + status.message);
}

void CheckPastFourBillion(Checker& checker) {
  constexpr std::size_t kColumns = 128, kTail = 128 * kColumns,
                        kCount = (std::size_t{1} << 32) + kTail;
  constexpr std::size_t kStart = kCount - kTail;
  void* memory = nullptr;
  if (cudaMalloc(&memory, 3 * kCount + kCount / 8) != cudaSuccess)
    return checker.Expect(false, "no room for 14 GB");
  auto* const values = static_cast<std::byte*>(memory);
  std::byte *const out = values + 2 * kCount, *const scales = out + kCount;
  Bytes codes = HardCodes(Type::kBF16, kTail, checker.random), expected(kTail),
        expected_scales(kTail);
  cudaMemcpy(values + 2 * kStart, codes.data(), codes.size(), cudaMemcpyDefault);
  const auto expect_tail = [&](const std::byte* tail, const Bytes& right, std::size_t size,
                               const std::string& name) {
    Bytes got(size);
    cudaMemcpy(got.data(), tail, size, cudaMemcpyDefault);
    checker.Expect(std::equal(got.begin(), got.end(), right.begin()), name + " past 2^32");
  };

  const cuda::ArrayView all(Type::kBF16, values, kCount), tail(Type::kBF16, codes.data(), kTail);
  for (const Rounding mode : {Rounding::kDefault, Rounding::kStochastic}) {
    checker.ExpectOk(cuda::Cast(all, {Type::kF8E5M2, out, kCount}, nullptr, {mode}), "cast");
    checker.reference.Cast(tail, {Type::kF8E5M2, expected.data(), kTail},
                           {mode, Overflow::kDefault, 0, kStart});
    expect_tail(out + kStart, expected, kTail, Concat("a cast, ", mode));
  }
  checker.ExpectOk(
      cuda::PopulationCount({Type::kU16, values, kCount}, {Type::kU8, out, kCount}, nullptr),
      "count");
  checker.reference.PopulationCount({Type::kU16, codes.data(), kTail},
                                    {Type::kU8, expected.data(), kTail});
  expect_tail(out + kStart, expected, kTail, "a count");

  const Scheme scheme = *SchemeFromName("mxfp8e4m3");
  const cuda::MatrixShape shape = {kCount / kColumns, kColumns},
                          tail_shape = {kTail / kColumns, kColumns};
  checker.ExpectOk(cuda::Quantize(scheme, all, shape, {out, scales}, nullptr), "quantize");
  checker.reference.Quantize(scheme, tail, tail_shape, {expected.data(), expected_scales.data()},
                             {});
  expect_tail(out + kStart, expected, kTail, "elements");
  expect_tail(scales + kStart / 32, expected_scales, kTail / 32, "scales");
  checker.ExpectOk(
      cuda::Dequantize(scheme, {out, scales}, shape, {Type::kBF16, values, kCount}, nullptr),
      "dequantize");
  checker.reference.Dequantize(scheme, {expected.data(), expected_scales.data()}, tail_shape,
                               {Type::kBF16, codes.data(), kTail}, {});
  expect_tail(values + 2 * kStart, codes, 2 * kTail, "dequantized values");
  cudaFree(memory);
}

}  // namespace numcast::test
