// What the conversion kernels have in common: one signature, and formats as plain numbers.
#ifndef NUMCAST_KERNELS_CAST_CAST_KERNEL_H_
#define NUMCAST_KERNELS_CAST_CAST_KERNEL_H_

#include <cstddef>
#include <cstdint>

#include "numcast/scalar/round.h"

namespace numcast::internal {

// Kernels work on whole batches of this many values; their callers pad the tail.
inline constexpr std::size_t kBatchValues = 64;
// Most cast kernels can also stop halfway, which suits a runtime's shortest rows.
inline constexpr std::size_t kHalfBatchValues = kBatchValues / 2;

// In the pairs, [0] is for positive values and [1] for negative ones.
struct FloatTarget {
  int mantissa_bits;
  int min_exponent;
  std::uint64_t sign_bit;
  std::uint64_t least_signed_magnitude;  // 1 if there is no -0, else 0.
  std::uint64_t zero_code;
  std::uint64_t overflow_magnitude[2];
  std::uint64_t infinity_magnitude;
  std::uint64_t nan_code[2];
  std::uint64_t payload_mask;
  std::uint32_t f32_ceiling;  // What infinity_magnitude would stand for if it were finite.
};

struct IntegerTarget {
  bool wraps;
  std::uint64_t mask;
  // The range, cut to that of an integer source. A negative bound is sign-extended.
  std::uint64_t min, max;
  // The same, as codes of f32 and f64. The upper bound is rounded up.
  std::uint32_t f32_min, f32_max;
  std::uint64_t f64_min, f64_max;
};

// Widening a float is nearly linear: for the low 7 bits of a code it gives base + (code << shift),
// except for subnormals and special values. Those get corrections[][(code + top_misses) % 128].
struct TableLine {
  std::uint16_t base;
  std::uint8_t shift, top_misses;
  std::uint8_t corrections[2][16];  // Low and high bytes.
};

// The result for each byte, whole and split into its low and high byte.
struct LookupTable {
  alignas(64) std::uint16_t words[256];
  std::uint8_t bytes[2][256];
  TableLine line;
};

// Rounds a bf16 code to a float of 8 bits or fewer. Within a binade the result's magnitude rises
// from a base in steps, and few binades differ in their steps: base[b] + steps[row[b] + column].
struct BinadeTables {
  alignas(64) std::uint8_t binade[128];  // By the high byte. The exponent's last bit is to add.
  std::uint8_t column[128];              // By the mantissa.
  std::uint8_t base[64], row[64];
  std::uint8_t steps[256];
  std::uint8_t sign[128];         // What a negative value adds to each magnitude.
  std::uint8_t negative_columns;  // What it adds to its column.
  std::uint8_t code_mask;
};

struct CastParameters {
  RoundingRule rule;
  FloatTarget float_target;
  IntegerTarget integer_target;
  std::uint64_t nonzero_mask;  // The bits that make a source value true.
  const LookupTable* table;
  const BinadeTables* binades;
};

// A kernel may go on to the next multiple of kHalfBatchValues after `count`, or of as many values
// as fill a vector on its narrower side if those are more. `in` may equal `out` if their values are
// equally wide. `random` has 16 bits for each value if the rounding is stochastic. The kernel
// prefetches `lookahead` bytes ahead in both arrays, unless that is 0.
using CastKernel = void (*)(const std::byte* in, std::byte* out, std::size_t count,
                            const CastParameters& parameters, const std::uint16_t* random,
                            std::size_t lookahead);

// A kernel and, for a hot one, its build with stores that bypass the cache.
struct KernelPair {
  CastKernel run = nullptr;
  CastKernel run_streaming = nullptr;
};

// What a kernel has to do with the processor's floating-point state.
enum class FloatUse : std::uint8_t {
  kNone,
  kFlags,  // It may raise exceptions, but no mode changes its results.
  kMode,   // It needs a FloatEnvironment.
};

constexpr FloatUse Both(FloatUse a, FloatUse b) {
  return a == FloatUse::kNone || b == FloatUse::kMode ? b : a;
}

// The builds of a kernel that rounds in integer lanes. kAnyRule takes every deterministic mode, and
// kNearestEvenRule is the same with less work.
enum RuleKind : std::uint8_t { kNearestEvenRule, kAnyRule, kStochasticRule, kRuleKinds };

// Tables of kernels are indexed by the lane's width: 0 for 8 bits, up to 3 for 64.
constexpr int WidthIndex(int bits) { return (bits > 8) + (bits > 16) + (bits > 32); }

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_CAST_KERNEL_H_
