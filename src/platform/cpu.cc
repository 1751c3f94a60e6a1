// Reads CPUID itself: __builtin_cpu_supports finds no features on a vendor that it does not know,
// and clang-cl does not link its runtime.
#include "platform/cpu.h"

#if defined(NUMCAST_BUILT_AVX2)
#include <cpuid.h>

#include <cstring>
#include <string_view>
#endif

namespace numcast::internal {

#if defined(NUMCAST_BUILT_AVX2)
namespace {

struct Leaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

// Zeros for a leaf that the processor lacks.
Leaf ReadLeaf(unsigned number) {
  Leaf leaf;
  __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

bool HasAll(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The features are those that cmake/Kernels.cmake enables.
Isa BestRunnable() {
  const Leaf basic = ReadLeaf(1), extended = ReadLeaf(7);
  if (!HasAll(basic.ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_POPCNT)) {
    return Isa::kPortable;
  }
  // The registers that the system saves. macOS hides AVX-512's until their first use.
  constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe6;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  if (!HasAll(saved, kAvxState) || !HasAll(extended.ebx, bit_AVX2)) return Isa::kPortable;
  constexpr unsigned kAvx512 =
      bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  if (!HasAll(saved, kAvx512State) || !HasAll(extended.ebx, kAvx512)) return Isa::kAvx2;
  return HasAll(extended.ecx, bit_AVX512VBMI | bit_AVX512BITALG | bit_AVX512VPOPCNTDQ)
             ? Isa::kAvx512Vbmi
             : Isa::kAvx512;
}

Vendor ReadVendor() {
  const Leaf leaf = ReadLeaf(0);
  const unsigned words[] = {leaf.ebx, leaf.edx, leaf.ecx};
  char letters[sizeof words];
  std::memcpy(letters, words, sizeof words);
  const std::string_view name(letters, sizeof letters);
  if (name == "GenuineIntel") return Vendor::kIntel;
  // Hygon's processors have AMD's Zen cores.
  return name == "AuthenticAMD" || name == "HygonGenuine" ? Vendor::kAmd : Vendor::kOther;
}

}  // namespace

Cpu DetectCpu() {
  const unsigned version = ReadLeaf(1).eax;
  return {BestRunnable(), ReadVendor(), (version >> 8 & 0xf) + (version >> 20 & 0xff)};
}
#else
Cpu DetectCpu() { return {}; }
#endif

}  // namespace numcast::internal
