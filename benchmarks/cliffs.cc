// The sweep of speed. It times whole calls on a million values, each one step away from a usual
// call, and lists those that take far longer than that neighbour and their bytes explain.
//
//   scripts/compare cliffs [all] [BACK_END...] [WORD...]
//
// `all` prints every cell. The default back ends are the best one, and avx2 after avx512. Any other
// words keep only the cells whose description has them all.
#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrays.h"
#include "contest.h"
#include "numcast/backend.h"
#include "numcast/format_cast.h"
#include "numcast/quantize.h"

namespace numcast::timing {
namespace {

constexpr std::size_t kCount = 1 << 20;
constexpr int kPasses = 3, kTurns = 4;
constexpr std::size_t kListedCells = 10;

struct Call {
  Contender run;
  std::size_t values, bytes;
};

// Filled once for each encoding, since that takes longer than the timings.
const Array& Values(Encoding encoding) {
  static std::map<std::string, Array> arrays;
  const auto [entry, is_new] = arrays.try_emplace(ToString(encoding), encoding, 2 * kCount);
  if (is_new)
    entry->second.Fill(BitWidth(encoding.type) == 32 && IsInteger(encoding.type) ? 1e8 : 10);
  return entry->second;
}

// Every call writes here, so that none is timed on fresh pages.
MutableArrayView Output(std::size_t which, Encoding encoding, std::size_t count) {
  static const Array arrays[] = {
      {Type::kF64, kCount}, {Type::kF64, kCount}, {Type::kF64, kCount}, {Type::kF64, 2 * kCount}};
  return {encoding, {arrays[which].data(), *ByteSize(encoding, count)}, count};
}

struct Quantization {
  Scheme scheme;
  Encoding values = Type::kBF16;
  std::size_t columns = 4096, gap = 0;
  QuantizeOptions options = {};
  bool has_given_scales = false, decodes = false;
};

// Nothing if the library refuses the combination.
std::optional<Call> CallOf(const Quantization& q) {
  MatrixShape shape = {kCount / q.columns, q.columns, q.gap == 0 ? 0 : q.columns + q.gap};
  if (q.scheme.layout.transposed) std::swap(shape.rows, shape.columns);
  const absl::StatusOr<QuantizedSize> size = QuantizedSizes(q.scheme, shape);
  if (!size.ok()) return std::nullopt;
  const std::size_t count = shape.rows * (shape.columns + q.gap);
  const ArrayView values = *Values(q.values).view().Slice(0, count);
  const auto tensor_scale = std::make_shared<float>(1);
  const MutableQuantizedView out = {Output(0, size->elements.encoding, size->elements.count),
                                    Output(1, size->scales.encoding, size->scales.count),
                                    Output(2, size->zero_points.encoding, size->zero_points.count),
                                    tensor_scale.get()};
  if (!Quantize(q.scheme, values, shape, out, q.options).ok()) return std::nullopt;
  QuantizeOptions options = q.options;
  if (q.scheme.has_tensor_scale) options.tensor_scale = *tensor_scale;
  const auto run = [=, in = QuantizedView{out.elements, out.scales, out.zero_points, *tensor_scale},
                    keeps = tensor_scale] {
    if (q.decodes) return Dequantize(q.scheme, in, shape, Output(3, q.values, count));
    if (!q.has_given_scales) return Quantize(q.scheme, values, shape, out, options);
    return Quantize(q.scheme, values, shape, *in.scales, in.zero_points, out.elements, options);
  };
  if (!run().ok()) return std::nullopt;
  return Call{Calling([run] { Require(run()); }), shape.rows * shape.columns,
              values.bytes.size() + size->elements.bytes + size->scales.bytes};
}

struct Step {
  std::string name;
  std::function<void(Quantization&)> take;
};

Step From(Encoding type) {
  return {absl::StrCat("values of ", ToString(type)), [type](Quantization& q) { q.values = type; }};
}
Step RowsOf(std::size_t columns) {
  return {absl::StrCat("rows of ", columns), [columns](Quantization& q) { q.columns = columns; }};
}
Step Rounded(Rounding mode) {
  return {std::string(Name(mode)), [mode](Quantization& q) { q.options.rounding = mode; }};
}

std::vector<float> UnevenWeights(std::size_t count) {
  std::mt19937 random;
  std::lognormal_distribution<float> weight;
  std::vector<float> weights(count);
  std::generate(weights.begin(), weights.end(), [&] { return weight(random); });
  return weights;
}

// A usual call, and the steps that lead away from it.
struct Neighbourhood {
  Step start;
  std::vector<Step> steps;
};

std::vector<Neighbourhood> Neighbourhoods() {
  const Step transposed = {"transposed",
                           [](Quantization& q) { q.scheme.layout.transposed = true; }};
  const Step down = {"tiles along columns",
                     [](Quantization& q) { std::swap(q.scheme.tile.rows, q.scheme.tile.columns); }};
  const Step gaps = {"gaps between rows", [](Quantization& q) { q.gap = 24; }};
  const Step search = {"search",
                       [](Quantization& q) { q.options.scale_rule = ScaleRule::kSearch; }};
  const Step importance = {"importance", [](Quantization& q) {
                             static const std::vector<float> weights = UnevenWeights(q.columns);
                             q.options.importance = weights;
                           }};
  const Step given = {"given scales", [](Quantization& q) { q.has_given_scales = true; }};
  const Step onnx = {"ONNX's quotient",
                     [](Quantization& q) { q.options.quotient = QuotientRule::kOnnx; }};
  const Step cublas = {"scales in 128x4",
                       [](Quantization& q) { q.scheme.layout.scale_order = ScaleOrder::k128x4; }};
  return {{{"quantize", [](Quantization&) {}},
           {From(Type::kF32),
            From(Type::kF16),
            From(Type::kF64),
            From(Type::kS32),
            From(Type::kS8),
            From(Type::kF8E4M3FN),
            From({Type::kF32, ByteOrder::kBig}),
            transposed,
            down,
            gaps,
            RowsOf(16),
            RowsOf(48),
            RowsOf(100),
            RowsOf(576),
            RowsOf(5000),
            Rounded(Rounding::kStochastic),
            Rounded(Rounding::kTowardZero),
            search,
            given,
            onnx,
            cublas}},
          {search,
           {From(Type::kF32), From(Type::kF64), transposed, RowsOf(100), RowsOf(576), importance}},
          {{"dequantize", [](Quantization& q) { q.decodes = true; }},
           {From(Type::kF32), From(Type::kF16), From(Type::kF64), transposed, down, gaps,
            RowsOf(16), RowsOf(48), RowsOf(100), RowsOf(5000), cublas}}};
}

Call CallOf(Encoding from, Encoding to, Rounding rounding) {
  const ArrayView in = *Values(from).view().Slice(0, kCount);
  const MutableArrayView out = Output(3, to, kCount);
  return {Calling([=] { Require(Cast(in, out, {rounding})); }), kCount,
          in.bytes.size() + out.bytes.size()};
}

enum class Way : std::uint8_t { kEncode, kDecode, kRoundTrip };

// Between f32 and a format, or without one the built-in type.
Call CallOf(Way way, Type type, const std::optional<FloatFormat>& format, Rounding rounding) {
  const ArrayView in = *Values(Type::kF32).view().Slice(0, kCount);
  const int bits = format ? format->bits() : BitWidth(type);
  const Type code_type = bits > 16 ? Type::kU32 : bits > 8 ? Type::kU16 : Type::kU8;
  const Encoding stored(format ? code_type : type, ByteOrder::kNative, Packing::kOnePerByte);
  const MutableArrayView codes = Output(0, stored, kCount), out = Output(3, Type::kF32, kCount);
  const auto run = [=](Way which) {
    if (which == Way::kEncode) {
      return format ? ToCodes(in, *format, codes, {rounding}) : Cast(in, codes, {rounding});
    }
    if (which == Way::kDecode) return format ? FromCodes(codes, *format, out) : Cast(codes, out);
    return format ? RoundTrip(in, *format, out, {rounding}) : RoundTrip(in, type, out, {rounding});
  };
  Require(run(Way::kEncode));
  return {Calling([=] { Require(run(way)); }), kCount,
          in.bytes.size() + (way == Way::kRoundTrip ? out : codes).bytes.size()};
}

// Times are in ns a value.
struct Cell {
  double ratio() const { return time / neighbour; }
  double excess() const { return time / std::max(neighbour, move); }

