// The text of a .npy header: a Python dictionary with three keys.
#ifndef NUMCAST_INTEROP_NPY_DICTIONARY_H_
#define NUMCAST_INTEROP_NPY_DICTIONARY_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace numcast::internal {

struct NpyDictionary {
  std::string_view descr;  // Points into the text.
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

// With `python2`, an integer may end in L.
absl::StatusOr<NpyDictionary> ParseNpyDictionary(std::string_view text, bool python2);

}  // namespace numcast::internal

#endif  // NUMCAST_INTEROP_NPY_DICTIONARY_H_
