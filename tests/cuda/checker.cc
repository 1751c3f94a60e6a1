#include "cuda/checker.h"

#include <algorithm>
#include <stdexcept>

#include "numcast/internal/element_access.h"

namespace numcast::test {
namespace {

void Require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

}  // namespace

Mirrored::Mirrored(const Bytes& bytes, std::size_t offset)
    : offset_(offset),
      host_(std::max<std::size_t>((offset + bytes.size() + 15) / 16 * 16, 16), std::byte{0x5a}) {
  std::copy(bytes.begin(), bytes.end(), host());
  void* memory = nullptr;
  Require(cudaMalloc(&memory, host_.size()));
  device_ = static_cast<std::byte*>(memory);
  Require(cudaMemcpy(device_, host_.data(), host_.size(), cudaMemcpyDefault));
}

Mirrored::~Mirrored() { cudaFree(device_); }

std::string Mirrored::Difference() const {
  Bytes copy(host_.size());
  Require(cudaMemcpy(copy.data(), device_, copy.size(), cudaMemcpyDefault));
  const auto [got, expected] = std::mismatch(copy.begin(), copy.end(), host_.begin());
  if (got == copy.end()) return "";
  return Concat("byte ", got - copy.begin() - static_cast<std::ptrdiff_t>(offset_), " is ",
                static_cast<int>(*got), ", not ", static_cast<int>(*expected));
}

void Checker::Expect(bool holds, const std::string& name) {
  if (!holds) failures.push_back(name);
}

void Checker::ExpectOk(const cuda::Status& status, const std::string& name) {
  Expect(status.ok(), Concat(name, ": ", status.message));
}

void Checker::ExpectSame(const Mirrored& array, const std::string& name) {
  const std::string difference = array.Difference();
  Expect(difference.empty(), Concat(name, ": ", difference));
}

Bytes HardCodes(Encoding encoding, std::size_t count, std::mt19937_64& random) {
  Bytes bytes(ByteSize(encoding, count).value());
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  const internal::Format format = internal::PartFormat(encoding.type);
  if (format.bits <= 8) return bytes;
  const internal::ElementAccess access(encoding);
  for (std::size_t i = 0; i < count * (IsComplex(encoding.type) ? 2 : 1); ++i) {
    std::uint64_t code = random() >> (format.is_float() ? 0 : random() % 64);
    if (format.is_float() && i / 64 % 4 != 3) {  // Long stretches that no narrow type overflows on.
      const std::uint64_t field = static_cast<std::uint64_t>(format.bias) + 7 - random() % 20;
      code = (code & ~format.infinity_code()) | field << format.mantissa_bits;
    }
    const int digits = format.is_float() ? format.mantissa_bits + 1 : format.bits;
    code &= ~internal::LowBits(static_cast<int>(random() % static_cast<unsigned>(digits)));
    const std::uint64_t specials[] = {0, format.sign_bit(), format.infinity_code(),
                                      format.nan_code(), ~format.mantissa_mask()};
    if (i / 64 % 4 == 3 && random() % 4 == 0) code = specials[random() % std::size(specials)];
    if (random() % 4 == 0) code += random() % 3 - 1;
    access.Write(bytes.data(), i, code & internal::LowBits(format.bits));
  }
  return bytes;
}

}  // namespace numcast::test
