// Casts, division and counts.
#include "cuda/checker.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr Rounding kModes[] = {
    Rounding::kDefault, Rounding::kNearestEven, Rounding::kNearestAway, Rounding::kTowardZero,
    Rounding::kUp,      Rounding::kDown,        Rounding::kToOdd,       Rounding::kStochastic};

Encoding AnyEncoding(Type type, std::mt19937_64& random) {
  return {type, static_cast<ByteOrder>(random() % 2), static_cast<Packing>(random() % 4)};
}

std::size_t SizeOf(Encoding encoding, std::size_t count) {
  return ByteSize(encoding, count).value();
}

struct Offsets {
  std::size_t from = 0, to = 0;
};

// Runs a call with one operand into another array and, if the widths allow, in place.
template <typename OnDevice, typename OnHost>
void CheckUnary(Checker& checker, const std::string& what, Encoding from, Encoding to,
                std::size_t count, Offsets offsets, const OnDevice& on_device,
                const OnHost& on_host) {
  const std::string name = Concat(what, ", ", count, " of ", from, " to ", to, " at ", offsets.from,
                                  " and ", offsets.to);
  Bytes codes = HardCodes(from, count, checker.random);
  Mirrored in(codes, offsets.from), out(SizeOf(to, count), offsets.to);
  checker.ExpectOk(on_device({from, in.device(), count}, {to, out.device(), count}), name);
  on_host({from, codes.data(), count}, {to, out.host(), count});
  checker.ExpectSame(out, name);
  if (StorageBits(from) == StorageBits(to)) {
    checker.ExpectOk(on_device({from, in.device(), count}, {to, in.device(), count}), name);
    on_host({from, codes.data(), count}, {to, in.host(), count});
  }
  checker.ExpectSame(in, name + ", in place");
}

void CheckCast(Checker& checker, Encoding from, Encoding to, std::size_t count, Offsets offsets,
               const CastOptions& options) {
  const Mirrored seed(BytesOfNumber(options.seed));
  CastOptions own = options;
  const std::uint64_t* device_seed = nullptr;
  if (checker.random() % 2 == 0) {
    own.seed = ~options.seed;
    device_seed = reinterpret_cast<const std::uint64_t*>(seed.device());
  }
  CheckUnary(
      checker, Concat(options.rounding, ", ", options.overflow), from, to, count, offsets,
      [&](Reference::In in, Reference::Out out) {
        return cuda::Cast(in, out, nullptr, own, device_seed);
      },
      [&](Reference::In in, Reference::Out out) { checker.reference.Cast(in, out, options); });
}

}  // namespace

void CheckEveryPair(Checker& checker) {
  std::mt19937_64& random = checker.random;
  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) {
      for (const Rounding mode : kModes) {
        if (checker.ThinsOut()) continue;
        const auto overflow = static_cast<Overflow>(random() % (IsFloat(PartType(to)) ? 2 : 3));
        const CastOptions options = {mode, overflow, random(),
                                     (std::uint64_t{1} << 33) - random() % 300};
        const Encoding source = AnyEncoding(from, random), target = AnyEncoding(to, random);
        CheckCast(checker, source, target, random() % 300, {random() % 16, random() % 16}, options);
      }
    }
  }
}

void CheckHotCasts(Checker& checker) {
  const auto check = [&](Type from, Type to, Rounding mode) {
    for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate}) {
      if (checker.ThinsOut()) continue;
      // The key of the random bits changes near the end of the longest array.
      const CastOptions options = {mode, overflow, checker.random(),
                                   (std::uint64_t{1} << 33) - 19000};
      CheckCast(checker, from, to, 20000 + checker.random() % 100, {}, options);
      CheckCast(checker, from, to, 256, {}, {mode, overflow, 1, 1});
      CheckCast(checker, from, to, 1000, {SizeOf(from, 2), SizeOf(to, 2)}, options);
      CheckCast(checker, from, to, 100, {0, 1}, options);
    }
  };
  constexpr Type kNarrow[] = {Type::kF8E4M3FN,   Type::kF8E5M2, Type::kF4E2M1FN, Type::kF8E4M3FNUZ,
                              Type::kF8E5M2FNUZ, Type::kS8,     Type::kU8};
  for (const Type wide : {Type::kF32, Type::kBF16, Type::kF16}) {
    for (const Type other : {Type::kF64, Type::kF32, Type::kBF16, Type::kF16, Type::kS64}) {
      check(other, wide, Rounding::kDefault);
    }
    for (const Type narrow : kNarrow) {
      check(wide, narrow, Rounding::kDefault);
      check(narrow, wide, Rounding::kDefault);
      if (IsFloat(narrow)) check(wide, narrow, Rounding::kStochastic);
    }
  }
  check(Type::kF32, Type::kF64, Rounding::kDefault);
  check(Type::kF32, Type::kBF16, Rounding::kStochastic);
  const auto is_usual_integer = [](Type type) { return IsInteger(type) && BitWidth(type) >= 8; };
  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) {
      if (from != to && !(is_usual_integer(from) && is_usual_integer(to))) continue;
      for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate}) {
        if (!checker.ThinsOut())
          CheckCast(checker, from, to, 1003, {}, {Rounding::kDefault, overflow});
      }
    }
  }
}

void CheckDivision(Checker& checker) {
  std::mt19937_64& random = checker.random;
  for (const Type type : {Type::kF16, Type::kBF16, Type::kF32, Type::kF64}) {
    for (const Rounding mode : kModes) {
      for (int way = 0; way < 5 && mode != Rounding::kStochastic; ++way) {
        const std::size_t count = 3000 + random() % 20, offset = way == 3 ? 1 : 0;
        const std::size_t a_count = way == 1 ? 1 : count, b_count = way == 2 ? 1 : count;
        const Encoding b_encoding = way == 4 ? Encoding(type, ByteOrder::kBig) : type;
        Mirrored a(HardCodes(type, a_count, random), offset),
            b(HardCodes(b_encoding, b_count, random));
        Mirrored other(SizeOf(type, count));
        Mirrored& out = way == 2 ? a : other;
        const std::string name = Concat("division of ", type, ", ", mode, ", way ", way);
        checker.ExpectOk(
            cuda::Divide({type, a.device(), a_count}, {b_encoding, b.device(), b_count},
                         {type, out.device(), count}, nullptr, mode),
            name);
        checker.reference.Divide({type, a.host(), a_count}, {b_encoding, b.host(), b_count},
                                 {type, out.host(), count}, mode);
        checker.ExpectSame(out, name);
      }
    }
  }
}

void CheckPopulationCount(Checker& checker) {
  std::mt19937_64& random = checker.random;
  const auto check = [&](Encoding from, Encoding to, std::size_t count, Offsets offsets) {
    CheckUnary(
        checker, "count", from, to, count, offsets,
        [](Reference::In x, Reference::Out out) { return cuda::PopulationCount(x, out, nullptr); },
        [&](Reference::In x, Reference::Out out) { checker.reference.PopulationCount(x, out); });
  };
  for (const Type type : kAllPrimitiveTypes) {
    for (const Type to : {type, Type::kU8}) {
      if (!IsInteger(type)) continue;
      check(type, to, 20000 + random() % 100, {});
      for (int trial = 0; trial < 8; ++trial) {
        const Encoding source = AnyEncoding(type, random), target = AnyEncoding(to, random);
        check(source, target, random() % 300, {random() % 2 * 3, random() % 2 * 3});
      }
    }
  }
}

}  // namespace numcast::test
