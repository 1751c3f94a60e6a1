// ggml's block types as docs/ggml.md defines them, one value at a time. It shares no code with the
// library, and needs the default floating-point mode.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace numcast::test {

// One block of the type with that name.
std::vector<std::uint8_t> EncodeGgmlBlock(std::string_view name, const std::vector<float>& values);
std::vector<float> DecodeGgmlBlock(std::string_view name, const std::vector<std::uint8_t>& block);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_