  std::string backend, step, subject;
  double time, neighbour, move;
};

class Sweep {
 public:
  explicit Sweep(std::vector<std::string> words) : words_(std::move(words)) {}

  void StartPass() { next_ = 0; }

  void TimeSchemes() {
    for (const Neighbourhood& neighbourhood : Neighbourhoods()) {
      for (const char* name : {"int8-row",    "uint8-row", "int8-tensor", "int8-column", "int4-row",
                               "int4-g64",    "uint4-g32", "fp8-row",     "fp8-tensor",  "fp8-g128",
                               "fp8-128x128", "mxfp8e4m3", "mxfp6e2m3",   "mxfp4",       "mxint8",
                               "nvfp4",       "nf4",       "q8_0",        "q4_0",        "q4_k"}) {
        Quantization usual = {*SchemeFromName(name)};
        neighbourhood.start.take(usual);
        for (const Step& step : neighbourhood.steps) {
          Quantization near = usual;
          step.take(near);
          Time(
              neighbourhood.start.name + ", " + step.name, name, [&] { return CallOf(near); },
              [&] { return CallOf(usual); });
        }
      }
    }
  }

  void TimeCasts() {
    constexpr Type kTypes[] = {Type::kF64, Type::kF32,      Type::kBF16,
                               Type::kF16, Type::kF8E4M3FN, Type::kF4E2M1FN,
                               Type::kS32, Type::kS8,       Type::kS4};
    for (const Type from : kTypes) {
      for (const Type to : kTypes) {
        const std::string pair =
            absl::StrCat(std::string(Name(from)), " to ", std::string(Name(to)));
        const auto usual = [&] { return std::optional(CallOf(from, to, Rounding::kNearestEven)); };
        Time("cast, another source", pair, usual,
             [&] { return std::optional(CallOf(Type::kF32, to, Rounding::kNearestEven)); });
        for (const Rounding mode : {Rounding::kUp, Rounding::kNearestAway, Rounding::kStochastic}) {
          const auto from_f32 = [&] { return std::optional(CallOf(Type::kF32, to, mode)); };
          Time(
              "cast, " + std::string(Name(mode)), pair,
              [&] { return std::optional(CallOf(from, to, mode)); },
              from == Type::kF32 || to == Type::kF32 || to == Type::kF64 ? Maker(usual)
                                                                         : Maker(from_f32));
        }
      }
    }
  }

