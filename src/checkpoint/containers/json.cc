#include "checkpoint/containers/json.h"

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>
#include <streambuf>

#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

using Visitor = std::function<absl::Status(const JsonValue&)>;

// Feeds the parser a chunk at a time, and ends the text early at a fault.
class Chunks : public std::streambuf {
 public:
  explicit Chunks(const Source& source) : source_(source) {}

  const absl::Status& status() const { return status_; }

  // The parser keeps all text since it began its last string or number.
  void ParserHasLetGo() { held_ = 0; }

  // Safetensors pads with blanks, which the parser would keep.
  absl::Status CheckRestIsBlank() {
    for (std::string_view rest(gptr(), static_cast<std::size_t>(egptr() - gptr()));;) {
      if (rest.find_first_not_of(" \t\r\n") != std::string_view::npos) {
        return BadInput(source_.name, " is not valid JSON: text follows its object");
      }
      if (!Next()) return status_;
      rest = chunk_;
    }
  }

 private:
  static constexpr std::size_t kChunkSize = 64 << 10;

  bool Next() {
    chunk_.resize(
        static_cast<std::size_t>(std::min<std::uint64_t>(kChunkSize, source_.size - offset_)));
    if (chunk_.empty() || !status_.ok()) return false;
    status_ = source_.read(offset_, absl::MakeSpan(chunk_.data(), chunk_.size()));
    // The parser would take a zero for the end of the text.
    if (const std::size_t zero = chunk_.find('\0'); status_.ok() && zero != std::string::npos) {
      status_ =
          BadInput(source_.name, " is not JSON in UTF-8: byte ", offset_ + zero + 1, " is zero");
    }
    offset_ += chunk_.size();
    return status_.ok();
  }

  int_type underflow() override {
    if (held_ > JsonLimits::kStretch + 2 * kChunkSize) {
      status_ = BadInput(source_.name, " is over the limit of 20 MB in a string or between two");
    }
    if (!Next()) return traits_type::eof();
    // In an error's message, the parser spells a line feed as "<U+000A>".
    const auto controls = std::count_if(chunk_.begin(), chunk_.end(), [](char byte) {
      return static_cast<unsigned char>(byte) < ' ';
    });
    held_ += chunk_.size() + 7 * static_cast<std::uint64_t>(controls);
    setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
    return traits_type::to_int_type(chunk_[0]);
  }

  const Source& source_;
  std::uint64_t offset_ = 0, held_ = 0;
  std::string chunk_;
  absl::Status status_;
};

class Events final : public Json::json_sax_t {
 public:
  Events(const std::string& name, JsonBudget& budget, Chunks& chunks, const Visitor& visit)
      : name_(name), budget_(budget), chunks_(chunks), visit_(visit) {}

  const absl::Status& status() const { return status_; }

