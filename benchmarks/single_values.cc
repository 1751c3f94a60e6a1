// Times loops over Convert and the 16-bit operators beside the lines that a runtime would write by
// hand. scripts/compare values builds it with -O3 -march=native and runs it.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "numcast/scalar/value.h"

#if defined(__F16C__) && defined(__AVX2__) && defined(__FMA__)
#define NUMCAST_TIMES_X86
#include <immintrin.h>
#endif

namespace numcast {
namespace {

// All arrays of a loop fit in the first-level cache, so nothing hides its instructions.
constexpr std::size_t kCount = 2048;
constexpr int kCallsPerTiming = 64;
constexpr int kTurns = 50;
// Each pass times every row, so that a busy spell of the machine does not decide any one.
constexpr int kPasses = 40;

// By hand

BFloat16 Bf16ByHand(float value) {
  const std::uint32_t bits = ToBits(value);
  if ((bits & 0x7fffffff) > 0x7f800000) return FromBits<BFloat16>(bits >> 16 | 0x40);
  return FromBits<BFloat16>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

float ShiftByHand(BFloat16 value) { return FromBits<float>(std::uint32_t{value.bits()} << 16); }

// The usual way: a float addition rounds the subnormals, so it needs the default rounding mode.
template <typename Fp8>
Fp8 Fp8ByHand(float value) {
  constexpr PrimitiveType kType = kPrimitiveTypeOf<Fp8>;
  constexpr int kDropped = 23 - MantissaBits(kType);
  constexpr auto kBiasGap = static_cast<std::uint32_t>(127 - ExponentBias(kType)) << 23;
  constexpr std::uint32_t kAddend = kBiasGap + ((kDropped + 1) << 23);
  constexpr auto kOverflow = static_cast<std::uint32_t>(MaxBits(kType) + 1);
  const std::uint32_t bits = ToBits(value), magnitude = bits & 0x7fffffff;
  const std::uint32_t subnormal =
      ToBits(FromBits<float>(magnitude) + FromBits<float>(kAddend)) - kAddend;
  const std::uint32_t normal =
      (magnitude - kBiasGap + (1u << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1)) >> kDropped;
  // A mask, since GCC does not vectorize a branch around a float addition.
  const std::uint32_t is_subnormal = magnitude < kBiasGap + (1u << 23) ? ~0u : 0;
  const std::uint32_t code =
      (subnormal & is_subnormal) | (std::min(normal, kOverflow) & ~is_subnormal);
  return FromBits<Fp8>((bits >> 24 & 0x80) | (magnitude > 0x7f800000 ? 0x7f : code));
}

template <typename T>
float table[std::size_t{1} << 8 * sizeof(T)];

template <typename T>
float FromTable(T value) {
  return table<T>[value.bits()];
}

template <typename T>
void FillTable() {
  for (std::size_t code = 0; code < std::size(table<T>); ++code) {
    table<T>[code] = FromBits<float>(ConvertBits(kPrimitiveTypeOf<T>, PrimitiveType::kF32, code));
  }
}

#if defined(NUMCAST_TIMES_X86)
Float16 F16ByHand(float value) { return FromBits<Float16>(_cvtss_sh(value, 0)); }
float F32ByHand(Float16 value) { return _cvtsh_ss(value.bits()); }
#endif

template <typename Op, auto kWiden, auto kNarrow, typename T>
T ThroughFloat(T a, T b) {
  return kNarrow(Op()(kWiden(a), kWiden(b)));
}

// With numcast

template <typename To, typename From>
To WithConvert(From value) {
  return Convert<To>(value);
}

template <typename Op, typename T>
T WithOperator(T a, T b) {
  return Op()(a, b);
}

// Timing

template <auto kFunction, typename Out, typename... In>
__attribute__((noinline, flatten, aligned(64))) void Loop(Out* __restrict out, std::size_t count,
                                                          const In*... in) {
  for (std::size_t i = 0; i < count; ++i) out[i] = kFunction(in[i]...);
}

struct Row {
  const char* work;
  const char* by_hand;
  double best[2] = {HUGE_VAL, HUGE_VAL};
};
std::vector<Row> rows;
std::size_t next_row = 0;

// The contenders take turns, and each one's best time counts.
void TimeRow(const char* work, const char* by_hand, std::size_t units,
             const std::function<void()>& ours, const std::function<void()>& theirs) {
  using Clock = std::chrono::steady_clock;
  const std::function<void()>* contenders[] = {&ours, &theirs};
  if (next_row == rows.size()) rows.push_back({work, by_hand});
  double* best = rows[next_row++].best;
  for (int turn = 0; turn < 2 * kTurns; ++turn) {
    const Clock::time_point start = Clock::now();
    for (int call = 0; call < kCallsPerTiming; ++call) (*contenders[turn % 2])();
    const std::chrono::duration<double, std::nano> time = Clock::now() - start;
    best[turn % 2] =
        std::min(best[turn % 2], time.count() / static_cast<double>(kCallsPerTiming * units));
  }
}

void RequireSame(const char* work, const void* ours, const void* theirs, std::size_t size) {
  if (std::memcmp(ours, theirs, size) == 0) return;
  std::fprintf(stderr, "%s: the results differ\n", work);
  std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

template <typename T>
struct alignas(64) Array {
  T values[kCount];
};

template <typename T>
T NormalValue() {
  static std::mt19937 random;
  return Convert<T>(std::normal_distribution<double>(0, 10)(random));
}

template <typename T>
Array<T> NormalValues() {
  Array<T> array;
  for (T& value : array.values) value = NormalValue<T>();
  return array;
}

volatile std::size_t count_at_run_time = kCount;

template <auto kOurs, auto kTheirs, typename... In>
void CompareOn(const char* work, const char* by_hand, const Array<In>&... in) {
  Array<decltype(kOurs(In()...))> out, expected;
  Loop<kTheirs>(expected.values, count_at_run_time, in.values...);
  Loop<kOurs>(out.values, count_at_run_time, in.values...);
  RequireSame(work, &out, &expected, sizeof out);
  TimeRow(
      work, by_hand, kCount, [&] { Loop<kOurs>(out.values, count_at_run_time, in.values...); },
      [&] { Loop<kTheirs>(out.values, count_at_run_time, in.values...); });
}

template <typename To, typename From, To (*kByHand)(From)>
void CompareConversion(const char* work, const char* by_hand) {
  CompareOn<WithConvert<To, From>, kByHand>(work, by_hand, NormalValues<From>());
}

template <typename T, typename Op, auto kWiden, auto kNarrow>
void CompareOperator(const char* work) {
  CompareOn<WithOperator<Op, T>, ThroughFloat<Op, kWiden, kNarrow, T>>(
      work, "Through `float`", NormalValues<T>(), NormalValues<T>());
}

// The dot product of two rows of ggml's Q8_0 blocks

struct Block {
  Float16 scale;
  std::int8_t elements[32];
};

template <float (*kRead)(Float16)>
__attribute__((noinline, aligned(64))) float Dot(const Block* a, const Block* b,
                                                 std::size_t count) {
#if defined(NUMCAST_TIMES_X86)
  __m256 sums = _mm256_setzero_ps();
  for (std::size_t i = 0; i < count; ++i) {
    const __m256 scale = _mm256_set1_ps(kRead(a[i].scale) * kRead(b[i].scale));
    const __m256i x = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(a[i].elements));
    const __m256i y = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(b[i].elements));
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(x), _mm256_sign_epi8(y, x));
    const __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    sums = _mm256_fmadd_ps(scale, _mm256_cvtepi32_ps(fours), sums);
  }
  float sum = 0;
  for (int lane = 0; lane < 8; ++lane) sum += sums[lane];
#else
  float sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    int products = 0;
    for (std::size_t j = 0; j < 32; ++j) products += a[i].elements[j] * b[i].elements[j];
    sum += kRead(a[i].scale) * kRead(b[i].scale) * static_cast<float>(products);
  }
#endif
  return sum;
}