  // The neighbour of a format is the nearest built-in type.
  void TimeFormats() {
    const std::pair<FloatFormat, Type> formats[] = {
        {P3109Format(8, 4, true, true), Type::kF8E4M3FNUZ},
        {P3109Format(8, 6, true, true), Type::kF8E3M4},
        {P3109Format(8, 4, false, false), Type::kF8E5M3FNU},
        {P3109Format(8, 1, false, false), Type::kF8E8M0FNU},
        {{3, 2}, Type::kF6E3M2FN},
        {{4, 3, 7, true, /*has_subnormals=*/false}, Type::kF8E4M3},
        {{6, 9}, Type::kF16},
        {{8, 10}, Type::kBF16}};
    const std::tuple<const char*, Way, Rounding> calls[] = {
        {"format, encode", Way::kEncode, Rounding::kNearestEven},
        {"format, encode up", Way::kEncode, Rounding::kUp},
        {"format, decode", Way::kDecode, Rounding::kNearestEven},
        {"format, round trip", Way::kRoundTrip, Rounding::kNearestEven},
        {"format, round trip up", Way::kRoundTrip, Rounding::kUp},
        {"format, stochastic round trip", Way::kRoundTrip, Rounding::kStochastic}};
    for (const auto& row : formats) {
      for (const auto& call : calls) {
        const auto maker = [&](const std::optional<FloatFormat>& format) -> Maker {
          return [=] { return CallOf(std::get<Way>(call), row.second, format, std::get<2>(call)); };
        };
        Time(std::get<0>(call), ToString(row.first), maker(row.first), maker(std::nullopt));
      }
    }
  }

  void TimeCustomElements() {
    const auto named = [](const char* name) { return *SchemeFromName(name); };
    const std::pair<Scheme, const char*> schemes[] = {
        {named("int3-g64"), "int4-g64"},
        {named("uint6-g32"), "uint8-g32"},
        {named("binary8p4se-g128"), "fp8-g128"},
        {named("binary4p2sf-g16"), "fp4-g16"},
        {WithElements(named("mxfp8e4m3"), {3, 2}), "mxfp6e3m2"},
        {WithElements(named("mxfp4"), P3109Format(4, 1, true, false)), "mxfp4"}};
    for (const auto& row : schemes) {
      for (const bool decodes : {false, true}) {
        const auto maker = [&](const Scheme& scheme) -> Maker {
          return [=] { return CallOf({scheme, Type::kF32, 4096, 0, {}, false, decodes}); };
        };
        Time(decodes ? "custom elements, dequantize" : "custom elements, quantize",
             ToString(row.first), maker(row.first), maker(named(row.second)));
      }
    }
  }

