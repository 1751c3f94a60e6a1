// What a scheme must give, worked out from the comments of numcast/scheme.h in f64 and the oracle's
// roundings. It shares only the struct Scheme with the library.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_SCHEME_REFERENCE_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_SCHEME_REFERENCE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "numcast/quantize.h"
#include "ops/quantize/arrays.h"

namespace numcast::test {

using Numbers = std::vector<double>;

// A matrix in a scheme. Numbers are dense and row-major, in the order of the elements: so after
// any transposition, with one for each value or for each tile.
class Reference {
 public:
  Reference(const Scheme& scheme, PrimitiveType value_type, const MatrixShape& shape,
            const QuantizeOptions& options = {});

  std::size_t count() const { return rows_ * columns_; }
  std::size_t tiles() const { return scale_rows_ * scale_columns_; }
  std::size_t TileOf(std::size_t index) const;
  std::size_t PlaceOf(std::size_t index) const;  // Among values that have no gaps.
  double Quantum(std::size_t tile) const;

  // By the scheme's rule. Under a search, by the rule that it starts from.
  void ChooseScales();
  void ChooseElements();
  // Moves some values onto or beside the midpoints between elements. The scales stay the same.
  void AimAtTies(unsigned seed);
  double SquaredError(std::size_t tile) const;

  // As they lie in memory. The bits between rows are set.
  Array ValueArray() const;
  Array ElementArray() const;
  Array ScaleArray() const;
  Array ZeroPointArray() const;
  Array DecodedArray(PrimitiveType type, const CastOptions& options = {}) const;

  Numbers values, scales, zero_points;
  Codes elements;

 private:
  struct Extremes {
    double least, greatest;
  };
  std::vector<Extremes> FindExtremes() const;
  PrimitiveType HomeType() const;  // In which no element may overflow.
  double PowerOfTwoScale(double amax) const;
  double SpanningScale(double length, double steps, double offset, double farthest) const;
  double Quotient(double value, std::size_t tile) const;
  std::uint64_t ElementCode(double value, std::size_t tile, std::size_t index) const;
  double Decoded(std::size_t index, bool to_odd) const;
  Array LayOut(PrimitiveType type, const Codes& codes) const;

  Scheme scheme_;
  PrimitiveType value_type_, stored_element_, stored_zero_point_;
  MatrixShape shape_;
  QuantizeOptions options_;
  std::size_t rows_, columns_, height_, scale_rows_, scale_columns_;
  double lowest_, highest_, bias_ = 0;
  bool adds_to_quotient_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_SCHEME_REFERENCE_H_
