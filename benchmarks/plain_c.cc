// Times the scalar and the portable back end beside plain C, which is ggml's own where it has the
// operation. Neither is built for this processor. `scripts/compare plain [WORD]` runs it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "ggml_peer.h"
#include "numcast/backend.h"
#include "numcast/names.h"
#include "numcast/quantize.h"

namespace numcast::timing {
namespace {

constexpr std::size_t kCount = 4096;
constexpr int kTurns = 40;

template <typename From, typename To>
__attribute__((noinline)) void CastLoop(const void* in, void* out) {
  for (std::size_t i = 0; i < kCount; ++i) {
    static_cast<To*>(out)[i] = static_cast<To>(static_cast<const From*>(in)[i]);
  }
}

__attribute__((noinline)) void ClampLoop(const void* in, void* out) {
  for (std::size_t i = 0; i < kCount; ++i) {
    const float held = std::clamp(static_cast<const float*>(in)[i], -128.0f, 127.0f);
    static_cast<std::int8_t*>(out)[i] = static_cast<std::int8_t>(held);
  }
}

// In the manner of ggml's q8_0.
__attribute__((noinline)) void Int8RowLoop(const float* in, std::int8_t* out, float* scale) {
  float largest = 0;
  for (std::size_t i = 0; i < kCount; ++i) largest = std::max(largest, std::fabs(in[i]));
  *scale = largest / 127;
  const float multiplier = *scale == 0 ? 0 : 1 / *scale;
  for (std::size_t i = 0; i < kCount; ++i)
    out[i] = static_cast<std::int8_t>(std::round(in[i] * multiplier));
}

__attribute__((noinline)) void Int8RowDecodeLoop(const std::int8_t* in, float scale, float* out) {
  for (std::size_t i = 0; i < kCount; ++i) out[i] = static_cast<float>(in[i]) * scale;
}

class Table {
 public:
  explicit Table(std::string word) : word_(std::move(word)) {
    PrintHeader({"Work", "Plain C, ns a value", "`scalar`, times that", "`portable`"});
    floats_.Fill();
  }

  void TimeCasts() {
    const auto by_ggml = [this](Type type, int code) {
      const GgmlPeer peer(code);
      TimeCast({Type::kF32, type},
               [&](const void* in, void* out) { peer.Encode(in, out, kCount); });
      TimeCast({type, Type::kF32},
               [&](const void* in, void* out) { peer.Decode(in, out, kCount); });
    };
    by_ggml(Type::kBF16, GGML_TYPE_BF16);
    by_ggml(Type::kF16, GGML_TYPE_F16);
    by_ggml(Type::kF8E4M3FN, GGML_TYPE_F8_E4M3);
    TimeCast({Type::kF32, Type::kS8}, ClampLoop);
    TimeCast({Type::kS8, Type::kF32}, CastLoop<std::int8_t, float>);
    TimeCast({Type::kF64, Type::kF32}, CastLoop<double, float>);
    TimeCast({Type::kS64, Type::kF32}, CastLoop<std::int64_t, float>);
  }

  void TimeSchemes() {
    auto* const bytes = reinterpret_cast<std::int8_t*>(elements_.data());
    auto* const scale = reinterpret_cast<float*>(scales_.data());
    TimeScheme(
        "int8-row",
        Calling([&] { Int8RowLoop(reinterpret_cast<float*>(floats_.data()), bytes, scale); }),
        Calling([&] { Int8RowDecodeLoop(bytes, *scale, reinterpret_cast<float*>(out_.data())); }));
    for (const GgmlType& type : kGgmlTypes) {
      if (IsGridType(type.code)) continue;  // Their search is the same on every back end.
      const GgmlPeer peer(type.code);
      TimeScheme(std::string(type.name),
                 Calling([&] { peer.Encode(floats_.data(), elements_.data(), kCount); }),
                 peer.decodes()
                     ? Calling([&] { peer.Decode(elements_.data(), out_.data(), kCount); })
                     : nullptr);
    }
  }

 private:
  // make() gives numcast's call on the active back end.
  template <typename Make>
  void Time(const std::string& work, const Contender& plain, const Make& make) const {
    if (work.find(word_) == std::string::npos) return;
    std::vector<Contender> contenders = {plain};
    for (const Backend backend : {Backend::kScalar, Backend::kPortable}) {
      Require(SetBackend(backend));
      contenders.push_back(make());
    }
    const std::vector<double> times = BestTimes(contenders, kTurns);
    PrintRow({work}, {times[0] / kCount, times[1] / times[0], times[2] / times[0]});
  }

  template <typename Loop>
  void TimeCast(Pair pair, const Loop& loop) const {
    const Array in(pair.from, kCount);
    in.Fill();
    Time(pair.name(), Calling([&] { loop(in.data(), out_.data()); }), [&] {
      return Calling([&, plan = *CastPlan::Create(pair.from, pair.to)] {
        plan.RunUnchecked(in.data(), out_.data(), kCount);
      });
    });
  }

  void TimeScheme(const std::string& name, const Contender& encode, const Contender& decode) const {
    const auto make = [&] { return *QuantizePlan::Create(*ParseScheme(name), Type::kF32); };
    Time("To `" + name + "`", encode, [&] {
      return Calling([this, plan = make()] {
        plan.QuantizeUnchecked(floats_.data(), 1, kCount, elements_.data(), scales_.data());
      });
    });
    if (!decode) return;
    encode(1);
    Time("From `" + name + "`", decode, [&] {
      return Calling([this, plan = make()] {
        plan.DequantizeUnchecked(elements_.data(), scales_.data(), nullptr, 1, kCount, out_.data());
      });
    });
  }

  std::string word_;
  Array floats_{Type::kF32, kCount}, elements_{Type::kF32, kCount}, scales_{Type::kF32, kCount},
      out_{Type::kF32, kCount};
};

}  // namespace
}  // namespace numcast::timing

int main(int argc, char** argv) {
  numcast::timing::Table table(argc > 1 ? argv[1] : "");
  table.TimeCasts();
  table.TimeSchemes();
}
