// Times casts of one row, and of one token's tensor, beside loops by hand and a native build of
// ggml. `scripts/compare rows` builds and runs it.
#include <ggml-cpu.h>
#include <ggml.h>
#include <immintrin.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "ggml-cpu-impl.h"
#include "numcast/tensor.h"
#include "ops.h"

namespace numcast::timing {
namespace {

using Row = void (*)(const void* in, void* out, std::int64_t count);

// By hand: plain loops over whole vectors, with no tail.
#if defined(__AVX512F__)
#define VECTOR(name) _mm512_##name
using Half = __m256i;
using Whole = __m512i;
#else
#define VECTOR(name) _mm256_##name
using Half = __m128i;
using Whole = __m256i;
#endif
constexpr std::int64_t kLanes = sizeof(Whole) / sizeof(float);

template <typename V>
V Load(const void* base, std::int64_t offset) {
  V v;
  std::memcpy(&v, static_cast<const char*>(base) + offset, sizeof v);
  return v;
}

template <typename V>
void Store(V v, void* base, std::int64_t offset) {
  std::memcpy(static_cast<char*>(base) + offset, &v, sizeof v);
}

void ToF16ByHand(const void* in, void* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const auto floats = VECTOR(loadu_ps)(static_cast<const float*>(in) + i);
    Store(VECTOR(cvtps_ph)(floats, _MM_FROUND_TO_NEAREST_INT), out, 2 * i);
  }
}

void FromF16ByHand(const void* in, void* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    Store(VECTOR(cvtph_ps)(Load<Half>(in, 2 * i)), out, 4 * i);
  }
}

// The compiler vectorizes this one.
void ToBF16ByHand(const void* __restrict in, void* __restrict out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto bits = Load<std::uint32_t>(in, 4 * i);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    const std::uint32_t rounded = is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    Store(static_cast<std::uint16_t>(rounded >> 16), out, 2 * i);
  }
}

// It leaves a signalling NaN as it is.
void FromBF16ByHand(const void* in, void* out, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    Store(VECTOR(slli_epi32)(VECTOR(cvtepu16_epi32)(Load<Half>(in, 2 * i)), 16), out, 4 * i);
  }
}

template <typename In, typename Out>
Contender CallingRow(void (*row)(const In*, Out*, std::int64_t), const Array& from,
                     const Array& to) {
  asm("" : "+r"(row));  // A runtime calls its row functions through a table.
  const auto* in = reinterpret_cast<const In*>(from.data());
  auto* out = reinterpret_cast<Out*>(to.data());
  const auto count = static_cast<std::int64_t>(from.view().count);
  return Calling([=] { row(in, out, count); });
}

// Each contender must write what the first does.
std::vector<double> CheckAndTime(const std::vector<Contender>& contenders, const Array& to,
                                 int turns) {
  std::vector<std::byte> expected;
  for (const Contender& contender : contenders) {
    std::memset(to.data(), 0, to.size());
    contender(1);
    if (expected.empty()) expected.assign(to.data(), to.data() + to.size());
    Require(std::memcmp(to.data(), expected.data(), to.size()) == 0, "the results are equal");
  }
  return BestTimes(contenders, turns);
}

template <typename GgmlRow>
void TimeRows(Pair pair, Row by_hand, GgmlRow by_ggml) {
  const CastPlan plan = *CastPlan::Create(pair.from, pair.to);
  for (const std::size_t count : {32u, 128u, 1024u, 4096u}) {
    const Array from(pair.from, count), to(pair.to, count);
    from.Fill();
    const std::vector<double> times =
        CheckAndTime({CallingRow(by_hand, from, to), CallingRow(by_ggml, from, to),
                      Calling([plan, in = from.data(), out = to.data(), count] {
                        plan.RunUnchecked(in, out, count);
                      }),
                      Calling([&] { Require(Cast(from.view(), to.view())); })},
                     to, 400);
    PrintRow({pair.name(), std::to_string(count)}, times);
  }
}

ggml_type GgmlTypeOf(Type type) {
  if (type == Type::kS32) return GGML_TYPE_I32;
  return type == Type::kF32 ? GGML_TYPE_F32 : type == Type::kF16 ? GGML_TYPE_F16 : GGML_TYPE_BF16;
}

