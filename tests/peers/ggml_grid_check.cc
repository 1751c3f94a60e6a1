// Compares the grid types with ggml itself:
//
//   ggml_grid_check [WEIGHTS.safetensors]    The file's tensors must all be bf16.
//
// Decoded values must be ggml's on every back end, and no weighted error may be above ggml's.
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

#include "ggml_peer.h"
#include "numcast/quantize.h"
#include "ops/quantize/ggml/grid_samples.h"
#include "peers/model_weights.h"
#include "support/backends.h"

namespace numcast::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

Floats DecodedByGgml(const GgmlType& type, const Bytes& bytes) {
  Floats values(bytes.size() / type.block_bytes * type.block_values);
  timing::GgmlPeer(type.code).Decode(bytes.data(), values.data(), values.size());
  return values;
}

// Each of these returns the number of faults.
std::size_t CompareValues(const GgmlType& type) {
  const Bytes bytes = RandomBlocks(type.block_bytes, kBlocksForEveryRow);
  Floats values = DecodedByGgml(type, bytes);
  const std::uint64_t checksum = Checksum(values);
  std::size_t faults = 0;
  std::vector<Build> builds = BuildsUpTo(Build::Best());
  builds.insert(builds.begin(), kReferenceBuild);
  for (const Build build : builds) {
    faults += !build.Activate();
    values.assign(values.size(), 77);
    QuantizePlan::Create(SchemeOf(type), PrimitiveType::kF32)
        ->DequantizeUnchecked(bytes.data(), nullptr, nullptr, 1, values.size(), values.data());
    faults += Checksum(values) != checksum;
  }
  std::printf("%-8s ggml's checksum %#llx, %zu faults\n", type.name.data(),
              static_cast<unsigned long long>(checksum), faults);
  return faults;
}

std::size_t CompareErrors(const GgmlType& type, const char* source, const Floats& values,
                          const Floats& importance) {
  const auto code = static_cast<ggml_type>(type.code);
  QuantizeOptions options;
  options.importance = importance;
  Bytes theirs(values.size() / type.block_values * type.block_bytes), ours(theirs.size());
  const bool is_taken = Quantize(SchemeOf(type), values, {1, values.size()}, {ours}, options).ok();
  const bool ggml_takes_it = !importance.empty() || !ggml_quantize_requires_imatrix(code);
  if (!is_taken || !ggml_takes_it) return is_taken != ggml_takes_it;

  ggml_quantize_chunk(code, values.data(), theirs.data(), 0, 1,
                      static_cast<std::int64_t>(values.size()),
                      importance.empty() ? nullptr : importance.data());
  const double our_error = RelativeError(values, DecodedByGgml(type, ours), importance);
  const double their_error = RelativeError(values, DecodedByGgml(type, theirs), importance);
  std::printf("%-8s %-7s %-7s importance: ggml's error %.4g, ours %.3f of that\n", type.name.data(),
              source, importance.empty() ? "without" : "with", their_error,
              our_error / their_error);
  return our_error <= their_error ? 0 : 1;
}

int Run(const char* path) {
  const Floats weights = path == nullptr ? Floats() : ReadWeights(path, 64);
  if (path != nullptr && weights.empty()) {
    std::printf("cannot read weights from %s\n", path);
    return 1;
  }
  const std::pair<const char*, Floats> sources[] = {
      {"normal", SampleValues(Tails::kNormal, kSampleValues)},
      {"heavy", SampleValues(Tails::kHeavy, kSampleValues)},
      {"weights", weights}};
  std::size_t faults = 0;
  for (const GgmlType& type : kGgmlTypes) {
    if (!timing::IsGridType(type.code)) continue;
    faults += CompareValues(type);
    for (const auto& [source, values] : sources) {
      if (values.empty()) continue;
      faults += CompareErrors(type, source, values, SampleImportance(values.size()));
      faults += CompareErrors(type, source, values, {});
    }
  }
  std::puts(faults == 0 ? "passed" : "FAILED");
  return faults == 0 ? 0 : 1;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) { return numcast::test::Run(argc > 1 ? argv[1] : nullptr); }
