#include "ops/quantize/statistics.h"

#include <algorithm>

#include "engine/chunks.h"
#include "numcast/internal/element_access.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/paths.h"

namespace numcast {
namespace internal {
namespace {

using Type = PrimitiveType;

// Doubles are compared as integers, since the caller's mode may flush their subnormals.
Unpacked FromF64(double value) { return ValueOfCode(Type::kF64, ToBits(value)); }
double ToF64(const Unpacked& value) { return FromBits<double>(CodeOfValue(Type::kF64, value)); }

class Gatherer {
 public:
  Gatherer(bool keeps_signs, Isa isa)
      : keeps_signs_(keeps_signs), kernels_(LaneKernels<ScaleKernels>(isa)) {}

  void Add(const ArrayView& values) {
    const Encoding encoding = values.encoding;
    if (kernels_ == nullptr) return AddOneByOne(values);
    const std::optional<ValueLanes> lanes = LanesOf(encoding);
    if (lanes && AddIfFinite(*lanes, values.bytes.data(), values.count)) return;
    const bool is_wide = !FitsF32(encoding.type);
    const Type type = is_wide ? Type::kF64 : Type::kF32;
    ChunkReader reader;
    if (!reader.Open(values, type).ok()) return AddOneByOne(values);
    reader.ForEach([&](const std::byte* floats, std::size_t, std::size_t count) {
      if (AddIfFinite(is_wide ? kF64Values : kF32Values, floats, count)) return;
      all_finite_ = false;
      if (keeps_signs_ || is_wide) return AddOneByOne(ArrayView::FromPointer(type, floats, count));
      AddValue(ValueOfCode(Type::kF32, kernels_->max_finite(floats, RoundUp(count, kBatchValues))));
    });
  }

  Statistics Result(Type type) const {
    return {ToF64(keeps_signs_ ? least_ : Negated(greatest_)), ToF64(greatest_), all_finite_, type};
  }

 private:
  bool AddIfFinite(ValueLanes lanes, const std::byte* values, std::size_t count) {
    Extents extents;
    kernels_->scan[keeps_signs_ ? kRange : kMagnitude][lanes](values, count, count, extents);
    const TileExtent extent(extents, 0, lanes >= kNarrowLanes, keeps_signs_);
    if (!IsZeroOrFinite(extent.greatest) || !IsZeroOrFinite(extent.least)) return false;
    AddValue(extent.greatest);
    if (keeps_signs_) AddValue(extent.least);
    return true;
  }

  void AddOneByOne(const ArrayView& values) {
    const ElementAccess access(values.encoding);
    for (std::size_t i = 0; i < values.count; ++i) {
      const Unpacked value = ValueOfCode(values.encoding.type, access.Read(values.bytes.data(), i));
      if (IsZeroOrFinite(value)) {
        AddValue(keeps_signs_ ? value : Absolute(value));
      } else {
        all_finite_ = false;
      }
    }
  }

  void AddValue(const Unpacked& value) {
    if (IsBelow(greatest_, value)) greatest_ = value;
    if (keeps_signs_ && IsBelow(value, least_)) least_ = value;
  }

  bool keeps_signs_, all_finite_ = true;
  const ScaleKernels* kernels_;
  Unpacked least_ = {Category::kInfinity}, greatest_ = Negated({Category::kInfinity});
};

}  // namespace

Statistics StatisticsOf(const ArrayView& values, const MatrixShape& shape, bool keeps_signs,
                        Isa isa, const Slice& slice) {
  // The order of the values does not matter, so they are split as they lie in memory.
  constexpr Scheme kOneTile = {Type::kS8, {Tile::kAll, Tile::kAll}};
  const PartBits bits = PartBits::Of(EncodingsOf(kOneTile), values.encoding);
  Geometry memory(kOneTile, {shape.rows, shape.columns, shape.value_stride}, bits);
  memory.MergeRows();
  const Region region = memory.SliceOf(slice.index, slice.count, Cut::kAnywhere);
  Gatherer gatherer(keeps_signs, isa);
  for (std::size_t row = region.row; row < region.end_row && !region.empty(); ++row) {
    const std::size_t start = BytesBefore(memory.ValueIndex(row, region.column), bits.values);
    gatherer.Add({values.encoding, values.bytes.subspan(start), region.end_column - region.column});
  }
  return gatherer.Result(values.encoding.type);
}

Unpacked LargestMagnitude(const Statistics& statistics) {
  const Unpacked low = Negated(FromF64(statistics.least)), high = FromF64(statistics.greatest);
  const Unpacked largest = IsBelow(high, low) ? low : high;
  return largest.negative ? Unpacked{} : largest;
}

float TensorScaleFor(const TileRules& rules, const Statistics& statistics) {
  return FromBits<float>(TensorScaleCode(rules, LargestMagnitude(statistics)));
}

TileCodes TileCodesFor(TileRules rules, const Statistics& statistics) {
  // All pieces of a stream must agree on the scale, even if their types differ.
  if (IsValid(statistics.type)) rules.keeps_finite = TypeToKeepFinite(statistics.type);
  const Unpacked least = FromF64(statistics.least), greatest = FromF64(statistics.greatest);
  if (!statistics.all_finite) return ChooseScale(rules, least, {Category::kNaN});
  return IsBelow(greatest, least) ? ChooseScale(rules, {}, {})
                                  : ChooseScale(rules, least, greatest);
}

}  // namespace internal

Statistics Merged(const Statistics& a, const Statistics& b) {
  using namespace internal;
  const PrimitiveType type = !IsValid(a.type)                       ? b.type
                             : !IsValid(b.type) || a.type == b.type ? a.type
                                                                    : PrimitiveType::kF64;
  return {IsBelow(FromF64(b.least), FromF64(a.least)) ? b.least : a.least,
          IsBelow(FromF64(a.greatest), FromF64(b.greatest)) ? b.greatest : a.greatest,
          a.all_finite && b.all_finite, type};
}

}  // namespace numcast