// A ggml tensor over the array. Its dimensions run from the fastest.
ggml_tensor GgmlTensor(const Array& array, const TensorLayout& layout) {
  ggml_tensor tensor = {};
  tensor.type = GgmlTypeOf(layout.encoding.type);
  tensor.data = array.data();
  const std::size_t rank = layout.shape.size();
  for (std::size_t i = 0; i < GGML_MAX_DIMS; ++i) {
    tensor.ne[i] = i < rank ? layout.shape[rank - 1 - i] : 1;
    if (i < layout.strides.size()) {
      tensor.nb[i] =
          static_cast<std::size_t>(layout.strides[rank - 1 - i]) * ggml_type_size(tensor.type);
    } else {
      tensor.nb[i] = i == 0 ? ggml_type_size(tensor.type)
                            : tensor.nb[i - 1] * static_cast<std::size_t>(tensor.ne[i - 1]);
    }
  }
  return tensor;
}

// From a strided source to a dense target. ggml's copy is called directly, with no graph.
void TimeTensor(const char* name, Pair pair, const TensorSizes& shape, const TensorSizes& strides) {
  std::int64_t last = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) last += (shape[i] - 1) * strides[i];
  const Array from(pair.from, static_cast<std::size_t>(last) + 1);
  const Array to(pair.to, *ElementCount(pair.to, shape));
  from.Fill();
  const TensorLayout from_layout(pair.from, shape, strides), to_layout(pair.to, shape);
  const TensorCastPlan plan = *TensorCastPlan::Create(from_layout, to_layout);
  ggml_tensor source = GgmlTensor(from, from_layout), target = GgmlTensor(to, to_layout);
  target.op = GGML_OP_CPY;
  target.src[0] = &source;
  ggml_compute_params one_thread = {};
  one_thread.nth = 1;
  std::vector<double> times =
      CheckAndTime({Calling([&] { ggml_compute_forward_dup(&one_thread, &target); }),
                    Calling([&] { plan.RunUnchecked(from.data(), to.data()); }), Calling([&] {
                      Require(Cast(TensorView(from.view(), shape, strides),
                                   MutableTensorView(to.view(), shape)));
                    })},
                   to, to.size() > 1 << 20 ? 40 : 400);
  times.insert(times.end(), {times[0] / times[1], times[0] / times[2]});
  PrintRow({name, pair.name()}, times);
}

void TimeAll() {
  ggml_cpu_init();
  PrintHeader({"Cast", "Values", "By hand", "ggml", "`RunUnchecked`", "`Cast`"});
  TimeRows({Type::kF32, Type::kF16}, ToF16ByHand, ggml_cpu_fp32_to_fp16);
  TimeRows({Type::kF16, Type::kF32}, FromF16ByHand, ggml_cpu_fp16_to_fp32);
  TimeRows({Type::kF32, Type::kBF16}, ToBF16ByHand, ggml_cpu_fp32_to_bf16);
  TimeRows({Type::kBF16, Type::kF32}, FromBF16ByHand, ggml_cpu_bf16_to_fp32);

  PrintHeader({"Tensor", "Cast", "ggml", "Plan", "`Cast`", "Speed-up, plan", "Speed-up, `Cast`"});
  for (const Pair pair : {Pair{Type::kF32, Type::kF16}, Pair{Type::kF32, Type::kBF16},
                          Pair{Type::kF32, Type::kS32}, Pair{Type::kF32, Type::kF32}}) {
    TimeTensor("One token, 8 x 128", pair, {1, 8, 128}, {1024, 128, 1});
    TimeTensor("The same, out of a fused q, k and v", pair, {1, 8, 128}, {3072, 384, 1});
  }
  for (const Pair pair :
       {Pair{Type::kF32, Type::kF16}, Pair{Type::kF32, Type::kF32}, Pair{Type::kF16, Type::kF16}}) {
    TimeTensor("Heads first, 8 tokens x 8 x 128", pair, {8, 8, 128}, {128, 1024, 1});
    TimeTensor("Heads first, 512 tokens x 32 x 128", pair, {32, 512, 128}, {128, 4096, 1});
  }
}

}  // namespace
}  // namespace numcast::timing

int main() { numcast::timing::TimeAll(); }
