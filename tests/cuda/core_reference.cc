#include <algorithm>
#include <cstring>
#include <map>

#include "cuda/reference.h"
#include "numcast/core.h"
#include "numcast/internal/cast_rules.h"
#include "numcast/internal/device_schemes.h"
#include "numcast/internal/scale_search.h"

namespace numcast::test {
namespace {

using namespace internal;

std::uint64_t Get(const cuda::ArrayView& view, std::size_t index) {
  return ElementAccess(view.encoding)
      .Read(static_cast<const std::byte*>(view.data), view.count == 1 ? 0 : index);
}

void Set(const cuda::MutableArrayView& view, std::size_t index, std::uint64_t code) {
  ElementAccess(view.encoding).Write(static_cast<std::byte*>(view.data), index, code);
}

void Clear(const cuda::MutableArrayView& view) {
  std::fill_n(static_cast<std::byte*>(view.data), ByteSize(view.encoding, view.count).value(),
              std::byte{0});
}

// Calls visit(index of the element, of its value, of its scale).
template <typename Visit>
void ForEachElement(const Scheme& scheme, cuda::MatrixShape shape, const Visit& visit) {
  const bool transposed = scheme.layout.transposed;
  const std::size_t columns = transposed ? shape.rows : shape.columns;
  const Geometry geometry(scheme, shape);
  for (std::size_t i = 0; i < shape.rows * shape.columns; ++i) {
    const std::size_t row = i / columns, column = i % columns;
    const std::size_t down = row / scheme.tile.rows, across = column / scheme.tile.columns;
    visit(i, transposed ? column * shape.columns + row : i, geometry.ScaleIndex(down, across));
  }
}

struct Core : Reference {
  void Cast(In from, Out to, const CastOptions& options) const override {
    Clear(to);
    const CastRules rules(from.encoding, to.encoding, options);
    for (std::size_t i = 0; i < to.count; ++i) {
      rules.CastGroup(static_cast<const std::byte*>(from.data), static_cast<std::byte*>(to.data), i,
                      1);
    }
  }

  void Divide(In a, In b, Out out, Rounding mode) const override {
    for (std::size_t i = 0; i < out.count; ++i) {
      Set(out, i,
          ComputeCode<FloatOp::kDivide>(FormatOf(out.encoding.type), Get(a, i), Get(b, i), 0,
                                        RuleFor(mode)));
    }
  }

  void PopulationCount(In x, Out out) const override {
    Clear(out);
    for (std::size_t i = 0; i < out.count; ++i) {
      const std::uint64_t code = Get(x, i) & LowBits(BitWidth(x.encoding.type));
      Set(out, i, static_cast<std::uint64_t>(numcast::PopulationCount(code)));
    }
  }

  void Quantize(const Scheme& given, In values, cuda::MatrixShape shape,
                const cuda::MutableQuantizedView& out,
                const cuda::QuantizeOptions& options) const override {
    const Scheme scheme = device::Resolved(given, options);
    TileRules rules = RulesOf(scheme, values.encoding.type);
    SetScaleBounds(options, rules);
    const auto value_at = [&](std::size_t i) {
      return ValueOfCode(values.encoding.type, Get(values, i));
    };
    Unpacked largest_finite;
    std::map<std::size_t, Unpacked> largest;
    ForEachElement(scheme, shape, [&](std::size_t, std::size_t at, std::size_t tile) {
      const Unpacked size = Absolute(value_at(at));
      if (IsBelow(largest[tile], size) || size.category == Category::kNaN) largest[tile] = size;
      if (IsZeroOrFinite(size) && IsBelow(largest_finite, size)) largest_finite = size;
    });
    if (scheme.has_tensor_scale) {
      if (!options.is_tensor_scale_given)
        *out.tensor_scale = FromBits<float>(TensorScaleCode(rules, largest_finite));
      rules.tensor_scale = ValueOfCode(PrimitiveType::kF32, ToBits(*out.tensor_scale));
    }
    cuda::QuantizedSize size;
    if (!cuda::QuantizedSizes(scheme, shape, size).ok()) return;
    Clear({PrimitiveType::kU8, out.elements, size.element_bytes});
    const cuda::MutableArrayView scales(scheme.scale, out.scales, 0);
    const cuda::MutableArrayView elements(
        {scheme.element, ByteOrder::kNative, scheme.layout.packing}, out.elements, 0);
    if (!options.are_scales_given) {
      Clear({PrimitiveType::kU8, out.scales, size.scale_bytes});
      for (const auto& [tile, amax] : largest)
        Set(scales, tile, ChooseScale(rules, amax, amax).scale);
    }
    ForEachElement(scheme, shape, [&](std::size_t i, std::size_t at, std::size_t tile) {
      Set(elements, i,
          QuantizeValue(rules, value_at(at), QuantumOf(rules, Get(scales, tile)), {},
                        RuleAt(options.rounding, options.seed, options.first_index + i)));
    });
  }

  void Dequantize(const Scheme& scheme, const cuda::QuantizedView& in, cuda::MatrixShape shape,
                  Out values, const CastOptions& options) const override {
    TileRules rules = RulesOf(scheme, values.encoding.type);
    if (scheme.has_tensor_scale)
      rules.tensor_scale = ValueOfCode(PrimitiveType::kF32, ToBits(*in.tensor_scale));
    const cuda::ArrayView scales(scheme.scale, in.scales, 0);
    const cuda::ArrayView elements({scheme.element, ByteOrder::kNative, scheme.layout.packing},
                                   in.elements, 0);
    ForEachElement(scheme, shape, [&](std::size_t i, std::size_t at, std::size_t tile) {
      const Unpacked value =
          Product(ElementOfCode(rules, Get(elements, i)), QuantumOf(rules, Get(scales, tile)));
      Set(values, at,
          CodeOfValue(values.encoding.type, value,
                      RuleAt(options.rounding, options.seed, options.first_index + i),
                      options.overflow));
    });
  }
};

}  // namespace

const Reference& CoreReference() {
  static const Core core;
  return core;
}

}  // namespace numcast::test
