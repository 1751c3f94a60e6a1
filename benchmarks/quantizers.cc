// Times quantization beside loops by hand, a native build of ggml, and XNNPACK.
// `scripts/compare schemes [TABLE...]` runs the tables rows, heads, given, ggml, searches,
// grids and schemes, or all.
#include <ggml-cpu.h>
#include <immintrin.h>
#include <xnnpack.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "ggml_peer.h"
#include "numcast/quantize.h"

namespace numcast::timing {
namespace {

constexpr int kTurns = 300;

// A matrix of normal values with its quantized parts, and the calls between them.
class Case {
 public:
  Case(const Scheme& scheme, Type type, const MatrixShape& shape, QuantizeOptions options = {})
      : scheme_(scheme),
        shape_(shape),
        size_(*QuantizedSizes(scheme, shape)),
        values(type, shape.rows * shape.columns),
        decoded(type, shape.rows * shape.columns),
        elements(size_.elements.encoding, size_.elements.count),
        scales(size_.scales.encoding, size_.scales.count),
        zero_points(size_.zero_points.encoding, size_.zero_points.count) {
    values.Fill(1);
    if (scheme.has_tensor_scale)
      options.tensor_scale = *ComputeTensorScale(scheme, values.view(), shape, options);
    plan_ = QuantizePlan::Create(scheme, type, options);
    Require(plan_.status());
    Quantizing()(1);
  }

  Contender Quantizing() const {
    return Calling([plan = *plan_, in = values.data(), rows = shape_.rows, columns = shape_.columns,
                    out = elements.data(), s = scales.data(), z = zero_points.data()] {
      plan.QuantizeUnchecked(in, rows, columns, out, s, z);
    });
  }
  Contender QuantizingChecked() const {
    return Calling([this, out = Parts()] { Require(plan_->Quantize(values.view(), shape_, out)); });
  }
  Contender QuantizingWithoutPlan() const {
    return Calling(
        [this, out = Parts()] { Require(Quantize(scheme_, values.view(), shape_, out)); });
  }
  Contender Encoding() const {
    return Calling([this] {
      plan_->QuantizeWithScalesUnchecked(values.data(), scales.data(), zero_points.data(),
                                         shape_.rows, shape_.columns, elements.data());
    });
  }
  Contender Dequantizing() const {
    return Calling([this] {
      plan_->DequantizeUnchecked(elements.data(), scales.data(), zero_points.data(), shape_.rows,
                                 shape_.columns, decoded.data());
    });
  }

 private:
  MutableQuantizedView Parts() const {
    return {elements.view(), scales.view(), zero_points.view()};
  }

  Scheme scheme_;
  MatrixShape shape_;
  QuantizedSize size_;
  absl::StatusOr<QuantizePlan> plan_;

 public:
  const Array values, decoded, elements, scales, zero_points;
};

Scheme Named(std::string_view name) { return *ParseScheme(name); }

// Runs a peer that writes `out`, which must then hold what numcast wrote there.
Contender Checked(const Contender& peer, const Array& out) {
  const std::vector<std::byte> ours(out.data(), out.data() + out.size());
  std::memset(out.data(), 0, out.size());
  peer(1);
  Require(std::memcmp(ours.data(), out.data(), out.size()) == 0, "the results are equal");
  return peer;
}

__m256 LargestOf(__m256 v) {
  v = _mm256_max_ps(v, _mm256_permute2f128_ps(v, v, 1));
  v = _mm256_max_ps(v, _mm256_permute_ps(v, 0x4e));
  return _mm256_max_ps(v, _mm256_permute_ps(v, 0xb1));
}

__m256 LoadAt(const std::byte* in, std::size_t i) {
  return _mm256_loadu_ps(reinterpret_cast<const float*>(in) + i);
}

__m256 LargestOf32(const std::byte* in) {
  const auto size = [in](std::size_t i) {
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0f), LoadAt(in, i));
  };
  return _mm256_max_ps(_mm256_max_ps(size(0), size(8)), _mm256_max_ps(size(16), size(24)));
}

