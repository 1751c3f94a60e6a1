// A hash of the results of each family of operations on fixed inputs. Every operation is offered
// every type, and the calls that it takes are counted.
#ifndef NUMCAST_TESTS_PLATFORMS_DIGEST_H_
#define NUMCAST_TESTS_PLATFORMS_DIGEST_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace numcast::test {

// FNV-1a, and the number of results.
struct Digest {
  void Mix(std::byte byte) { hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3; }

  std::size_t results = 0;
  std::uint64_t hash = 0xcbf29ce484222325;
};

struct Family {
  const char* name;
  void (*compute)(Digest&);
  Digest expected;
};

std::vector<Family> Families();

void Schemes(Digest& digest);
void GgmlCodecs(Digest& digest);
void MoreGgmlCodecs(Digest& digest);
void WeightedGgmlCodecs(Digest& digest);
void GridCodecs(Digest& digest);

// Whether the active back end is right on inputs that some float units get wrong. It prints each
// wrong result.
bool PassesFloatUnitCases();

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_PLATFORMS_DIGEST_H_
