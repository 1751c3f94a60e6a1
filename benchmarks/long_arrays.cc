// Times the hot casts and popcount on long arrays, beside a plain move of as many bytes.
// `scripts/compare moves [WORD]` runs the rows that hold the word, or all of them.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "arrays.h"
#include "contest.h"
#include "move_kernels.h"
#include "numcast/bitwise.h"
#include "platform/tuning.h"

namespace numcast::timing {
namespace {

template <typename Operation>
void TimeBesideMove(const std::string& name, Pair pair, const Operation& operation) {
  const auto& kernels = *internal::VectorKernels<internal::MoveKernels>(internal::ActiveIsa());
  std::vector<double> cells;
  for (const auto& [count, turns] : {std::pair(64u << 10, 200), std::pair(32u << 20, 7)}) {
    const Array from(pair.from, count), to(pair.to, count);
    from.Fill();
    std::vector<Contender> contenders = {
        Calling([&] { Require(operation(from.view(), to.view())); })};
    // The move gets the settings that suit it best.
    for (const bool streaming : {false, true}) {
      for (const std::size_t distance : {0u, 512u, 2048u}) {
        contenders.push_back(Calling([&, streaming, distance] {
          const std::size_t ours = std::exchange(internal::tuning.prefetch_distance, distance);
          kernels.move(from.data(), from.size(), to.data(), to.size(), streaming);
          internal::tuning.prefetch_distance = ours;
        }));
      }
    }
    const std::vector<double> times = BestTimes(contenders, turns);
    const double move = *std::min_element(times.begin() + 1, times.end());
    cells.insert(cells.end(), {times[0] / count, times[0] / move});
  }
  PrintRow({name}, cells);
}

void TimeAll(const std::string& word) {
  Require(internal::ActiveIsa() != internal::Isa::kScalar, "a vector back end is in use");
  PrintHeader({"Work", "64 Ki, ns a value", "Time / move", "32 Mi, ns a value", "Time / move"});
  const auto wanted = [&](const std::string& name) { return name.find(word) != std::string::npos; };
  for (const Pair pair : kHotPairs) {
    if (!wanted(pair.name())) continue;
    TimeBesideMove(pair.name(), pair,
                   [](ArrayView from, MutableArrayView to) { return Cast(from, to); });
  }
  for (const Type type : {Type::kU8, Type::kU16, Type::kU32, Type::kU64}) {
    for (const Type result : {type, Type::kU8}) {
      const Pair pair = {type, result};
      const std::string name = "popcount, " + pair.name();
      if (!wanted(name)) continue;
      TimeBesideMove(name, pair,
                     [](ArrayView from, MutableArrayView to) { return PopulationCount(from, to); });
      if (type == Type::kU8) break;
    }
  }
}

}  // namespace
}  // namespace numcast::timing

int main(int argc, char** argv) { numcast::timing::TimeAll(argc > 1 ? argv[1] : ""); }
