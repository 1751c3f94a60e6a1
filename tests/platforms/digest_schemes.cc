// The digest of the schemes whose scales numcast computes.
#include "../support/matrices.h"
#include "digest.h"
#include "digest_inputs.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

// Through little-endian bytes, so that the host's order does not count.
void Record(Digest& digest, const ArrayView& view) {
  const Encoding little(view.encoding.type, ByteOrder::kLittle, view.encoding.packing);
  std::vector<std::byte> bytes(*ByteSize(little, view.count));
  if (!Cast(view, MutableArrayView(little, absl::MakeSpan(bytes), view.count)).ok()) return;
  digest.results += view.count;
  for (const std::byte byte : bytes) digest.Mix(byte);
}

void RoundTrip(Digest& digest, const Scheme& scheme, Type type, Values kind) {
  const MatrixShape shape = {3, 200};
  Array values(type, shape.rows * shape.columns, static_cast<unsigned>(digest.results), kind);
  QuantizedStorage storage(scheme, shape);
  if (!Quantize(scheme, values, shape, storage.parts()).ok()) return;
  const QuantizedMatrix matrix = storage.matrix();
  if (!Decode(matrix, values).ok()) return;
  for (const ArrayView& view : {matrix.parts.elements, *matrix.parts.scales,
                                *matrix.parts.zero_points, ArrayView(values)}) {
    Record(digest, view);
  }
}

}  // namespace

void Schemes(Digest& digest) {
  for (const char* name : {"int8-row", "uint8-row", "int4-g64", "uint4-g32", "fp8-tensor",
                           "fp8-2x64", "int16-column", "nf4", "nvfp4", "nvfp4-e5m3", "mxfp4"}) {
    Scheme scheme = *SchemeFromName(name);
    for (const QuotientRule quotient :
         {QuotientRule::kExact, QuotientRule::kOnnx, QuotientRule::kReciprocal}) {
      if (scheme.codebook != nullptr && quotient == QuotientRule::kExact) continue;
      scheme.quotient = quotient;
      RoundTrip(digest, scheme, Type::kF32, Values::kWild);
      RoundTrip(digest, scheme, quotient == QuotientRule::kOnnx ? Type::kF16 : Type::kBF16,
                Values::kTame);
    }
    Scheme searching = scheme;
    searching.scale_rule = ScaleRule::kSearch;
    RoundTrip(digest, searching, Type::kF32, Values::kTame);
    scheme.scale = Type::kF16;
    scheme.zero_point = ZeroPoint::kOffset;
    if (IsUnsignedInteger(scheme.element) && scheme.codebook == nullptr)
      RoundTrip(digest, scheme, Type::kF32, Values::kTame);
  }
}

}  // namespace numcast::test
