#include "checkpoint/layouts/gguf.h"

#include <utility>

#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

class Gguf final : public Layout {
 public:
  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    // A recorded shape need not have rows of whole blocks, so this counts all values as one row.
    const auto bytes = static_cast<std::int64_t>(RowBytes(tensor.storage, tensor.count));
    return {{kElements, "", PrimitiveType::kU8, {bytes}}};
  }
};

}  // namespace

const Layout& GgufLayout() {
  static const Gguf layout;
  return layout;
}

const GgufType* GgufTypeOf(const Format& format) {
  if (!format.scheme) return FindGgufType(format.type);
  return HasScales(*format.scheme) ? nullptr : FindGgufType(format.scheme->ggml_type);
}

bool IsCoarse(const Format& format) {
  const GgufType* type = format.scheme ? GgufTypeOf(format) : nullptr;
  return type != nullptr && 8 * type->block_bytes < 3 * type->block_values;
}

bool IsOpaque(const Tensor& tensor) {
  return tensor.layout == &GgufLayout() &&
         !SchemeFromGgmlType(tensor.storage.coding->scheme.ggml_type);
}

std::deque<Tensor> TakeTensors(GgufHeader& header) {
  std::deque<Tensor> tensors;
  Codings codings;
  for (; !header.tensors.empty(); header.tensors.pop_front()) {
    GgufTensor& stored = header.tensors.front();
    const GgufType& type = *stored.type;
    Tensor& tensor = tensors.emplace_back();
    tensor.name = std::move(stored.name);
    tensor.shape = std::move(stored.shape);
    tensor.count = stored.count;
    if (IsValid(type.plain)) {
      MakePlain(tensor, type.plain);
    } else {
      const Scheme scheme =
          SchemeOf({type.name, "", type.code, static_cast<std::size_t>(type.block_values),
                    static_cast<std::size_t>(type.block_bytes)});
      MakeQuantized(tensor, GgufLayout(), codings.Share(Coding(scheme)));
    }
    tensor.storage.Set(kElements, stored.offset);
  }
  return tensors;
}

absl::Status LayOut(std::deque<Tensor>& tensors, std::vector<GgufNewKey> new_keys,
                    GgufHeader& header, const std::string& file) {
  for (const Tensor& tensor : tensors) {
    header.tensors.push_back(
        {tensor.name, tensor.shape, tensor.count, GgufTypeOf(tensor.storage.format())});
    if (tensor.storage.factors == Storage::kNoFactor) continue;
    header.tensors.push_back(
        {LayerOf(tensor.name).value_or("") + ".scale", {1}, 1, FindGgufType(PrimitiveType::kF32)});
  }
  NUMCAST_RETURN_IF_ERROR(LayOut(header, std::move(new_keys), file));
  auto stored = header.tensors.begin();
  for (Tensor& tensor : tensors) {
    tensor.storage.Set(kElements, stored++->offset);
    if (tensor.storage.factors != Storage::kNoFactor)
      tensor.storage.Set(kFactors, stored++->offset);
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
