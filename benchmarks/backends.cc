// Times the manual's casts and three quantizers on the best back end, on the scalar one, and as a
// plain loop over Convert. `scripts/compare wasm` runs it under Node.
#include <cstdint>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "numcast/backend.h"
#include "numcast/quantize.h"
#include "numcast/scalar/native_type.h"

namespace numcast::timing {
namespace {

constexpr std::size_t kCount = 16 << 10;
constexpr int kTurns = 30;

// It gives an fp4 value a byte of its own.
template <Type kFrom, Type kTo>
__attribute__((noinline)) void PlainLoop(const void* in, void* out) {
  for (std::size_t i = 0; i < kCount; ++i) {
    static_cast<NativeType<kTo>*>(out)[i] =
        Convert<NativeType<kTo>>(static_cast<const NativeType<kFrom>*>(in)[i]);
  }
}

template <typename Make>
auto MadeOn(Backend backend, const Make& make) {
  Require(SetBackend(backend));
  const auto plan = make();
  Require(plan.status());
  return *plan;
}

template <std::size_t kRow>
void TimeCast() {
  constexpr Pair kPair = kHotPairs[kRow];
  const auto make = [&] { return CastPlan::Create(kPair.from, kPair.to); };
  const CastPlan best = MadeOn(BestBackend(), make), scalar = MadeOn(Backend::kScalar, make);
  const Array in(kPair.from, kCount), out(Type::kF64, kCount);
  const Array unpacked({kPair.from, ByteOrder::kNative, Packing::kOnePerByte}, kCount);
  in.Fill();
  unpacked.Fill();
  const std::vector<double> times =
      BestTimes({Calling([&] { best.RunUnchecked(in.data(), out.data(), kCount); }),
                 Calling([&] { scalar.RunUnchecked(in.data(), out.data(), kCount); }),
                 Calling([&] { PlainLoop<kPair.from, kPair.to>(unpacked.data(), out.data()); })},
                kTurns);
  PrintRow({kPair.name()}, {times[0] / kCount, times[1] / times[0], times[2] / times[0]});
}

void TimeScheme(const char* name) {
  const auto make = [&] { return QuantizePlan::Create(*SchemeFromName(name), Type::kF32); };
  const QuantizePlan best = MadeOn(BestBackend(), make), scalar = MadeOn(Backend::kScalar, make);
  const Array in(Type::kF32, kCount), out(Type::kF32, kCount), scales(Type::kF32, kCount);
  in.Fill();
  const auto calling = [&](const QuantizePlan& plan) {
    return Calling(
        [&] { plan.QuantizeUnchecked(in.data(), 4, kCount / 4, out.data(), scales.data()); });
  };
  const std::vector<double> times = BestTimes({calling(best), calling(scalar)}, kTurns);
  PrintRow({name}, {times[0] / kCount, times[1] / times[0]});
}

template <std::size_t... kRow>
void TimeAll(std::index_sequence<kRow...>) {
  PrintHeader({"Work", "ns a value", "Speed-up over `scalar`", "Over a plain loop"});
  (TimeCast<kRow>(), ...);
  for (const char* name : {"int8-row", "q8_0", "mxfp4"}) TimeScheme(name);
}

}  // namespace
}  // namespace numcast::timing

int main() {
  numcast::timing::TimeAll(std::make_index_sequence<std::size(numcast::timing::kHotPairs)>());
}
