// The arithmetic and the searches that reference.h describes. Here x is values and w their weights.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_SEARCHES_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_SEARCHES_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

namespace numcast::test::ggml {

using Elements = std::vector<int>;

inline constexpr double kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                     1,    13,   25,  38,  53,  69,  89,  113};

// An f32 whose every operation rounds, whatever the compiler may fuse or keep wider. Rounding to
// f64 first changes no sum, product, quotient or root.
struct F {
  F(double exact = 0) {
    const volatile auto rounded = static_cast<float>(exact);
    value = rounded;
  }
  double value;
};
inline F operator+(F a, F b) { return a.value + b.value; }
inline F operator-(F a, F b) { return a.value - b.value; }
inline F operator*(F a, F b) { return a.value * b.value; }
inline F operator/(F a, F b) { return a.value / b.value; }
inline bool operator<(F a, F b) { return a.value < b.value; }
inline bool operator>(F a, F b) { return a.value > b.value; }
inline F Abs(F x) { return std::abs(x.value); }

using Values = std::vector<F>;

inline Values Part(const Values& x, std::size_t index, std::size_t size) {
  return {x.data() + index * size, x.data() + (index + 1) * size};
}

inline F Peak(const Values& x) {
  F peak = 0;
  for (const F value : x) peak = Abs(value) > Abs(peak) ? value : peak;
  return peak;
}

// A quotient that serves as a multiplier.
inline F Ratio(F a, F b) { return std::isinf((a / b).value) ? 0 : a / b; }

inline int Held(double whole, int least, int most) {
  return static_cast<int>(std::clamp<double>(whole, least, most));
}
inline int Round(F x, int least, int most) { return Held(std::nearbyint(x.value), least, most); }
// In f64, since MinGW's roundf takes the float below one half to 1.
inline int RoundAway(F x, int least, int most) {
  return Held(std::round(static_cast<double>(x.value)), least, most);
}

template <typename Rule>
Elements Each(const Values& x, const Rule& rule) {
  Elements q;
  for (const F value : x) q.push_back(rule(value));
  return q;
}

inline F Total(const Values& x) { return std::accumulate(x.begin(), x.end(), F()); }

inline Values Squares(Values x) {
  for (F& value : x) value = value * value;
  return x;
}

inline F HeldWeight(F w) { return std::min(w, F(0x1p60)); }

struct Sums {
  bool Beats(const Sums& best) const { return b > 0 && a * a > best.scale() * best.a * b; }
  F scale() const { return b > 0 ? a / b : 0; }
  F ScaleOr(F own) const { return Abs(scale()) > 0 ? scale() : own; }

  F a, b;
};

inline Sums SumsOf(const Values& x, const Values& w, const Elements& q) {
  Sums sums;
  for (std::size_t i = 0; i < x.size(); ++i) {
    sums = {sums.a + w[i] * x[i] * q[i], sums.b + w[i] * q[i] * q[i]};
  }
  return sums;
}

// The values are near scale q + offset.
struct Fit {
  F scale, offset;
  Elements q;
  F multiplier = 0;
};

// Elements run from -n to n - 1.
inline Fit SearchSymmetric(const Values& x, const Values& w, int n) {
  Fit best = {0, 0, Elements(x.size(), -n)};
  if (Abs(Peak(x)) < 1e-15) return best;
  Sums best_sums;
  for (const int k : {0, -9, -8, -7, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9}) {
    const F t = (0 - (n + F(0.1) * k)) / Peak(x);
    const Elements q = Each(x, [&](F v) { return Round(t * v, -n, n - 1); });
    const Sums sums = SumsOf(x, w, q);
    if (k != 0 && !sums.Beats(best_sums)) continue;
    best_sums = sums;
    best = {sums.ScaleOr(1 / t), 0, q, t};
  }
  return best;
}

inline int NearestLevel(F v) {
  int index = 0;
  while (index < 15 && v.value >= (kLevels[index] + kLevels[index + 1]) / 2) ++index;
  return index;
}

inline Sums SumsOfLevels(const Values& x, const Values& w, F t) {
  Sums sums;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const F level = kLevels[NearestLevel(t * x[i])];
    sums = {sums.a + w[i] * level * x[i], sums.b + w[i] * level * level};
  }
  return sums;
}

inline F SearchLevels(const Values& x, const Values& w) {
  const F peak = Peak(x);
  if (Abs(peak) < 1e-15) return 0;
  Sums best = SumsOfLevels(x, w, 1 / (peak / 127));
  for (int k = -134; k <= -120; ++k) {
    const Sums sums = SumsOfLevels(x, w, k / peak);
    if (sums.Beats(best)) best = sums;
  }
  return best.ScaleOr(peak / -127);
}

// Elements run from 0 to n. Trial k has first + k stride + n steps.
struct LineRule {
  int n;
  F first, stride;
  int last;
  bool has_absolute_errors = false;
};

