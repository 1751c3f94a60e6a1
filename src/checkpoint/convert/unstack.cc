#include "checkpoint/convert/unstack.h"

#include <utility>

#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

// A header of a few bytes can declare any number of experts, and each takes memory.
constexpr std::uint64_t kMaxTensors = 100'000;

}  // namespace

absl::StatusOr<std::deque<Tensor>> Unstack(const Tensor& stack, const Unstacking& unstacking,
                                           std::size_t tensors_so_far, const std::string& file) {
  const auto experts = static_cast<std::uint64_t>(stack.shape[0]);
  const std::uint64_t parts = unstacking.parts.size(), count = unstacking.rows * unstacking.columns;
  if (tensors_so_far + experts * parts > kMaxTensors) {
    return Refusal(file, ": with the experts of ", Quote(stack.name), " it is over the limit of ",
                   kMaxTensors, " tensors; save the model in smaller shards");
  }
  std::deque<Tensor> weights;
  for (std::uint64_t expert = 0; expert < experts; ++expert) {
    for (std::uint64_t part = 0; part < parts; ++part) {
      Storage storage = stack.storage;
      storage.is_transposed = unstacking.is_transposed;
      if (storage.is_transposed) storage.stored_row_length = parts * unstacking.rows;
      const std::uint64_t first =
          expert * parts * count + part * (storage.is_transposed ? unstacking.rows : count);
      Place place = storage.At(kElements);
      place.offset += DataSize(storage.encoding, first);
      storage.Set(place);
      weights.push_back(
          {Concat(unstacking.experts, '.', expert, '.', unstacking.parts[part], ".weight"),
           {static_cast<std::int64_t>(unstacking.rows),
            static_cast<std::int64_t>(unstacking.columns)},
           count,
           std::move(storage),
           &PlainLayout(),
           ""});
    }
  }
  return weights;
}

}  // namespace numcast::checkpoint
