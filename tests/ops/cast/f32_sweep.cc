// Compares casts of all 2^32 f32 codes with the oracle. scripts/sweep-casts runs it.
//
//   f32_sweep [--scalar] [--all-modes] TARGET...
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <optional>
#include <string_view>
#include <vector>

#include "numcast/cast.h"
#include "support/backends.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

// A chunk has one sign, and at most one infinity at its start.
constexpr std::uint32_t kChunk = 1 << 16;

// Results are monotonic in the code, so a range whose ends agree needs no more of the oracle.
template <typename Out, typename Expect>
void FillBetween(Out* first, Out* last, std::uint32_t first_code, const Expect& expect) {
  if (*first == *last) return std::fill(first, last, *first);
  const auto half = static_cast<std::uint32_t>(last - first) / 2;
  if (half == 0) return;
  first[half] = expect(first_code + half);
  FillBetween(first, first + half, first_code, expect);
  FillBetween(first + half, last, first_code + half, expect);
}

template <typename Out>
bool Sweep(PrimitiveType to, Rounding rounding, Backend first) {
  const auto expect = [&](std::uint32_t code) {
    return static_cast<Out>(Oracle(PrimitiveType::kF32, to, code).Result(rounding));
  };
  std::vector<std::uint32_t> codes(kChunk);
  std::vector<Out> expected(kChunk), actual(kChunk);
  const ArrayView in(PrimitiveType::kF32, ArrayView(codes).bytes, kChunk);
  const MutableArrayView out({to, ByteOrder::kNative, Packing::kOnePerByte},
                             MutableArrayView(actual).bytes, kChunk);
  for (std::uint64_t start = 0; start >> 32 == 0; start += kChunk) {
    std::iota(codes.begin(), codes.end(), static_cast<std::uint32_t>(start));
    for (const std::uint32_t i : {0u, 1u, kChunk - 1}) expected[i] = expect(codes[i]);
    FillBetween(&expected[1], &expected.back(), codes[1], expect);
    for (const Build build : BuildsUpTo(Build::Best())) {
      if (build.backend < first) continue;
      build.Activate();
      std::fill(actual.begin(), actual.end(), static_cast<Out>(~expected[1]));
      if (Cast(in, out, {rounding}).ok() && actual == expected) continue;
      const auto at = std::mismatch(actual.begin(), actual.end(), expected.begin()).first;
      std::printf("FAILED on %s at %08x: ", build.name().c_str(),
                  static_cast<unsigned>(start) + static_cast<unsigned>(at - actual.begin()));
      return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) {
  using numcast::Rounding;
  auto first = numcast::Backend::kPortable;
  bool all_modes = false;
  bool passed = true;
  for (const std::string_view argument : std::vector<std::string_view>(argv + 1, argv + argc)) {
    if (argument == "--scalar") first = numcast::Backend::kScalar;
    if (argument == "--all-modes") all_modes = true;
    if (argument == "--scalar" || argument == "--all-modes") continue;
    const std::optional<numcast::PrimitiveType> to = numcast::PrimitiveTypeFromName(argument);
    if (!to || BitWidth(*to) > 16) {
      std::fprintf(stderr, "%s is not a type of up to 16 bits\n", argument.data());
      return 2;
    }
    const int last_mode = all_modes ? static_cast<int>(Rounding::kToOdd) : 0;
    for (int mode = all_modes ? 1 : 0; mode <= last_mode; ++mode) {
      const auto rounding = static_cast<Rounding>(mode);
      const bool agrees = BitWidth(*to) == 16
                              ? numcast::test::Sweep<std::uint16_t>(*to, rounding, first)
                              : numcast::test::Sweep<std::uint8_t>(*to, rounding, first);
      std::printf("f32 to %s, %s%s\n", argument.data(), Name(rounding).data(),
                  agrees ? ": all 2^32 inputs agree" : "");
      std::fflush(stdout);
      passed = passed && agrees;
    }
  }
  return passed ? 0 : 1;
}