template <float (*kByHand)(Float16)>
void CompareDot(const char* by_hand) {
  constexpr std::size_t kBlocks = 4096 / 32;
  std::vector<Block> blocks(2 * kBlocks);
  for (Block& block : blocks) {
    float values[32], largest = 0;
    for (float& value : values) {
      value = NormalValue<float>();
      largest = std::max(largest, std::abs(value));
    }
    block.scale = Float16(largest / 127);
    for (std::size_t j = 0; j < 32; ++j) {
      block.elements[j] = Convert<std::int8_t>(values[j] * 127 / largest);
    }
  }
  float sums[2] = {};
  const auto run = [&](auto dot, float& sum) {
    sum = dot(&blocks[0], &blocks[kBlocks], count_at_run_time / kCount * kBlocks);
  };
  const char* work = "Q8_0 dot product, a block";
  TimeRow(
      work, by_hand, kBlocks, [&] { run(Dot<WithConvert<float, Float16>>, sums[0]); },
      [&] { run(Dot<kByHand>, sums[1]); });
  RequireSame(work, &sums[0], &sums[1], sizeof(float));
}

void TimeEveryRow() {
  next_row = 0;
  CompareConversion<BFloat16, float, Bf16ByHand>("f32 to bf16", "Add and shift");
  CompareConversion<float, BFloat16, ShiftByHand>("bf16 to f32", "Shift");
#if defined(NUMCAST_TIMES_X86)
  CompareConversion<Float16, float, F16ByHand>("f32 to f16", "`_cvtss_sh`");
  CompareConversion<float, Float16, F32ByHand>("f16 to f32", "`_cvtsh_ss`");
  CompareDot<F32ByHand>("`_cvtsh_ss`");
#endif
  CompareDot<FromTable<Float16>>("Table");
  CompareConversion<Float8E4M3FN, float, Fp8ByHand>("f32 to f8e4m3fn", "Float addition");
  CompareConversion<Float8E5M2, float, Fp8ByHand>("f32 to f8e5m2", "Float addition");
  CompareConversion<float, Float8E4M3FN, FromTable>("f8e4m3fn to f32", "Table");
  CompareConversion<float, Float8E5M2, FromTable>("f8e5m2 to f32", "Table");
  CompareOperator<BFloat16, std::plus<>, ShiftByHand, Bf16ByHand>("bf16 `+`");
  CompareOperator<BFloat16, std::multiplies<>, ShiftByHand, Bf16ByHand>("bf16 `*`");
  CompareOperator<BFloat16, std::divides<>, ShiftByHand, Bf16ByHand>("bf16 `/`");
#if defined(NUMCAST_TIMES_X86)
  CompareOperator<Float16, std::plus<>, F32ByHand, F16ByHand>("f16 `+`");
  CompareOperator<Float16, std::multiplies<>, F32ByHand, F16ByHand>("f16 `*`");
  CompareOperator<Float16, std::divides<>, F32ByHand, F16ByHand>("f16 `/`");
#endif
}

void PrintTable() {
  FillTable<Float16>();
  FillTable<Float8E4M3FN>();
  FillTable<Float8E5M2>();
  for (int pass = 0; pass < kPasses; ++pass) TimeEveryRow();
  std::printf("| Work | numcast, ns | By hand | ns | Ratio |\n| --- | --- | --- | --- | --- |\n");
  for (const auto& [work, by_hand, best] : rows) {
    std::printf("| %s | %.3f | %s | %.3f | %.2f |\n", work, best[0], by_hand, best[1],
                best[0] / best[1]);
  }
}

}  // namespace
}  // namespace numcast

int main() { numcast::PrintTable(); }
