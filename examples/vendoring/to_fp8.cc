// Prints "0.1015625 -3.25 448".
#include <iostream>
#include <vector>

#include "numcast/numcast.h"

int main() {
  const std::vector<float> floats = {0.1f, -3.3f, 1000.0f};
  std::vector<numcast::Float8E4M3FN> bytes(floats.size());
  const absl::Status status =
      numcast::Cast(floats, bytes, {numcast::Rounding::kNearestEven, numcast::Overflow::kSaturate});
  if (!status.ok()) {
    std::cerr << status << '\n';
    return 1;
  }
  std::cout.precision(7);
  std::cout << bytes[0] << ' ' << bytes[1] << ' ' << bytes[2] << '\n';
}