void Store32(const std::byte* in, float multiplier, std::byte* out) {
  const auto q = [&](std::size_t i) { return _mm256_cvtps_epi32(LoadAt(in, i) * multiplier); };
  const __m256i bytes = _mm256_permutevar8x32_epi32(
      _mm256_packs_epi16(_mm256_packs_epi32(q(0), q(8)), _mm256_packs_epi32(q(16), q(24))),
      _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  std::memcpy(out, &bytes, sizeof bytes);
}

// These two multiply by a reciprocal, send ties to even, and ignore NaN and overflow.
__attribute__((noinline)) void Int8RowByHand(const std::byte* in, std::size_t count, std::byte* out,
                                             std::byte* scale_out) {
  __m256 largest = _mm256_setzero_ps();
  for (std::size_t i = 0; i < count; i += 32)
    largest = _mm256_max_ps(largest, LargestOf32(in + 4 * i));
  const float scale = LargestOf(largest)[0] / 127, multiplier = scale == 0 ? 0 : 1 / scale;
  std::memcpy(scale_out, &scale, sizeof scale);
  for (std::size_t i = 0; i < count; i += 32) Store32(in + 4 * i, multiplier, out + i);
}

__attribute__((noinline)) void Q8ByHand(const std::byte* in, std::size_t count, std::byte* out) {
  for (; count > 0; count -= 32, in += 128, out += 34) {
    const float scale = LargestOf(LargestOf32(in))[0] / 127;
    const std::uint16_t half = _cvtss_sh(scale, _MM_FROUND_TO_NEAREST_INT);
    std::memcpy(out, &half, sizeof half);
    Store32(in, scale == 0 ? 0 : 1 / scale, out + 2);
  }
}

void TimeRows() {
  PrintHeader({"`int8-row`, ns a row of", "By hand", "Unchecked", "By the reciprocal", "Checked",
               "Without a plan"});
  for (const std::size_t count : {128u, 576u, 1024u, 4096u}) {
    const Case exact(Named("int8-row"), Type::kF32, {1, count});
    const Case c(Named("int8-row"), Type::kF32, {1, count}, {{}, QuotientRule::kReciprocal});
    const Contender by_hand =
        Calling([in = c.values.data(), count, out = c.elements.data(), scale = c.scales.data()] {
          Int8RowByHand(in, count, out, scale);
        });
    PrintRow({std::to_string(count)},
             BestTimes({Checked(by_hand, c.elements), exact.Quantizing(), c.Quantizing(),
                        exact.QuantizingChecked(), exact.QuantizingWithoutPlan()},
                       kTurns));
  }

  PrintHeader({"`q8_0`, ns a row of", "By hand", "ggml's x86 code", "Unchecked", "Checked",
               "Without a plan"});
  const ggml_from_float_t x86 = ggml_get_type_traits_cpu(GGML_TYPE_Q8_0)->from_float;
  for (const std::size_t count : {128u, 576u, 1024u, 4096u}) {
    const Case c(Named("q8_0"), Type::kF32, {1, count});
    std::byte *const in = c.values.data(), *const out = c.elements.data();
    PrintRow(
        {std::to_string(count)},
        BestTimes({Checked(Calling([=] { Q8ByHand(in, count, out); }), c.elements), Calling([=] {
                     x86(reinterpret_cast<float*>(in), out, static_cast<std::int64_t>(count));
                   }),
                   c.Quantizing(), c.QuantizingChecked(), c.QuantizingWithoutPlan()},
                  kTurns));
  }
}

// Each must have the bytes of ggml's own code for x86.
void TimeHeads() {
  PrintHeader(
      {"`GgmlEncoder::kX86`", "Values", "ggml, ns a row", "Unchecked", "By the default encoder"});
  QuantizeOptions like_x86;
  like_x86.ggml_encoder = GgmlEncoder::kX86;
  for (const char* name : {"q8_0", "q8_1", "iq4_nl"}) {
    const ggml_from_float_t x86 =
        ggml_get_type_traits_cpu(static_cast<ggml_type>(Named(name).ggml_type))->from_float;
    for (const std::size_t count : {32u, 64u, 96u, 128u, 512u}) {
      const Case c(Named(name), Type::kF32, {1, count}, like_x86),
          usual(Named(name), Type::kF32, {1, count});
      const Contender by_ggml =
          Calling([x86, count, in = c.values.data(), out = c.elements.data()] {
            x86(reinterpret_cast<float*>(in), out, static_cast<std::int64_t>(count));
          });
      PrintRow(
          {"`" + std::string(name) + "`", std::to_string(count)},
          BestTimes({Checked(by_ggml, c.elements), c.Quantizing(), usual.Quantizing()}, kTurns));
    }
  }
}

void TimeGivenScale() {
  PrintHeader({"One given scale, ns a value", "Values", "numcast", "XNNPACK", "Speed-up"});
  Require(xnn_initialize(nullptr) == xnn_status_success, "XNNPACK starts");
  for (const std::size_t count : {4096u, 65536u}) {
    const Case c(Named("uint8-tensor"), Type::kF32, {1, count}, {{}, QuotientRule::kReciprocal});
    c.Dequantizing()(1);
    float scale;
    std::memcpy(&scale, c.scales.data(), sizeof scale);
    const auto zero_point = std::to_integer<std::uint8_t>(*c.zero_points.data());
    auto* const bytes = reinterpret_cast<std::uint8_t*>(c.elements.data());
    xnn_operator_t to_u8 = nullptr, to_f32 = nullptr;
    xnn_create_convert_nc_f32_qu8(count, count, count, scale, zero_point, 0, 255, 0, &to_u8);
    xnn_create_convert_nc_qu8_f32(count, count, count, scale, zero_point, 0, &to_f32);
    Require(to_u8 != nullptr && to_f32 != nullptr, "XNNPACK has the operators");
    xnn_setup_convert_nc_f32_qu8(to_u8, 1, reinterpret_cast<float*>(c.values.data()), bytes,
                                 nullptr);
    xnn_setup_convert_nc_qu8_f32(to_f32, 1, bytes, reinterpret_cast<float*>(c.decoded.data()),
                                 nullptr);
    const auto print = [count](const char* name, const Contender& ours, xnn_operator_t peer,
                               const Array& out) {
      const std::vector<double> times = BestTimes(
          {ours, Checked(Calling([=] { xnn_run_operator(peer, nullptr); }), out)}, kTurns);
      const auto values = static_cast<double>(count);
      PrintRow({name, std::to_string(count)},
               {times[0] / values, times[1] / values, times[1] / times[0]});
      xnn_delete_operator(peer);
    };
    print("f32 to u8, by the reciprocal", c.Encoding(), to_u8, c.elements);
    print("u8 to f32", c.Dequantizing(), to_f32, c.decoded);
  }
}

void TimeGgmlTypes() {
  constexpr std::size_t kCount = 4096;
  PrintHeader({"ns a value", "Encode", "ggml", "Speed-up", "Decode", "ggml", "Speed-up"});
  for (const auto& [name, scheme] : kNamedSchemes) {
    if (scheme.ggml_type == 0 || IsGridType(scheme.ggml_type)) continue;
    const Case c(scheme, Type::kF32, {1, kCount});
    const GgmlPeer peer(scheme.ggml_type);
    c.Dequantizing()(1);
    std::vector<Contender> contenders = {
        c.Quantizing(),
        Checked(Calling([&] { peer.Encode(c.values.data(), c.elements.data(), kCount); }),
                c.elements),
        c.Dequantizing()};
    if (peer.decodes()) {
      contenders.push_back(Checked(
          Calling([&] { peer.Decode(c.elements.data(), c.decoded.data(), kCount); }), c.decoded));
    }
    const std::vector<double> times = BestTimes(contenders, kTurns);
    std::vector<double> row;
    for (std::size_t i = 0; i < times.size(); ++i) {
      row.push_back(times[i] / kCount);
      if (i % 2 == 1) row.push_back(times[i] / times[i - 1]);
    }
    PrintRow({"`" + std::string(name) + "`"}, row);
  }
}

// The values never repeat, or the processor would learn every branch of ggml's searches.
void TimeGgmlSearches() {
  constexpr MatrixShape kShape = {64, 1024};
  constexpr double kCount = kShape.rows * kShape.columns;
  std::mt19937 random(1);
  std::lognormal_distribution<float> lognormal;
  std::vector<float> weights(kShape.columns);
  for (float& weight : weights) weight = lognormal(random);
  std::normal_distribution<float> normal;
  std::vector<float> values(kShape.rows * kShape.columns);
  for (float& value : values) value = normal(random);
  PrintHeader(
      {"Encoding, ns a value", "Plain", "ggml", "Speed-up", "With importance", "ggml", "Speed-up"});
  for (const ggml_type type : kWeightedGgmlTypes) {
    std::vector<double> figures;
    for (const Importance importance : {Importance(), Importance(weights)}) {
      QuantizeOptions options;
      options.importance = importance;
      const Case c(*SchemeFromGgmlType(type), Type::kF32, kShape, options);
      std::memcpy(c.values.data(), values.data(), c.values.size());
      c.Quantizing()(1);
      const Contender by_ggml = Calling([&] {
        ggml_quantize_chunk(type, values.data(), c.elements.data(), 0, kShape.rows, kShape.columns,
                            importance.weights);
      });
      const std::vector<double> times =
          BestTimes({c.Quantizing(), Checked(by_ggml, c.elements)}, kTurns / 15);
      figures.insert(figures.end(), {times[0] / kCount, times[1] / kCount, times[1] / times[0]});
    }
    PrintRow({"`" + std::string(FindGgmlType(type)->name) + "`"}, figures);
  }
}

// The matrix is too large for the processor to learn the searches' branches.
void TimeGridTypes() {
  constexpr MatrixShape kShape = {16, 4096};
  constexpr std::size_t kCount = kShape.rows * kShape.columns;
  std::vector<float> importance(kShape.columns);
  for (std::size_t i = 0; i < importance.size(); ++i) importance[i] = static_cast<float>(1 + i % 7);
  QuantizeOptions options;
  options.importance = importance;
  PrintHeader(
      {"With importance, ns a value", "Encode", "ggml", "Speed-up", "Decode", "ggml", "Speed-up"});
  for (const GgmlType& type : kGgmlTypes) {
    if (!IsGridType(type.code)) continue;
    const Case c(SchemeOf(type), Type::kF32, kShape, options);
    c.Dequantizing()(1);
    const GgmlPeer peer(type.code);
    const Contender decode = Checked(
        Calling([&] { peer.Decode(c.elements.data(), c.decoded.data(), kCount); }), c.decoded);
    const Contender encode = Calling([&] {
      ggml_quantize_chunk(static_cast<ggml_type>(type.code),
                          reinterpret_cast<float*>(c.values.data()), c.elements.data(), 0,
                          kShape.rows, kShape.columns, importance.data());
    });
    const std::vector<double> t = BestTimes({c.Quantizing(), encode, c.Dequantizing(), decode}, 20);
    PrintRow({"`" + std::string(type.name) + "`"}, {t[0] / kCount, t[1] / kCount, t[1] / t[0],
                                                    t[2] / kCount, t[3] / kCount, t[3] / t[2]});
  }
}

void TimeSchemes() {
  constexpr MatrixShape kShape = {128, 512};
  PrintHeader({"ns a value", "From f32", "From bf16", "From bf16, searching", "To f32", "To bf16"});
  for (const char* name :
       {"int8-row", "uint8-row", "int4-g128", "uint4-g32", "fp8-tensor", "fp8-row", "fp8-128x128",
        "mxfp8e4m3", "mxfp6e2m3", "mxfp4", "mxint8", "nvfp4", "nf4"}) {
    const Case wide(Named(name), Type::kF32, kShape), narrow(Named(name), Type::kBF16, kShape);
    const Case searching(Named(name), Type::kBF16, kShape, {ScaleRule::kSearch});
    std::vector<double> times =
        BestTimes({wide.Quantizing(), narrow.Quantizing(), searching.Quantizing(),
                   wide.Dequantizing(), narrow.Dequantizing()},
                  kTurns / 3);
    for (double& time : times) time /= kShape.rows * kShape.columns;
    PrintRow({"`" + std::string(name) + "`"}, times);
  }
}

}  // namespace
}  // namespace numcast::timing

int main(int argc, char** argv) {
  using namespace numcast::timing;
  const auto wanted = [&](std::string_view table) {
    return argc < 2 || std::find(argv + 1, argv + argc, table) != argv + argc;
  };
  ggml_cpu_init();
  if (wanted("rows")) TimeRows();
  if (wanted("heads")) TimeHeads();
  if (wanted("given")) TimeGivenScale();
  if (wanted("ggml")) TimeGgmlTypes();
  if (wanted("searches")) TimeGgmlSearches();
  if (wanted("grids")) TimeGridTypes();
  if (wanted("schemes")) TimeSchemes();
}