inline Fit SearchLine(const Values& x, const Values& w, const LineRule& rule) {
  const int n = rule.n;
  const F most = *std::max_element(x.begin(), x.end());
  Fit best = {0, std::min(*std::min_element(x.begin(), x.end()), F(0)), Elements(x.size())};
  if (most.value == best.offset.value) return best;
  const F sum_w = Total(w), sum_x = SumsOf(x, w, Elements(x.size(), 1)).a;
  const auto elements = [&](F steps) {
    const F t = Ratio(steps, most - best.offset);
    return Each(x, [&](F v) { return Round(t * (v - best.offset), 0, n); });
  };
  const auto error = [&](const Fit& line) {
    F sum;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const F difference = line.scale * line.q[i] + line.offset - x[i];
      sum = sum + w[i] * (rule.has_absolute_errors ? Abs(difference) : difference * difference);
    }
    return sum;
  };

  best.scale = 1 / (n / (most - best.offset));
  best.q = elements(n);
  F least_error = error(best);
  for (int k = 0; k <= rule.last; ++k) {
    const Elements q = elements(rule.first + rule.stride * k + n);
    F a, b, c;
    for (std::size_t i = 0; i < x.size(); ++i) {
      a = a + w[i] * q[i];
      b = b + w[i] * q[i] * q[i];
      c = c + w[i] * q[i] * x[i];
    }
    const F determinant = sum_w * b - a * a;
    if (!(determinant > 0)) continue;
    Fit fit = {(sum_w * c - sum_x * a) / determinant, (b * sum_x - a * c) / determinant, q};
    if (fit.offset > 0) fit = {c / b, 0, q};
    if (const F fit_error = error(fit); fit_error < least_error) {
      least_error = fit_error;
      best = fit;
    }
  }
  return best;
}

// Changes one element at a time. Elements that `are_bytes` keep only their low byte.
inline Sums Refine(const Values& x, const Values& w, int least, int most, bool are_bytes,
                   Elements& q) {
  Sums sums = SumsOf(x, w, q);
  const auto kept = [&](int element) { return are_bytes ? element & 255 : element; };
  std::transform(q.begin(), q.end(), q.begin(), kept);
  for (int sweep = 0; sweep < 5; ++sweep) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const F a = sums.a - w[i] * x[i] * q[i], b = sums.b - w[i] * q[i] * q[i];
      const F exact = x[i] * b / a;
      if (!(a > 0) || (are_bytes && !(b > 0)) || std::isnan(exact.value)) continue;
      const int v = Round(exact, least, most);
      const Sums next = {a + w[i] * x[i] * v, b + w[i] * v * v};
      if (v != q[i] && next.b > 0 && next.a * next.a * sums.b > sums.a * sums.a * next.b) {
        sums = next;
        q[i] = kept(v);
      }
    }
  }
  return sums;
}

inline Fit RefineThreeBits(const Values& x) {
  if (Abs(Peak(x)) < 1e-15) return {0, 0, Elements(x.size(), -4)};
  Elements q = Each(x, [&](F v) { return Round(-4 / Peak(x) * v, -4, 3); });
  const F scale = Refine(x, Squares(x), -4, 3, false, q).scale();
  return {scale, 0, q};
}

inline constexpr int kLeastFactor = -(1 << 22);

// These two give factors as bytes. Only a negative number's is above n.
inline Fit RoundFactors(const Values& x, int n) {
  F largest = std::max(F(0), *std::max_element(x.begin(), x.end()));
  if (!(largest / n < 65520)) largest = n * 65504;
  return {largest / n, 0,
          Each(x, [&](F v) { return Round(Ratio(n, largest) * v, kLeastFactor, n) & 255; })};
}

inline Fit SearchFactors(Values x, const Values& w, int n) {
  for (F& value : x) value = std::min(value, F(n * 65520));
  const F largest = *std::max_element(x.begin(), x.end());
  if (largest < 1e-15) return {0, 0, Elements(x.size())};
  Fit best;
  F least_error;
  for (const int k : {0, -4, -3, -2, -1, 1, 2, 3, 4}) {
    const F t = (F(0.1) * k + n) / largest;
    const Elements q = Each(x, [&](F v) { return Round(t * v, kLeastFactor, n); });
    F error;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const F difference = x[i] - 1 / t * (k == 0 ? q[i] & 255 : q[i]);
      error = error + w[i] * difference * difference;
    }
    if (k != 0 && !(error < least_error)) continue;
    least_error = error;
    best = {1 / t, 0, q};
  }
  best.scale = Refine(x, w, kLeastFactor, n, true, best.q).ScaleOr(best.scale);
  return best;
}

}  // namespace numcast::test::ggml

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_REFERENCE_SEARCHES_H_
