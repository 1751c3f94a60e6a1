// Runs each of the manual's casts and two quantizers once through a plan and once by hand, between
// calls of CountFromHere and CountToHere. `scripts/compare neon` counts the instructions under
// qemu.
#include <cstdio>
#include <cstring>
#include <iterator>

#include "arrays.h"
#include "neon_by_hand.h"
#include "numcast/quantize.h"

extern "C" __attribute__((noipa)) void CountFromHere() {}
extern "C" __attribute__((noipa)) void CountToHere() {}

namespace numcast::timing {
namespace {

constexpr std::size_t kCount = 4096;

using Loop = void (*)(const void* in, void* out, std::size_t count);

template <typename In, typename Out>
void Call(void (*loop)(const In*, Out*, std::size_t), const void* in, void* out,
          std::size_t count) {
  loop(static_cast<const In*>(in), static_cast<Out*>(out), count);
}
template <auto kLoop>
__attribute__((noipa)) void Untyped(const void* in, void* out, std::size_t count) {
  Call(kLoop, in, out, count);
}

// In the order of kHotPairs.
constexpr Loop kByHand[] = {Untyped<neon::F32ToBF16>,
                            Untyped<neon::BF16ToF32>,
                            Untyped<neon::F32ToF16>,
                            Untyped<neon::F16ToF32>,
                            Untyped<neon::F32ToS8>,
                            Untyped<neon::S8ToF32>,
                            Untyped<neon::F64ToF32>,
                            Untyped<neon::F64ToBF16>,
                            Untyped<neon::S64ToF32>,
                            Untyped<neon::BF16ToF16>,
                            Untyped<neon::F32ToFp8<neon::kToE4M3>>,
                            Untyped<neon::F32ToFp8<neon::kToE5M2>>,
                            Untyped<neon::BF16ToE4M3>,
                            Untyped<neon::FromE4M3<std::uint32_t>>,
                            Untyped<neon::FromE4M3<std::uint16_t>>,
                            Untyped<neon::F32ToFp4>,
                            Untyped<neon::Fp4ToBF16>};
static_assert(std::size(kByHand) == std::size(kHotPairs));

template <typename Run>
void Compare(const std::string& name, Type from, std::size_t bytes, const Run& run, Loop by_hand) {
  const Array in(from, kCount), ours(Type::kU8, bytes), theirs(Type::kU8, bytes);
  in.Fill();
  CountFromHere();
  run(in.data(), ours.data());
  CountToHere();
  CountFromHere();
  by_hand(in.data(), theirs.data(), kCount);
  CountToHere();
  Require(std::memcmp(ours.data(), theirs.data(), bytes) == 0, name + " has the same bytes");
  std::puts(name.c_str());
}

void CompareScheme(const char* name, const Scheme& scheme, std::size_t bytes, Loop by_hand) {
  const absl::StatusOr<QuantizePlan> plan = QuantizePlan::Create(scheme, Type::kF32);
  Require(plan.status());
  const auto run = [&](const std::byte* in, std::byte* out) {
    plan->QuantizeUnchecked(in, 1, kCount, out, out + kCount);
  };
  Compare(name, Type::kF32, bytes, run, by_hand);
}

void CompareAll() {
  for (std::size_t row = 0; row < std::size(kHotPairs); ++row) {
    const Pair pair = kHotPairs[row];
    const absl::StatusOr<CastPlan> plan = CastPlan::Create(pair.from, pair.to);
    Require(plan.status());
    const auto run = [&](const void* in, void* out) { plan->RunUnchecked(in, out, kCount); };
    Compare(pair.name(), pair.from, ByteSize(pair.to, kCount).value_or(0), run, kByHand[row]);
  }
  Scheme row = *SchemeFromName("int8-row");
  CompareScheme("`int8-row`, exact", row, kCount + 4, Untyped<neon::Int8Row>);
  row.quotient = QuotientRule::kReciprocal;
  CompareScheme("`int8-row`, by the reciprocal", row, kCount + 4, Untyped<neon::Int8Row>);
  CompareScheme("`q8_0`", *SchemeFromName("q8_0"), kCount / 32 * 34, Untyped<neon::Q8Blocks>);
}

}  // namespace
}  // namespace numcast::timing

int main() { numcast::timing::CompareAll(); }
