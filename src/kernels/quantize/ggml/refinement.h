// Improves a trial by changing one element at a time, while the scale follows by least squares.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_REFINEMENT_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_REFINEMENT_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

inline constexpr int kMostSweeps = 5;

// The sums of a trial without one value, and the element that then suits that value best.
struct Substitution {
  NUMCAST_LANES Substitution(const Moments& sums, Floats value, Floats weight, Floats element)
      : w(weight), wx(weight * value), old(element) {
    rest = {sums.xq - wx * old, sums.qq - w * old * old};
    exact = value * rest.qq / rest.xq;
  }

  NUMCAST_LANES Moments With(Floats element) const {
    return {rest.xq + wx * element, rest.qq + w * element * element};
  }

  // Whether `element` is better than the old one, which gave `sums`. In a lane whose `gate` is not
  // positive it never is, whatever it holds.
  NUMCAST_LANES auto Wins(Floats element, Floats gate, const Moments& sums) const {
    const Moments next = With(element);
    const auto is_open = gate > 0.0f;
    const auto is_same = element == old;
    const auto has_weight = next.qq > 0.0f;
    const auto gains = next.xq * next.xq * sums.qq > sums.xq * sums.xq * next.qq;
    return is_open & has_weight & gains & (is_same == 0);
  }

  // The same, and `sums` become those of the winner.
  NUMCAST_LANES auto Take(Floats element, Floats gate, Moments& sums) const {
    const auto wins = Wins(element, gate, sums);
    const Moments next = With(element);
    sums = {wins ? next.xq : sums.xq, wins ? next.qq : sums.qq};
    return wins;
  }

  Floats w, wx, old;
  Moments rest;
  Floats exact;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_REFINEMENT_H_