  void PrintCells(std::size_t most) {
    if (most < cells_.size()) {
      std::sort(cells_.begin(), cells_.end(),
                [](const Cell& a, const Cell& b) { return a.excess() > b.excess(); });
      cells_.resize(most);
    }
    PrintHeader(
        {"Call", "Of", "Back end", "ns a value", "Its neighbour", "Its bytes", "Times both"});
    for (const Cell& cell : cells_) {
      PrintRow({cell.step, "`" + cell.subject + "`", "`" + cell.backend + "`"},
               {cell.time, cell.neighbour, cell.move, cell.excess()});
    }
  }

  void PrintSteps() const {
    std::map<std::string, std::vector<const Cell*>> steps;
    for (const Cell& cell : cells_) steps[cell.step].push_back(&cell);
    PrintHeader({"Call", "Slowest for", "Times its neighbour, at most", "At the median"});
    for (auto& [step, cells] : steps) {
      std::sort(cells.begin(), cells.end(),
                [](const Cell* a, const Cell* b) { return a->ratio() > b->ratio(); });
      PrintRow({step, "`" + cells[0]->subject + "` on `" + cells[0]->backend + "`"},
               {cells[0]->ratio(), cells[cells.size() / 2]->ratio()});
    }
  }

 private:
  using Maker = std::function<std::optional<Call>()>;

  // The two calls share their outputs, so they cannot take turns.
  void Time(const std::string& step, const std::string& subject, const Maker& make,
            const Maker& make_neighbour) {
    const auto is_named = [&](const std::string& word) {
      return absl::StrContains(step + " " + subject, word);
    };
    if (!std::all_of(words_.begin(), words_.end(), is_named)) return;
    const auto best = [](const Call& call) {
      return BestTimes({call.run}, kTurns)[0] / static_cast<double>(call.values);
    };
    const std::optional<Call> call = make();
    if (!call) return;
    const double time = best(*call);
    const Call move = {Calling([half = call->bytes / 2] {
                         std::memcpy(Output(3, Type::kU8, half).bytes.data(),
                                     Values(Type::kF64).data(), half);
                       }),
                       call->values, call->bytes};
    if (const std::optional<Call> neighbour = make_neighbour()) {
      Keep({std::string(Name(ActiveBackend())), step, subject, time, best(*neighbour), best(move)});
    }
  }

  // Each pass times the same cells in the same order.
  void Keep(const Cell& cell) {
    if (next_ == cells_.size()) cells_.push_back(cell);
    Cell& kept = cells_[next_++];
    kept.time = std::min(kept.time, cell.time);
    kept.neighbour = std::min(kept.neighbour, cell.neighbour);
    kept.move = std::min(kept.move, cell.move);
  }

  std::vector<std::string> words_;
  std::vector<Cell> cells_;
  std::size_t next_ = 0;
};

}  // namespace
}  // namespace numcast::timing

int main(int argc, char** argv) {
  using numcast::Backend;
  std::vector<std::string> words(argv + 1, argv + argc);
  const auto take = [&words](std::string_view word) {
    const auto found = std::find(words.begin(), words.end(), word);
    const bool is_there = found != words.end();
    if (is_there) words.erase(found);
    return is_there;
  };
  const bool prints_all = take("all");
  std::vector<Backend> backends;
  for (const Backend b : {Backend::kAvx512, Backend::kAvx2, Backend::kPortable, Backend::kScalar}) {
    if (take(Name(b))) backends.push_back(b);
  }
  if (backends.empty()) {
    backends = {numcast::BestBackend()};
    if (backends[0] == Backend::kAvx512) backends.push_back(Backend::kAvx2);
  }

  numcast::timing::Sweep sweep(words);
  // A shared processor is slow for seconds at a time, so a cell's turns lie far apart.
  for (int pass = 0; pass < numcast::timing::kPasses; ++pass) {
    sweep.StartPass();
    for (const Backend backend : backends) {
      numcast::timing::Require(numcast::SetBackend(backend));
      sweep.TimeSchemes();
      sweep.TimeCasts();
      sweep.TimeFormats();
      sweep.TimeCustomElements();
    }
  }
  if (!prints_all) sweep.PrintSteps();
  sweep.PrintCells(prints_all ? SIZE_MAX : numcast::timing::kListedCells);
}
