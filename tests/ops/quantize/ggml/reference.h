// The definition of ggml's block types, one value at a time. It shares no code with the library,
// and needs the default floating-point mode. numcast/ggml_types.h has the layouts and names the
// fields.
//
// Each operation rounds to nearest-even in f32, and none is fused with another. Sums run from the
// first value to the last. The peak of some values is the first one with the largest magnitude.
// Elements are clamped to their range.
//
// The simple types take their scale from the extremes. Here r is 1 / d, before d is rounded to f16.
//
//   Type        Scale                                     Element of x
//   q8_0, q8_1  d = |peak| / 127; sum = d * sum of q      x r to nearest, ties away, within 127
//   q4_0, q5_0  d = peak / -8, or peak / -16              x r + 8.5, or x r + 16.5, truncated
//   q4_1, q5_1  m = least; d = (largest - m) / 15 or 31   (x - m) r + 0.5, truncated
//   q8_k        t = -127 / peak; d = 1 / t                t x to nearest-even
//   tq*, q2_0   d = |peak|                                x r to nearest, ties away, within 1
//   q1_0        d = the sum of |x|, divided by 128        1 unless x is negative
//   ggml-mxfp4  e = floor(log2 |peak|) + 125              the nearest, ties toward zero
//   ggml-nvfp4  s = |peak| / 6 as e4m3, ties up           the same
//
// Two habits of ggml are kept, since they do little harm. The logarithm of ggml-mxfp4 is rounded to
// f32 before the floor, and an s below 2^-6 never rounds up to 2^-6.
//
// The other types search, as ggml_quantize_chunk does without an importance matrix. In iq4_nl and
// q6_k, a trial has a multiplier t, and v is the level or integer nearest to t x. With A as the sum
// of x x v x and B as that of x x v v, the trial's scale is A / B and its merit is A times that. A
// later trial wins if A A exceeds B times the best merit. A peak below 1e-15 gives the scale 0.
//
// iq4_nl tries 1 / (peak / 127), and then k / peak for k from -134 to -120. An element is the level
// nearest to (1 / d) x, and the upper one on a tie.
//
// Each group of q6_k tries -(32 + 0.1 k) / peak for k = 0, and then for k from -9 to 9. With t as
// -128 over the peak of the 16 scales, d = 1 / t and a = round(t scale). An element is round(x / (d
// a)) + 32. If that peak is below 1e-15, all bytes are zero.
//
// In q4_k and q5_k, whose largest element n is 15 or 31, each group gets a scale and an offset o. A
// value's weight is |x| plus the group's root mean square. The first o is the least value, or 0 if
// that is less, and the first scale is 1 / (n / (largest - o)). Each trial takes q = round(t (x -
// o)), with t = steps / (largest - o) and the best o so far. The steps go up by 0.1, from 14 to 16
// in q4_k and from 30.5 to 32 in q5_k. The trial fits a scale and an offset of at most 0 by
// weighted least squares, and wins if its weighted squared error is the least so far. Then d is the
// largest scale / 63, dmin is the largest -o / 63, and the factors are the nearest multiples. An
// element is round((x + dmin b) / (d a)), with d and dmin as they are stored. Where d a is 0, the
// elements of the winning trial stay.
//
// q2_k does likewise for n = 3, with the weights |x|, absolute errors, steps from 2.5 to 4 and
// factors up to 15. A group of q3_k starts from the one trial -4 / peak, and changes one element at
// a time while that raises the merit. Its factors follow as in q6_k, with -32 for -128. iq4_xs
// searches each group as iq4_nl does, and d is the peak of their scales / -32.
//
// With the importance u, a value's weight is u in q6_k, and else u sqrt(v + x x), but at most 2^60.
// Here v is the mean square of the row in q4_0 to q5_1, that of the block in q2_k, and twice the
// block's in the rest. NaN counts as 2^30 there. q4_0, q5_0 and q3_k then search as q6_k does, and
// q3_k searches its groups' scales in turn. The types with offsets have 37 trials and squared
// errors, and their factors are searched too. A search whose scale comes out as 0 or NaN, as it
// does if its weights are 0, keeps the scale that its trial started with.
//
// A block with NaN or infinity is all zero bytes, but for d = NaN, e = 0xff or each s = 0x7f. A d,
// m or dmin that would round to infinity becomes 65504 with its sign. A magnitude past 2^30 counts
// as 2^30, except in q8_k and ggml-mxfp4, which have the range of f32. A multiplier that overflows
// becomes 0, and a negative e becomes 0. If 127 d would overflow in q8_k, d is the float before it.
// The sum of q8_1 overflows to infinity as in ggml, since a saturated sum would make a dot product
// wrong without a sign of it.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace numcast::test {

// The grid types have none here, since their search is numcast's own.
bool HasGgmlReference(std::string_view name);

// `importance` is empty, or has a weight for each value. `like_x86` is GgmlEncoder::kX86.
std::vector<std::uint8_t> EncodeGgmlRow(std::string_view name, const std::vector<float>& values,
                                        const std::vector<float>& importance = {},
                                        bool like_x86 = false);
std::vector<float> DecodeGgmlBlock(std::string_view name, const std::vector<std::uint8_t>& block);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_H_