  bool null() override { return Emit(JsonValue::kNull, "null"); }
  bool boolean(bool value) override { return Emit(JsonValue::kOther, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return Token(JsonValue::kOther, std::to_string(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return Token(JsonValue::kWhole, std::to_string(value), value);
  }
  bool number_float(double, const std::string& text) override {
    return Token(JsonValue::kOther, text);
  }
  bool string(std::string& text) override { return Token(JsonValue::kString, text); }
  bool binary(Json::binary_t&) override { return false; }  // JSON has none.
  bool start_object(std::size_t) override { return Emit(JsonValue::kObject, "{"); }
  bool start_array(std::size_t) override { return Emit(JsonValue::kArray, "["); }
  bool end_object() override { return Emit(JsonValue::kEnd, "}"); }
  bool end_array() override { return Emit(JsonValue::kEnd, "]"); }
  bool key(std::string& text) override {
    chunks_.ParserHasLetGo();
    budget_.CheckString(text);
    key_ = text;
    has_key_ = true;
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    // Leaves out the exception's own name, and the input that it repeats, which can be long.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    status_ = BadInput(
        name_, " is not valid JSON: ", reason.substr(0, reason.find("; last read")).substr(0, 300));
    return false;
  }

 private:
  bool Token(JsonValue::Kind kind, std::string_view text, std::uint64_t whole = 0) {
    chunks_.ParserHasLetGo();
    budget_.CheckString(text);
    return Emit(kind, text, whole);
  }

  bool Emit(JsonValue::Kind kind, std::string_view text, std::uint64_t whole = 0) {
    if (budget_.depth() == 0 && kind != JsonValue::kObject) {
      status_ = BadInput(name_, " is not a JSON object");
      return false;
    }
    kind == JsonValue::kEnd ? budget_.Close() : budget_.CountValue();
    const std::size_t depth = budget_.depth();
    if (kind == JsonValue::kObject || kind == JsonValue::kArray) {
      budget_.Open(kind == JsonValue::kObject);
    }
    const bool has_key = std::exchange(has_key_, false);
    status_ = budget_.status().ok()
                  ? visit_({kind, text, whole, depth, has_key, has_key ? key_ : std::string_view()})
                  : budget_.status();
    return status_.ok();
  }

  const std::string& name_;
  JsonBudget& budget_;
  Chunks& chunks_;
  const Visitor& visit_;
  std::string key_;
  bool has_key_ = false;
  absl::Status status_;
};

bool HoldsBinary(const Json& value) {
  return value.is_structured() ? std::any_of(value.begin(), value.end(), HoldsBinary)
                               : value.is_binary();
}

}  // namespace

Source SourceOf(std::string name, std::string_view text) {
  return {std::move(name), text.size(), [text](std::uint64_t offset, absl::Span<char> bytes) {
            text.copy(bytes.data(), bytes.size(), static_cast<std::size_t>(offset));
            return absl::OkStatus();
          }};
}

absl::StatusOr<Source> SourceOf(InputFile& input) {
  if (!input.size()) {
    return BadInput(input.name(), " is a pipe or device; a checkpoint must be a file");
  }
  return Source{
      input.name(), *input.size(), [&](std::uint64_t offset, absl::Span<char> bytes) {
        return input.Read(offset, {reinterpret_cast<std::byte*>(bytes.data()), bytes.size()});
      }};
}

void JsonBudget::Pass(const std::string& limit) {
  if (status_.ok()) status_ = BadInput(name_, " is over the limit of ", limit);
}

void JsonBudget::CheckSize(std::uint64_t size) {
  if (size > JsonLimits::kSize) Pass("100 MB");
}

void JsonBudget::CheckString(std::string_view text) {
  if (text.size() > JsonLimits::kStretch) Pass("20 MB in a string");
}

void JsonBudget::CountValue() {
  if (levels_.empty()) return;
  Level& level = levels_.back();
  if (++level.values > (level.is_object ? limits_.members : limits_.items)) {
    Pass(level.is_object ? Concat(limits_.members, " tensors or other keys in an object")
                         : Concat(limits_.items, " dimensions or other items in a list"));
  }
  if (++values_ > JsonLimits::kValues) Pass(Concat(JsonLimits::kValues, " JSON values"));
}

void JsonBudget::Open(bool is_object) {
  levels_.push_back({is_object, 0});
  if (depth() > JsonLimits::kDepth) Pass(Concat(JsonLimits::kDepth, " levels of nesting"));
}

absl::Status ReadJson(const Source& source, JsonLimits limits, const Visitor& visit) {
  JsonBudget budget(source.name, limits);
  budget.CheckSize(source.size);
  NUMCAST_RETURN_IF_ERROR(budget.status());
  Chunks chunks(source);
  std::istream stream(&chunks);
  Events events(source.name, budget, chunks, visit);
  Json::sax_parse(stream, &events, Json::input_format_t::json, /*strict=*/false);
  NUMCAST_RETURN_IF_ERROR(chunks.status());
  NUMCAST_RETURN_IF_ERROR(events.status());
  return chunks.CheckRestIsBlank();
}

JsonBuilder::JsonBuilder()
    : document_(std::make_shared<Json>(Json::object())), parents_{document_.get()} {}

bool JsonBuilder::Add(const JsonValue& value) {
  if (value.depth == 0 || value.kind == JsonValue::kEnd) return true;
  if (++values_ > kMostValues) return false;
  Json json;
  if (value.kind == JsonValue::kObject) {
    json = Json::object();
  } else if (value.kind == JsonValue::kArray) {
    json = Json::array();
  } else {
    json = value.kind == JsonValue::kString
               ? Json(value.text)
               : Json::parse(value.text, nullptr, /*allow_exceptions=*/false);
    if (json.is_number_float() && value.text.find_first_of(".eE") == std::string_view::npos)
      json = Json::binary({value.text.begin(), value.text.end()});
  }
  parents_.resize(value.depth);
  Json& parent = *parents_.back();
  if (value.has_key) {
    // Json's own insertion would search all keys so far.
    parent.get_ref<Json::object_t&>().emplace_back(value.key, std::move(json));
  } else {
    parent.push_back(std::move(json));
  }
  parents_.push_back(&parent.back());
  return true;
}

absl::StatusOr<std::shared_ptr<const Json>> ParseJson(const std::string& name,
                                                      std::string_view text) {
  JsonBuilder builder;
  const auto add = [&](const JsonValue& value) {
    if (builder.Add(value)) return absl::OkStatus();
    return BadInput(name, " is over the limit of ", JsonBuilder::kMostValues, " JSON values");
  };
  NUMCAST_RETURN_IF_ERROR(
      ReadJson(SourceOf(name, text), {JsonLimits::kValues, JsonLimits::kValues}, add));
  return builder.document();
}

JsonWriter::JsonWriter(std::string name, JsonLimits limits, Style style, TextSink write)
    : budget_(std::move(name), limits), style_(style), write_(std::move(write)) {
  OpenObject("");
}

void JsonWriter::Add(std::string_view key, const Json& value) {
  StartMember(key);
  Count(value);
  Dump(value);
}

void JsonWriter::Open(std::string_view key, bool is_object) {
  if (!closers_.empty()) StartMember(key);
  budget_.CountValue();
  budget_.Open(is_object);
  Write(is_object ? "{" : "[");
  closers_ += is_object ? '}' : ']';
  is_first_ = true;
}

void JsonWriter::Close() {
  const char closer = closers_.back();
  closers_.pop_back();
  budget_.Close();
  if (!std::exchange(is_first_, false)) StartLine();
  Write({&closer, 1});
}

absl::StatusOr<std::uint64_t> JsonWriter::Finish() {
  while (!closers_.empty()) Close();
  StartLine();
  NUMCAST_RETURN_IF_ERROR(budget_.status());
  return size_;
}

void JsonWriter::StartMember(std::string_view key) {
  if (!std::exchange(is_first_, false)) Write(",");
  StartLine();
  if (closers_.back() != '}') return;
  budget_.CheckString(key);
  Dump(key);
  Write(style_ == kCompact ? ":" : ": ");
}

void JsonWriter::StartLine() {
  if (style_ != kCompact) Write(Concat('\n', std::string(2 * closers_.size(), ' ')));
}

void JsonWriter::Count(const Json& value) {
  budget_.CountValue();
  if (value.is_string()) budget_.CheckString(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  budget_.Open(value.is_object());
  for (const Json& member : value) Count(member);
  budget_.Close();
}

void JsonWriter::Dump(const Json& value) {
  if (value.is_binary()) {
    return Write(std::string(value.get_binary().begin(), value.get_binary().end()));
  }
  if (!value.is_structured() || !HoldsBinary(value))
    return Write(value.dump(-1, ' ', style_ == kAsciiLines, Json::error_handler_t::replace));
  Write(value.is_object() ? "{" : "[");
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) Write(",");
    if (value.is_object()) {
      Dump(member.key());
      Write(":");
    }
    Dump(*member);
  }
  Write(value.is_object() ? "}" : "]");
}

void JsonWriter::Write(std::string_view text) {
  size_ += text.size();
  budget_.CheckSize(size_);
  write_(text);
}

}  // namespace numcast::checkpoint
