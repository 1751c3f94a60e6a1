// What codes are worth, by the tests' own oracle, and the inputs that the tests of this folder use.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_REFERENCE_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_REFERENCE_H_

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>
#include <vector>

#include "absl/types/span.h"
#include "numcast/encoding.h"
#include "support/oracle.h"

namespace numcast::test {

using u64 = std::uint64_t;
using Type = PrimitiveType;
using Codes = std::vector<u64>;
using Bytes = std::vector<std::byte>;
__extension__ using Wide = __int128;

inline u64 AllOnes(Type type) { return ~u64{0} >> (64 - BitWidth(PartType(type))); }

inline std::vector<Type> TypesWhere(const std::function<bool(Type)>& wanted) {
  std::vector<Type> types;
  std::copy_if(kAllPrimitiveTypes.begin(), kAllPrimitiveTypes.end(), std::back_inserter(types),
               wanted);
  return types;
}

inline Codes AllCodes(Type type) {
  Codes codes(AllOnes(type) + 1);
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}

inline Wide IntegerValue(Type type, u64 code) {
  const bool negative = IsSignedInteger(type) && code > AllOnes(type) / 2;
  return Wide{code} - (negative ? Wide{1} << BitWidth(type) : 0);
}

inline double FloatValue(Type type, u64 code) {
  const auto decode = [type](u64 bits) {
    return __builtin_bit_cast(double, Oracle(type, Type::kF64, bits).Result());
  };
  if (type == Type::kF64) return __builtin_bit_cast(double, code);
  if (type == Type::kF32) return __builtin_bit_cast(float, static_cast<std::uint32_t>(code));
  static std::vector<double> tables[kAllPrimitiveTypes.size()];
  std::vector<double>& table = tables[static_cast<std::size_t>(type)];
  if (table.empty()) {
    for (const u64 each : AllCodes(type)) table.push_back(decode(each));
  }
  return table[code];
}

// Every code up to 8 bits. For a wider type, its edges and a few random codes.
inline Codes EdgeCodes(Type type) {
  const int width = BitWidth(type);
  if (width <= 8) return AllCodes(type);
  const u64 all = AllOnes(type);
  Codes codes;
  if (IsFloat(type)) {
    const u64 unit = u64{1} << MantissaBits(type);
    const u64 infinity = all / 2 + 1 - unit;
    const u64 one = static_cast<u64>(ExponentBias(type)) * unit;
    for (const u64 edge : {u64{0}, unit, one, infinity, infinity + unit / 2, unit / 2, one + 256}) {
      for (const u64 near : {edge - 1, edge, edge + 1})
        codes.insert(codes.end(), {near, near + all / 2 + 1});
    }
  } else {
    // Each count of a shift, also with high bits that a narrower lane would lose.
    for (int bit = 0; bit < width; ++bit) {
      const u64 single = u64{1} << bit;
      codes.insert(codes.end(),
                   {static_cast<u64>(bit), single, bit % 2 == 0 ? ~single : single + 1});
    }
    codes.insert(codes.end(),
                 {all, all / 2, static_cast<u64>(width + 1), static_cast<u64>(-width)});
  }
  std::mt19937_64 random(static_cast<u64>(width));
  for (int i = 0; i < 40; ++i) codes.push_back(random());
  for (u64& code : codes) code &= all;
  return codes;
}

template <typename T>
T Pick(const std::vector<T>& choices, std::mt19937_64& random) {
  return choices[random() % choices.size()];
}

// The codes of `count` elements.
inline Codes RandomCodes(Type type, std::size_t count, std::mt19937_64& random) {
  const Codes edges = EdgeCodes(PartType(type));
  Codes codes(IsComplex(type) ? 2 * count : count);
  for (u64& code : codes) code = Pick(edges, random);
  return codes;
}

// Somewhat more elements than fill this many bits. The narrowest types count as 4 bits.
inline std::size_t CountBeyond(std::size_t bits, Type type, std::mt19937_64& random) {
  return bits / static_cast<std::size_t>(std::max(BitWidth(type), 4)) + random() % 600;
}

inline Encoding RandomEncoding(Type type, std::mt19937_64& random) {
  return {type, static_cast<ByteOrder>(random() % 2), static_cast<Packing>(random() % 4)};
}

// Encode, with noise in every bit that a reader must ignore, and any byte for a true pred.
inline Bytes EncodeDirty(Encoding encoding, Codes codes, std::mt19937_64& random) {
  const u64 all = AllOnes(encoding.type);
  const std::size_t size = ByteSize(encoding, codes.size()).value_or(0);
  if (IsPacked(encoding)) codes.resize(codes.size() + 8, all);
  Bytes bytes = Encode(encoding, codes);
  if (IsPacked(encoding)) {
    bytes.resize(size);
  } else if (encoding.type == Type::kPred) {
    for (std::byte& byte : bytes) {
      if (byte != std::byte{0}) byte <<= random() % 8;
    }
  } else if (BitWidth(encoding.type) < 8) {
    for (std::byte& byte : bytes) byte |= static_cast<std::byte>(random() & ~all);
  }
  return bytes;
}

inline testing::AssertionResult SameBytes(absl::Span<const std::byte> actual,
                                          const Bytes& expected) {
  const auto [found, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  if (found == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "byte " << found - actual.begin() << " is " << static_cast<int>(*found) << ", not "
         << static_cast<int>(*wanted);
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_REFERENCE_H_
