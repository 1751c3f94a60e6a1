#include "interop/npy_dictionary.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <iterator>
#include <system_error>

#include "engine/errors.h"

namespace numcast::internal {
namespace {

class Parser {
 public:
  Parser(std::string_view text, bool python2) : rest_(text), python2_(python2) {}

  absl::StatusOr<NpyDictionary> Dictionary() {
    constexpr std::string_view kKeys[] = {"descr", "fortran_order", "shape"};
    bool seen[std::size(kKeys)] = {};
    NpyDictionary dictionary;
    if (!Take("{")) return Expected("'{'");
    for (bool more = true; !Take("}"); more = Take(",")) {
      if (!more) return Expected("',' or '}'");
      NUMCAST_ASSIGN_OR_RETURN(const std::string_view key, String());
      const auto index = std::find(std::begin(kKeys), std::end(kKeys), key) - kKeys;
      if (index == std::size(kKeys)) {
        return InvalidArgument("the .npy header has an unknown key, ", Quote(key));
      }
      if (seen[index]) return InvalidArgument("the .npy header has ", Quote(key), " twice");
      seen[index] = true;
      if (!Take(":")) return Expected("':'");
      if (key == "descr") {
        NUMCAST_ASSIGN_OR_RETURN(dictionary.descr, Descr());
      } else if (key == "shape") {
        NUMCAST_ASSIGN_OR_RETURN(dictionary.shape, Shape());
      } else {
        dictionary.fortran_order = Take("True");
        if (!dictionary.fortran_order && !Take("False")) {
          return Expected("True or False for fortran_order");
        }
      }
    }
    SkipBlanks();
    if (!rest_.empty()) return Expected("only blanks after the dictionary");
    for (std::size_t i = 0; i < std::size(kKeys); ++i) {
      if (!seen[i]) return InvalidArgument("the .npy header lacks ", Quote(kKeys[i]));
    }
    return dictionary;
  }

 private:
  void SkipBlanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\f"), rest_.size()));
  }

  bool Take(std::string_view token) {
    SkipBlanks();
    if (rest_.substr(0, token.size()) != token) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    constexpr std::size_t kShown = 20;
    return InvalidArgument("malformed .npy header: expected ", what, " at ",
                           rest_.empty() ? "its end" : Quote(rest_.substr(0, kShown)));
  }

  // No key and no descriptor of a number has an escape in it.
  absl::StatusOr<std::string_view> String() {
    Take("u");  // Python 2 marks text so.
    const std::size_t end = rest_.find_first_of("'\"") == 0 ? rest_.find(rest_[0], 1) : rest_.npos;
    if (end == rest_.npos) return Expected("a quoted string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  absl::StatusOr<std::string_view> Descr() {
    if (Take("[") || Take("{")) {
      return InvalidArgument("the .npy file has a structured dtype; save each field on its own");
    }
    if (Take("(")) return InvalidArgument("the .npy file has a subarray dtype, not one number");
    return String();
  }

  absl::StatusOr<std::vector<std::int64_t>> Shape() {
    if (!Take("(")) return Expected("a tuple for shape");
    std::vector<std::int64_t> shape;
    for (bool more = true; !Take(")");) {
      if (!more) return Expected("',' or ')' in shape");
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      const std::string_view digits = rest_.substr(0, static_cast<std::size_t>(end - rest_.data()));
      if (error == std::errc::result_out_of_range) {
        return InvalidArgument("the .npy header's size ", Quote(digits), " overflows");
      }
      // Python 2 read a leading zero as octal.
      if (error != std::errc() || (size != 0 && digits[0] == '0')) {
        return Expected("a size in shape");
      }
      rest_.remove_prefix(digits.size());
      if (python2_) Take("L");
      shape.push_back(size);
      more = Take(",");
      if (!more && shape.size() == 1) return Expected("',' after the first size in shape");
    }
    return shape;
  }

  std::string_view rest_;
  bool python2_;
};

}  // namespace

absl::StatusOr<NpyDictionary> ParseNpyDictionary(std::string_view text, bool python2) {
  return Parser(text, python2).Dictionary();
}

}  // namespace numcast::internal
