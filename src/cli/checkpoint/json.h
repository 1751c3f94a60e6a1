// Reads JSON as a series of values, so that memory does not grow with the text.
#ifndef NUMCAST_CLI_CHECKPOINT_JSON_H_
#define NUMCAST_CLI_CHECKPOINT_JSON_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/types/span.h"

namespace numcast::cli {

// Bytes that are read by offset.
struct Source {
  std::string name;  // For messages.
  std::uint64_t size;
  std::function<void(std::uint64_t offset, absl::Span<char> bytes)> read;
};

// Borrows the text.
Source SourceOf(std::string name, std::string_view text);

using TextSink = std::function<void(std::string_view)>;

struct JsonLimits {
  static constexpr std::uint64_t kSize = 100'000'000;
  static constexpr std::size_t kDepth = 16;
  static constexpr std::uint64_t kValues = 4'000'000;
  // Bytes in a string, or between two. The parser keeps several copies of these.
  static constexpr std::uint64_t kStretch = 20'000'000;

  std::uint64_t members;  // Of one object.
  std::uint64_t items;    // Of one array.
};

// Fails as soon as a text passes a limit. It is many times as fast as parsing.
class JsonLimitCheck {
 public:
  JsonLimitCheck(std::string name, JsonLimits limits) : name_(std::move(name)), limits_(limits) {}

  void Feed(std::string_view text);

  // The size of the text so far, with and without the blanks that end it.
  std::uint64_t size() const { return size_; }
  std::uint64_t trimmed_size() const { return trimmed_size_; }

 private:
  struct Level {
    bool is_object;
    std::uint64_t values;
  };

  void Punctuation(char mark);

  std::string name_;
  JsonLimits limits_;
  std::uint64_t size_ = 0, trimmed_size_ = 0, stretch_start_ = 0, values_ = 0;
  std::array<Level, JsonLimits::kDepth> levels_ = {};
  std::size_t depth_ = 0;
  bool in_string_ = false, after_backslash_ = false;
};

// Its views last only as long as the call that gets it.
struct JsonValue {
  enum Kind { kObject, kArray, kEnd, kString, kWhole, kNull, kOther };

  Kind kind;
  std::string_view text;  // A string's contents, else the JSON: "{", "]", "-1.5".
  std::uint64_t whole;    // Of kWhole.
  std::size_t depth;      // 0 for the outermost value and its end.
  bool is_first;          // In its object or array.
  bool has_key;
  std::string_view key;
};

// Checks the limits, then visits the values in order. The outermost must be an object.
void ReadJson(const Source& source, JsonLimits limits,
              const std::function<void(const JsonValue&)>& visit);

// In quotes, and escaped. The second escapes all but printable ASCII, which any terminal can show.
std::string JsonString(std::string_view text);
std::string AsciiJsonString(std::string_view text);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_JSON_H_
