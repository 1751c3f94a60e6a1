#include <algorithm>

#include "bridge.h"
#include "move_kernels.h"

// Moves the bytes of `from` and `to` with the widest vectors of this CPU.
extern "C" const char* BridgeMove(const numcast::bridge::Array* from,
                                  const numcast::bridge::Array* to, int streaming) {
  using numcast::internal::MoveKernels;
  const std::size_t smaller = std::min(from->size, to->size);
  const std::size_t larger = std::max(from->size, to->size);
  if (smaller == 0 || smaller * 16 % larger != 0 || larger % smaller != 0) {
    return "one size must be 1, 2, 4, 8 or 16 times the other";
  }
  const auto* kernels = numcast::internal::VectorKernels<MoveKernels>(numcast::internal::BestIsa());
  if (kernels == nullptr) return "this build has no vector back end";
  kernels->move(from->data, from->size, to->data, to->size, streaming != 0);
  return nullptr;
}
