#include "cuda/reference.h"
#include "gtest/gtest.h"
#include "numcast/arithmetic.h"
#include "numcast/bitwise.h"
#include "numcast/quantize.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

MutableArrayView ViewOf(const cuda::ArrayView& view) {
  return MutableArrayView::FromPointer(view.encoding, const_cast<void*>(view.data), view.count);
}

MutableArrayView ViewOf(const ArraySize& size, const void* data) {
  return ViewOf({size.encoding, data, size.count});
}

struct Library : Reference {
  void Cast(In from, Out to, const CastOptions& options) const override {
    EXPECT_TRUE(IsOk(numcast::Cast(ViewOf(from), ViewOf(to), options)));
  }

  void Divide(In a, In b, Out out, Rounding mode) const override {
    EXPECT_TRUE(IsOk(numcast::Divide(ArrayView(ViewOf(a)), ViewOf(b), ViewOf(out), mode)));
  }

  void PopulationCount(In x, Out out) const override {
    EXPECT_TRUE(IsOk(numcast::PopulationCount(ViewOf(x), ViewOf(out))));
  }

  void Quantize(const Scheme& scheme, In values, cuda::MatrixShape shape,
                const cuda::MutableQuantizedView& out,
                const cuda::QuantizeOptions& options) const override {
    const MatrixShape own = {shape.rows, shape.columns};
    const QuantizedSize size = QuantizedSizes(scheme, own).value();
    QuantizeOptions how = options;  // NOLINT(cppcoreguidelines-slicing)
    if (options.is_tensor_scale_given) how.tensor_scale = *out.tensor_scale;
    const MutableQuantizedView parts = {ViewOf(size.elements, out.elements),
                                        ViewOf(size.scales, out.scales),
                                        {},
                                        scheme.has_tensor_scale ? out.tensor_scale : nullptr};
    EXPECT_TRUE(IsOk(
        options.are_scales_given
            ? numcast::Quantize(scheme, ViewOf(values), own, *parts.scales, {}, parts.elements, how)
            : numcast::Quantize(scheme, ViewOf(values), own, parts, how)));
  }

  void Dequantize(const Scheme& scheme, const cuda::QuantizedView& in, cuda::MatrixShape shape,
                  Out values, const CastOptions& options) const override {
    const MatrixShape own = {shape.rows, shape.columns};
    const QuantizedSize size = QuantizedSizes(scheme, own).value();
    QuantizedView parts = {ViewOf(size.elements, in.elements), ViewOf(size.scales, in.scales)};
    if (scheme.has_tensor_scale) parts.tensor_scale = *in.tensor_scale;
    EXPECT_TRUE(IsOk(numcast::Dequantize(scheme, parts, own, ViewOf(values), options)));
  }
};

}  // namespace

const Reference& LibraryReference() {
  static const Library library;
  return library;
}

}  // namespace numcast::test
