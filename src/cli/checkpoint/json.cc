// Only this file includes nlohmann/json, which is slow to compile.
#include "cli/checkpoint/json.h"

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <streambuf>
#include <vector>

#include "cli/error.h"

namespace numcast::cli {
namespace {

using Json = nlohmann::json;
using Visitor = std::function<void(const JsonValue&)>;

// The first `size` bytes of a source, a chunk at a time.
class Chunks : public std::streambuf {
 public:
  Chunks(const Source& source, std::uint64_t size)
      : source_(source), size_(size), chunk_(std::min<std::uint64_t>(size, 64 << 10)) {}

  // Empty at the end.
  std::string_view Next() {
    chunk_.resize(std::min<std::uint64_t>(chunk_.size(), size_ - offset_));
    source_.read(offset_, absl::MakeSpan(chunk_));
    offset_ += chunk_.size();
    return {chunk_.data(), chunk_.size()};
  }

 private:
  int_type underflow() override {
    if (Next().empty()) return traits_type::eof();
    setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
    return traits_type::to_int_type(chunk_[0]);
  }

  const Source& source_;
  std::uint64_t size_, offset_ = 0;
  std::vector<char> chunk_;
};

class Events final : public Json::json_sax_t {
 public:
  Events(const std::string& name, const Visitor& visit) : name_(name), visit_(visit) {}

  bool null() override { return Emit(JsonValue::kNull, "null"); }
  bool boolean(bool value) override { return Emit(JsonValue::kOther, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return Emit(JsonValue::kOther, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return Emit(JsonValue::kWhole, std::to_string(value), value);
  }
  bool number_float(double, const std::string& text) override {
    return Emit(JsonValue::kOther, text);
  }
  bool string(std::string& text) override { return Emit(JsonValue::kString, text); }
  bool binary(Json::binary_t&) override { return false; }  // JSON has none.
  bool start_object(std::size_t) override { return Emit(JsonValue::kObject, "{"); }
  bool start_array(std::size_t) override { return Emit(JsonValue::kArray, "["); }
  bool end_object() override { return Emit(JsonValue::kEnd, "}"); }
  bool end_array() override { return Emit(JsonValue::kEnd, "]"); }
  bool key(std::string& text) override {
    key_ = text;
    has_key_ = true;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    // Leaves out the exception's own name, and the input that it repeats, which can be long.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    Fail(name_,
         " is not valid JSON: ", reason.substr(0, reason.find("; last read")).substr(0, 300));
  }

 private:
  bool Emit(JsonValue::Kind kind, std::string_view text, std::uint64_t whole = 0) {
    if (depth_ == 0 && kind != JsonValue::kObject) Fail(name_, " is not a JSON object");
    if (kind == JsonValue::kEnd) --depth_;
    visit_({kind, text, whole, depth_, is_first_, has_key_, has_key_ ? key_ : std::string_view()});
    has_key_ = false;
    is_first_ = kind == JsonValue::kObject || kind == JsonValue::kArray;
    if (is_first_) ++depth_;
    return true;
  }

  const std::string& name_;
  const Visitor& visit_;
  std::string key_;
  std::size_t depth_ = 0;
  bool is_first_ = true, has_key_ = false;
};

void CheckSize(const std::string& name, std::uint64_t size) {
  if (size > JsonLimits::kSize) Fail(name, " is over the limit of 100 MB");
}

std::string Dump(std::string_view text, bool as_ascii) {
  return Json(text).dump(-1, ' ', as_ascii, Json::error_handler_t::replace);
}

}  // namespace

Source SourceOf(std::string name, std::string_view text) {
  return {std::move(name), text.size(), [text](std::uint64_t offset, absl::Span<char> bytes) {
            std::copy_n(text.begin() + offset, bytes.size(), bytes.begin());
          }};
}

void JsonLimitCheck::Feed(std::string_view text) {
  CheckSize(name_, size_ + text.size());
  std::uint64_t position = size_;
  size_ += text.size();
  for (const char byte : text) {
    ++position;
    if (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t') continue;
    // The parser would take a zero for the end of the text.
    if (byte == '\0') Fail(name_, " is not JSON in UTF-8: byte ", position, " is zero");
    if (position - 1 - stretch_start_ > JsonLimits::kStretch) {
      Fail(name_, " is over the limit of 20 MB ", in_string_ ? "in a string" : "between strings");
    }
    trimmed_size_ = position;
    if (after_backslash_) {
      after_backslash_ = false;
    } else if (byte == '"') {
      in_string_ = !in_string_;
      stretch_start_ = position;
    } else if (in_string_) {
      after_backslash_ = byte == '\\';
    } else {
      Punctuation(byte);
    }
  }
}

void JsonLimitCheck::Punctuation(char mark) {
  if (mark == '{' || mark == '[') {
    if (depth_ == levels_.size()) Fail(name_, " is nested over the limit of ", depth_, " levels");
    levels_[depth_++] = {mark == '{', 0};
  } else if (mark != ',' || depth_ == 0) {
    if ((mark == '}' || mark == ']') && depth_ > 0) --depth_;
    return;
  }
  Level& level = levels_[depth_ - 1];
  if (++level.values > (level.is_object ? limits_.members : limits_.items)) {
    Fail(name_, " is over the limit of ", level.values - 1,
         level.is_object ? " tensors or other keys in an object"
                         : " dimensions or other items in a list");
  }
  if (++values_ > JsonLimits::kValues) {
    Fail(name_, " is over the limit of ", JsonLimits::kValues, " JSON values");
  }
}

void ReadJson(const Source& source, JsonLimits limits, const Visitor& visit) {
  CheckSize(source.name, source.size);
  JsonLimitCheck check(source.name, limits);
  for (Chunks chunks(source, source.size); check.size() < source.size;) check.Feed(chunks.Next());

  Chunks chunks(source, check.trimmed_size());
  std::istream stream(&chunks);
  Events events(source.name, visit);
  Json::sax_parse(stream, &events);
}

std::string JsonString(std::string_view text) { return Dump(text, false); }
std::string AsciiJsonString(std::string_view text) { return Dump(text, true); }

}  // namespace numcast::cli
