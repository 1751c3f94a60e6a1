// ggml's reference encoders and its decoders, by type code.
#ifndef NUMCAST_BENCHMARKS_GGML_PEER_H_
#define NUMCAST_BENCHMARKS_GGML_PEER_H_

#include <ggml.h>

#include <cstddef>
#include <cstdint>

// ggml's table of types lacks these two.
extern "C" void quantize_row_q8_K_ref(const float* values, void* blocks, std::int64_t count);
extern "C" void dequantize_row_q8_K(const void* blocks, float* values, std::int64_t count);

namespace numcast::timing {

// The types whose bytes with importance are ggml's, and differ from those without.
inline constexpr ggml_type kWeightedGgmlTypes[] = {
    GGML_TYPE_Q4_0, GGML_TYPE_Q4_1,   GGML_TYPE_Q5_0,  GGML_TYPE_Q5_1,
    GGML_TYPE_Q2_K, GGML_TYPE_Q3_K,   GGML_TYPE_Q4_K,  GGML_TYPE_Q5_K,
    GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS};

// The types for which numcast has a search of its own, and so other bytes than ggml.
inline bool IsGridType(int code) {
  return code == GGML_TYPE_IQ1_S || code == GGML_TYPE_IQ1_M || code == GGML_TYPE_IQ2_XXS ||
         code == GGML_TYPE_IQ2_XS || code == GGML_TYPE_IQ2_S || code == GGML_TYPE_IQ3_XXS ||
         code == GGML_TYPE_IQ3_S;
}

class GgmlPeer {
 public:
  explicit GgmlPeer(int code) : type_(static_cast<ggml_type>(code)) {
    const bool unlisted = type_ == GGML_TYPE_Q8_K;
    encode_ = unlisted ? quantize_row_q8_K_ref : ggml_get_type_traits(type_)->from_float_ref;
    decode_ = unlisted ? dequantize_row_q8_K : ggml_get_type_traits(type_)->to_float;
  }

  void Encode(const void* values, void* blocks, std::size_t count) const {
    const auto* floats = static_cast<const float*>(values);
    const auto length = static_cast<std::int64_t>(count);
    if (type_ == GGML_TYPE_IQ4_NL) {
      // This is what writes files. The row function skips the search.
      ggml_quantize_chunk(type_, floats, blocks, 0, 1, length, nullptr);
    } else {
      encode_(floats, blocks, length);
    }
  }

  bool decodes() const { return decode_ != nullptr; }  // All but Q8_1.
  void Decode(const void* blocks, void* values, std::size_t count) const {
    decode_(blocks, static_cast<float*>(values), static_cast<std::int64_t>(count));
  }

 private:
  ggml_type type_;
  ggml_from_float_t encode_;
  ggml_to_float_t decode_;
};

}  // namespace numcast::timing

#endif  // NUMCAST_BENCHMARKS_GGML_PEER_H_
