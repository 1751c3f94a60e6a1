#include <algorithm>
#include <cstdint>

#include "bridge.h"
#include "numcast/buffer_format.h"
#include "numcast/cast.h"
#include "numcast/framework_dtype.h"
#include "numcast/npy.h"
#include "numcast/onnx_cast.h"
#include "numcast/tensor.h"

namespace numcast::bridge {
namespace {

// Tensor in benchmarks/compare_tensors.py.
struct Tensor {
  void* first;
  const char* type;
  std::size_t rank;
  const std::int64_t* shape;
  const std::int64_t* strides;

  absl::StatusOr<MutableTensorView> View() const {
    return MutableTensorView::FromPointer(PrimitiveTypeFromName(type).value_or(PrimitiveType{}),
                                          first, {shape, rank}, {strides, rank});
  }
};

// Where a function has an answer, this is the answer or else the error.
const char* Answer(const absl::StatusOr<std::string>& answer) {
  static std::string text;
  if (!answer.ok()) return Message(answer.status());
  text = *answer;
  return text.c_str();
}

// "name|code|encoding|values per element"
const char* Answer(const absl::StatusOr<FrameworkDtype>& dtype) {
  if (!dtype.ok()) return Message(dtype.status());
  return Answer(std::string(dtype->name) + "|" + std::to_string(dtype->code.value_or(-1)) + "|" +
                ToString(dtype->encoding) + "|" + std::to_string(dtype->values_per_element));
}

Framework Named(const char* name) { return FrameworkFromName(name).value_or(Framework{}); }

}  // namespace

extern "C" const char* BridgeCastTensor(const Tensor* from, const Tensor* to) {
  const absl::StatusOr<MutableTensorView> source = from->View();
  const absl::StatusOr<MutableTensorView> target = to->View();
  if (!source.ok() || !target.ok()) return Message((source.ok() ? target : source).status());
  return Message(Cast(*source, *target));
}

extern "C" const char* BridgeDtypeFromCode(const char* framework, int code) {
  return Answer(DtypeFromCode(Named(framework), code));
}

extern "C" const char* BridgeDtypeFromName(const char* framework, const char* name) {
  return Answer(DtypeFromName(Named(framework), name));
}

extern "C" const char* BridgeParseBufferFormat(const char* format) {
  const absl::StatusOr<Encoding> encoding = ParseBufferFormat(format);
  return encoding.ok() ? Answer(ToString(*encoding)) : Message(encoding.status());
}

// The arrays give only bytes and a count; the encodings come from the ONNX codes.
extern "C" const char* BridgeOnnxCast(int from_code, const Array* from, int to_code,
                                      const Array* to, int saturate, const char* round_mode) {
  const absl::StatusOr<FrameworkDtype> source = DtypeFromCode(Framework::kOnnx, from_code);
  const absl::StatusOr<FrameworkDtype> target = DtypeFromCode(Framework::kOnnx, to_code);
  if (!source.ok() || !target.ok()) return Message((source.ok() ? target : source).status());
  const absl::StatusOr<CastOptions> options =
      OnnxCastOptions(target->encoding.type, saturate != 0, round_mode);
  if (!options.ok()) return Message(options.status());
  return Message(Cast({source->encoding, {from->data, from->size}, from->count},
                      {target->encoding, {to->data, to->size}, to->count}, *options));
}

// Parses the header of `file`, and writes it anew to `out`, whose count becomes its size.
extern "C" const char* BridgeRewriteNpyHeader(const Array* file, const char* hint, Array* out) {
  const absl::StatusOr<NpyHeader> header =
      ParseNpyHeader({file->data, file->size}, PrimitiveTypeFromName(hint));
  if (!header.ok()) return Message(header.status());
  const absl::StatusOr<std::vector<std::byte>> bytes = FormatNpyHeader(*header);
  if (!bytes.ok()) return Message(bytes.status());
  out->count = std::min(bytes->size(), out->size);
  std::copy_n(bytes->begin(), out->count, out->data);
  return nullptr;
}

}  // namespace numcast::bridge
