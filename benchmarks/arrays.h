// The arrays that the native benchmarks share.
#ifndef NUMCAST_BENCHMARKS_ARRAYS_H_
#define NUMCAST_BENCHMARKS_ARRAYS_H_

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "numcast/cast.h"
#include "pairs.h"

namespace numcast::timing {

inline void Require(bool holds, const std::string& what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what.c_str());
  std::exit(EXIT_FAILURE);
}

inline void Require(const absl::Status& status) {
  if (!status.ok()) Require(false, status.ToString());
}

// Zeros that start on a cache line, as the buffers of runtimes do.
class Array {
 public:
  Array(Encoding encoding, std::size_t count)
      : size_(ByteSize(encoding, count).value_or(0)),
        lines_(size_ / sizeof(Line) + 1),
        view_(encoding, {lines_.data()->bytes, size_}, count) {}

  const MutableArrayView& view() const { return view_; }
  std::byte* data() const { return view_.bytes.data(); }
  std::size_t size() const { return size_; }

  // With normally distributed values, which repeat only after many rows and not in step with them.
  void Fill(double deviation = 10) const {
    std::mt19937 random(1);
    std::normal_distribution<double> normal(0, deviation);
    std::vector<double> values(std::min<std::size_t>(view_.count, (1 << 18) + 8));
    for (double& value : values) value = normal(random);
    for (std::size_t start = 0; start < view_.count; start += values.size()) {
      values.resize(std::min(values.size(), view_.count - start));
      Require(Cast(values, *view_.Slice(start, values.size())));
    }
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::size_t size_;
  std::vector<Line> lines_;
  MutableArrayView view_;
};

}  // namespace numcast::timing

#endif  // NUMCAST_BENCHMARKS_ARRAYS_H_
