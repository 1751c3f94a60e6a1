// Reads and writes JSON a value at a time, so that memory does not grow with the text.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_JSON_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_JSON_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "checkpoint/io/input_file.h"

namespace numcast::checkpoint {

using Json = nlohmann::ordered_json;

// Bytes that are read by offset.
struct Source {
  std::string name;  // For messages.
  std::uint64_t size;
  std::function<absl::Status(std::uint64_t offset, absl::Span<char> bytes)> read;
};

// Both borrow their argument. The second fails for a stream.
Source SourceOf(std::string name, std::string_view text);
absl::StatusOr<Source> SourceOf(InputFile& input);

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

// Counts what is read or written. Its status is that of the first limit that was passed.
class JsonBudget {
 public:
  JsonBudget(std::string name, JsonLimits limits) : name_(std::move(name)), limits_(limits) {}

  const absl::Status& status() const { return status_; }
  std::size_t depth() const { return levels_.size(); }

  void CheckSize(std::uint64_t size);
  void CheckString(std::string_view text);
  void CountValue();
  void Open(bool is_object);
  void Close() { levels_.pop_back(); }

 private:
  struct Level {
    bool is_object;
    std::uint64_t values;
  };

  void Pass(const std::string& limit);

  std::string name_;
  JsonLimits limits_;
  std::uint64_t values_ = 0;
  std::vector<Level> levels_;
  absl::Status status_;
};

// Its views last only as long as the call that gets it.
struct JsonValue {
  enum Kind { kObject, kArray, kEnd, kString, kWhole, kNull, kOther };

  Kind kind;
  std::string_view text;  // A string's contents, else the JSON: "{", "]", "-1.5".
  std::uint64_t whole;    // Of kWhole.
  std::size_t depth;      // 0 for the outermost value and its end.
  bool has_key;
  std::string_view key;
};

// Visits the values in order, until the first error. The outermost must be an object.
absl::Status ReadJson(const Source& source, JsonLimits limits,
                      const std::function<absl::Status(const JsonValue&)>& visit);

// Makes a document of the values that ReadJson visits, below the outermost one. An integer past 64
// bits becomes a binary value that holds its text, which JsonWriter writes back.
class JsonBuilder {
 public:
  static constexpr std::size_t kMostValues = 500'000;

  JsonBuilder();

  // False past the limit.
  bool Add(const JsonValue& value);
  const std::shared_ptr<Json>& document() const { return document_; }

 private:
  std::shared_ptr<Json> document_;
  std::vector<Json*> parents_;  // The last value of each depth.
  std::size_t values_ = 0;
};

// A whole object, within JsonBuilder's limit. `name` is for messages.
absl::StatusOr<std::shared_ptr<const Json>> ParseJson(const std::string& name,
                                                      std::string_view text);

// Writes an object member by member. nlohmann/json writes each key and value; as one document, a
// header at the limits would take several times the memory that we promise.
class JsonWriter {
 public:
  enum Style {
    kCompact,
    kLines,       // A member to a line.
    kAsciiLines,  // Also with all but printable ASCII escaped, which any terminal can show.
  };

  // `name` is for messages.
  JsonWriter(std::string name, JsonLimits limits, Style style, TextSink write);

  // In an array, the key is ignored.
  void Add(std::string_view key, const Json& value);
  void OpenObject(std::string_view key) { Open(key, true); }
  void OpenArray(std::string_view key) { Open(key, false); }
  void Close();

  // Closes all that is open, and gives the size. Fails if ReadJson would refuse the text.
  absl::StatusOr<std::uint64_t> Finish();

 private:
  void Open(std::string_view key, bool is_object);
  void StartMember(std::string_view key);
  void StartLine();
  void Count(const Json& value);
  void Dump(const Json& value);
  void Write(std::string_view text);

  JsonBudget budget_;
  Style style_;
  TextSink write_;
  std::string closers_;  // The bracket of each level that is open.
  bool is_first_ = true;
  std::uint64_t size_ = 0;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_JSON_H_
