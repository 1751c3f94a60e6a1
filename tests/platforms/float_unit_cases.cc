// One input for each way in which a float unit is known to differ. The expected values follow from
// the value rules, in exact rational arithmetic.
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "digest.h"
#include "numcast/arithmetic.h"
#include "numcast/cast.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

struct Case {
  const char* fault;
  absl::Status (*operation)(ArrayView, ArrayView, MutableArrayView, Rounding);
  Type from, to;
  std::uint64_t a, b, expected;
};

absl::Status CastFirst(ArrayView a, ArrayView, MutableArrayView out, Rounding rounding) {
  return Cast(a, out, {rounding});
}

constexpr Case kCases[] = {
    // WebAssembly and ARMv7's NEON: -4.8 is -4, and 0.52 is 0.
    {"rounds only to nearest", CastFirst, Type::kF32, Type::kS32, 0xc099999a, 0, 0xfffffffc},
    {"rounds only to nearest", CastFirst, Type::kF32, Type::kS8, 0x3f051eb8, 0, 0},
    // ARMv7's NEON: 2^-100 times 1.5 * 2^-40.
    {"flushes subnormals", Multiply, Type::kF32, Type::kF32, 0x0d800000, 0x2bc00000, 0x300},
    // x87: these two become ties when rounded to 64 bits first.
    {"rounds twice", Multiply, Type::kF64, Type::kF64, 0x3ff4dcfc135bf67b, 0x3ff7436da6419a11,
     0x3ffe5596b5a4c939},
    {"rounds twice", Divide, Type::kF64, Type::kF64, 0x3ff17f54ca3b0d32, 0x3fffb356c3134c37,
     0x3fe1a9a51bee1a23},
    // x87, whenever it loads a value.
    {"makes a NaN quiet", CastFirst, Type::kF32, Type::kF32, 0x7f800001, 0, 0x7f800001},
    // RISC-V.
    {"drops a NaN's payload", CastFirst, Type::kF32, Type::kF64, 0xff92d8ef, 0, 0xfffa5b1de0000000},
};

constexpr std::size_t kCopies = 157;  // Enough to reach the kernels' main loops and their tails.

std::vector<std::byte> Copies(Type type, std::uint64_t code) {
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < kCopies; ++i) {
    for (int shift = 0; shift < BitWidth(type); shift += 8) {
      bytes.push_back(static_cast<std::byte>(code >> shift));
    }
  }
  return bytes;
}

bool Passes(const Case& test) {
  const Encoding from(test.from, ByteOrder::kLittle), to(test.to, ByteOrder::kLittle);
  const std::vector<std::byte> a = Copies(test.from, test.a), b = Copies(test.from, test.b);
  std::vector<std::byte> out = Copies(test.to, ~test.expected);
  const absl::Status status =
      test.operation({from, a, kCopies}, {from, b, kCopies}, {to, absl::MakeSpan(out), kCopies},
                     Rounding::kDefault);
  return status.ok() && out == Copies(test.to, test.expected);
}

}  // namespace

bool PassesFloatUnitCases() {
  bool passes = true;
  for (const Case& test : kCases) {
    if (Passes(test)) continue;
    std::printf("0x%" PRIx64 " does not give 0x%" PRIx64 ", as if the float unit %s\n", test.a,
                test.expected, test.fault);
    passes = false;
  }
  return passes;
}

}  // namespace numcast::test
