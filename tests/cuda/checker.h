// The checks of numcast::cuda, which run alike in the simulator and on a GPU. They need neither
// Abseil nor GoogleTest.
#ifndef NUMCAST_TESTS_CUDA_CHECKER_H_
#define NUMCAST_TESTS_CUDA_CHECKER_H_

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "cuda/reference.h"
#include "numcast/internal/text.h"

namespace numcast::test {

using Bytes = std::vector<std::byte>;
using internal::Concat;

// An array on the device and its twin on the host, which start out equal. It lies so many bytes
// past an aligned address, with known bytes around it up to the next.
class Mirrored {
 public:
  explicit Mirrored(const Bytes& bytes, std::size_t offset = 0);
  explicit Mirrored(std::size_t size, std::size_t offset = 0)
      : Mirrored(Bytes(size, std::byte{0xa5}), offset) {}
  ~Mirrored();
  Mirrored(const Mirrored&) = delete;
  Mirrored& operator=(const Mirrored&) = delete;

  std::byte* device() const { return device_ + offset_; }
  std::byte* host() { return host_.data() + offset_; }

  // Empty if they are equal.
  std::string Difference() const;

 private:
  std::size_t offset_;
  Bytes host_;
  std::byte* device_ = nullptr;
};

struct Checker {
  // Each records a failure under that name.
  void Expect(bool holds, const std::string& name);
  void ExpectOk(const cuda::Status& status, const std::string& name);
  void ExpectSame(const Mirrored& array, const std::string& name);

  // Whether to skip a case of a long loop.
  bool ThinsOut() { return random() % one_in != 0; }

  const Reference& reference;
  unsigned one_in = 1;
  std::mt19937_64 random{1};
  std::vector<std::string> failures = {};
};

template <typename T>
Bytes BytesOfNumber(T number) {
  const auto* first = reinterpret_cast<const std::byte*>(&number);
  return {first, first + sizeof number};
}

// Random bits. Most codes are then made ties of a narrower type, their neighbours, or special.
Bytes HardCodes(Encoding encoding, std::size_t count, std::mt19937_64& random);

void CheckEveryPair(Checker& checker);
void CheckHotCasts(Checker& checker);
void CheckDivision(Checker& checker);
void CheckPopulationCount(Checker& checker);
void CheckHotSchemes(Checker& checker);
void CheckOtherSchemes(Checker& checker);
void CheckErrors(Checker& checker);
void CheckOtherGpus(Checker& checker);  // It needs two, without peer access.
// It takes 14 GB of addresses, and looks only at the ends.
void CheckPastFourBillion(Checker& checker);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CUDA_CHECKER_H_
