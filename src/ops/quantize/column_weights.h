// Finds the weight of importance that belongs to a value.
#ifndef NUMCAST_OPS_QUANTIZE_COLUMN_WEIGHTS_H_
#define NUMCAST_OPS_QUANTIZE_COLUMN_WEIGHTS_H_

#include <algorithm>
#include <cstddef>

#include "numcast/geometry.h"
#include "numcast/quantize_options.h"

namespace numcast::internal {

// A value's index is its place among the elements without gaps, so merging rows does not move it.
class ColumnWeights {
 public:
  ColumnWeights() = default;
  // For a count that suits the shape.
  ColumnWeights(const Importance& importance, const Scheme& scheme, const MatrixShape& shape) {
    if (importance.empty()) return;
    weights_ = importance.weights;
    columns_ = scheme.layout.transposed ? shape.rows : shape.columns;
    matrix_values_ = shape.rows * shape.columns / (importance.count / columns_);
  }

  bool empty() const { return weights_ == nullptr; }
  std::size_t columns() const { return columns_; }
  const float* At(std::size_t index) const {
    return weights_ + index / matrix_values_ * columns_ + index % columns_;
  }
  // So many weights follow each other from At(index) on.
  std::size_t LeftInRow(std::size_t index) const { return columns_ - index % columns_; }

  // Calls visit(weights, done, length) for the part of so many values that lies in each row.
  template <typename Visit>
  void ForEachRow(std::size_t index, std::size_t count, const Visit& visit) const {
    for (std::size_t done = 0, length = 0; done < count; done += length) {
      length = std::min(count - done, LeftInRow(index + done));
      visit(At(index + done), done, length);
    }
  }

 private:
  const float* weights_ = nullptr;
  std::size_t columns_ = 0, matrix_values_ = 0;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_COLUMN_WEIGHTS_H_
