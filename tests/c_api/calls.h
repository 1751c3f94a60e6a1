// Makes the arguments of C functions, and judges their statuses.
#ifndef NUMCAST_TESTS_C_API_CALLS_H_
#define NUMCAST_TESTS_C_API_CALLS_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "numcast/c_api.h"

namespace numcast::test {

// A vector, with its two views.
template <typename T>
struct CArray {
  CArray(numcast_type type, std::vector<T> elements, std::size_t per_element = 1)
      : values(std::move(elements)),
        out{{type, 0, 0}, values.data(), values.size() * sizeof(T), values.size() * per_element},
        in{out.encoding, out.data, out.size, out.count} {}

  std::vector<T> values;
  numcast_mutable_array out;
  numcast_array in;
};

inline testing::AssertionResult Fails(numcast_status status, const std::string& text,
                                      numcast_status expected = NUMCAST_INVALID_ARGUMENT) {
  const std::string message = numcast_last_error();
  return testing::AssertionResult(status == expected && message.find(text) != std::string::npos)
         << "status " << status << ", " << message;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_C_API_CALLS_H_
