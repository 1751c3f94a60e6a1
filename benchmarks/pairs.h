// The casts that the benchmarks time. This needs no Abseil, which a GPU's machine may lack.
#ifndef NUMCAST_BENCHMARKS_PAIRS_H_
#define NUMCAST_BENCHMARKS_PAIRS_H_

#include <string>

#include "numcast/encoding.h"

namespace numcast::timing {

using Type = PrimitiveType;

struct Pair {
  Type from, to;

  std::string name() const { return ToString(from) + " to " + ToString(to); }
};

// The casts of the manual.
inline constexpr Pair kHotPairs[] = {
    {Type::kF32, Type::kBF16},      {Type::kBF16, Type::kF32},     {Type::kF32, Type::kF16},
    {Type::kF16, Type::kF32},       {Type::kF32, Type::kS8},       {Type::kS8, Type::kF32},
    {Type::kF64, Type::kF32},       {Type::kF64, Type::kBF16},     {Type::kS64, Type::kF32},
    {Type::kBF16, Type::kF16},      {Type::kF32, Type::kF8E4M3FN}, {Type::kF32, Type::kF8E5M2},
    {Type::kBF16, Type::kF8E4M3FN}, {Type::kF8E4M3FN, Type::kF32}, {Type::kF8E4M3FN, Type::kBF16},
    {Type::kF32, Type::kF4E2M1FN},  {Type::kF4E2M1FN, Type::kBF16}};

}  // namespace numcast::timing

#endif  // NUMCAST_BENCHMARKS_PAIRS_H_
