#include "cli/log/line_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "cli/log/values.h"
#include "ration/partition_key.h"

namespace ration::cli {
namespace {

// The On Demand interface, since only it gives a number's own digits. It checks
// no more than it is asked for, so fields that Ration ignores are walked too.
namespace json = simdjson::ondemand;

static_assert(LineParser::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr int kMaxDepth = 128;

enum Field : std::size_t {
  kTime,
  kSurface,
  kClient,
  kProfile,
  kCost,
  kDuration,
  kIgnored
};
constexpr std::array<std::string_view, kIgnored> kFieldNames = {
    "time", "surface", "client", "profile", "cost", "duration"};

Field FieldNamed(std::string_view key) {
  // Unrolled, each comparison is with a constant.
#pragma GCC unroll 8
  for (std::size_t field = 0; field < kFieldNames.size(); ++field) {
    if (key == kFieldNames[field]) return static_cast<Field>(field);
  }
  return kIgnored;
}

[[gnu::always_inline]] inline std::string_view TokenOf(json::value& value) {
  std::string_view token = value.raw_json_token();
  while (!token.empty() && (token.back() == ' ' || token.back() == '\t' ||
                            token.back() == '\r')) {
    token.remove_suffix(1);
  }
  return token;
}

// Unlike unescaping, this lets half a surrogate pair pass, as JSON does.
bool HasValidEscapes(std::string_view token) {
  for (std::size_t i = token.find('\\'); i != std::string_view::npos;
       i = token.find('\\', i + 2)) {
    const std::string_view escape = token.substr(i + 1, 5);
    const bool valid = escape.starts_with('u')
                           ? std::count_if(escape.begin(), escape.end(),
                                           absl::ascii_isxdigit) == 4
                           : escape.find_first_of(R"("\/bfnrt)") == 0;
    if (!valid) return false;
  }
  return true;
}

std::string Quoted(std::string_view text) {
  constexpr std::size_t kShown = 48;
  return '"' + absl::CHexEscape(std::string(text.substr(0, kShown))) +
         (text.size() > kShown ? "...\"" : "\"");
}

}  // namespace

class LineParser::Impl {
 public:
  bool Parse(std::string_view line, Request& request) {
    texts_ = {};
    escapes_ = line.find('\\') != std::string_view::npos;
    if (ReadObject(line)) return Convert(request);
    // simdjson would blame whatever it tripped over first.
    return line.find('\0') != std::string_view::npos &&
           Fail(
               "has zero bytes, as a UTF-16, compressed or damaged log does; "
               "convert it to UTF-8 text first");
  }

  const std::string& fault() const { return fault_; }

 private:
  bool ReadObject(std::string_view line) {
    json::document document;
    json::object object;
    if (!Ok(parser_.iterate(line, line.size() + kPadding).get(document))) {
      return false;
    }
    if (!line.starts_with('{')) {
      return Fail("not a JSON object: " + Quoted(line));
    }
    if (!Ok(document.get_object().get(object))) return false;
    unsigned seen = 0;
    for (auto member : object) {
      std::string_view key;
      json::value value;
      if (!ReadMember(member, key, value)) return false;
      const Field field = FieldNamed(key);
      if (field == kIgnored) {
        if (!Skip(value, 1)) return false;
        continue;
      }
      if ((seen >> field & 1) != 0) return Fail(field, "appears twice");
      seen |= 1U << field;
      if (!ReadText(value, field)) return false;
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS ||
           Fail("not valid JSON: more text follows the object on its line");
  }

  [[gnu::always_inline]] bool ReadMember(
      simdjson::simdjson_result<json::field>& member, std::string_view& key,
      json::value& value) {
    if (!Ok(member.error())) return false;
    json::field& field = member.value_unsafe();
    if (escapes_) {
      if (!Ok(field.unescaped_key().get(key))) return false;
    } else {
      // iterate() has checked that every string closes within the line.
      const char* start = field.key().raw();
      key = {start, std::strchr(start, '"')};
    }
    value = field.value();
    return true;
  }

  [[gnu::always_inline]] bool ReadString(json::value& value,
                                         std::string_view token,
                                         std::string_view& text) {
    if (escapes_) return Ok(value.get_string().get(text));
    text = token.substr(1, token.size() - 2);
    return Consume(value);
  }

  // Left unread before a colon, a string would be taken for a key and skipped.
  bool Consume(json::value& string) {
    return Ok(string.get_raw_json_string().error());
  }

  // A string's content, a number's digits, or nothing for null.
  bool ReadText(json::value& value, Field field) {
    const std::string_view token = TokenOf(value);
    if (token.starts_with('"')) return ReadString(value, token, texts_[field]);
    if (token == "null") return true;
    if (field == kSurface || field == kClient || field == kProfile) {
      return Fail(field, "must be a string or null");
    }
    texts_[field] = token;
    return IsJsonNumber(token) ||
           Fail(field, "must be a number, a string or null");
  }

  bool Skip(json::value& value, int depth) {
    const std::string_view token = TokenOf(value);
    if (token.starts_with('"')) {
      if (!escapes_ || HasValidEscapes(token)) return Consume(value);
    } else if (token == "{" || token == "[") {
      return SkipChildren(value, token == "[", depth);
    } else if (token == "null" || token == "true" || token == "false" ||
               IsJsonNumber(token)) {
      return true;
    }
    return Fail("not valid JSON at " + Quoted(token));
  }

  bool SkipChildren(json::value& value, bool array, int depth) {
    if (depth == kMaxDepth) {
      return Fail("nested more than " + std::to_string(kMaxDepth) + " deep");
    }
    json::value child;
    if (array) {
      for (auto item : value.get_array()) {
        if (!Ok(item.get(child)) || !Skip(child, depth + 1)) return false;
      }
      return true;
    }
    for (auto member : value.get_object()) {
      std::string_view key;
      if (!ReadMember(member, key, child) || !Skip(child, depth + 1)) {
        return false;
      }
    }
    return true;
  }

  bool Convert(Request& request) {
    if (texts_[kTime].empty()) return Fail(kTime, "is missing");
    const auto time = times_.Parse(texts_[kTime]);
    if (!time) {
      return BadValue(kTime,
                      "RFC 3339 with a zone, like 2027-01-02T03:04:05Z, or "
                      "Unix seconds (not milliseconds), from 1678 to 2261");
    }
    request = {.time = *time,
               .surface = Name(kSurface),
               .client = Name(kClient),
               .profile = Name(kProfile),
               .duration = std::nullopt};
    if (request.surface.empty()) return Fail(kSurface, "is missing");
    if (!texts_[kCost].empty()) {
      const std::optional<Decimal> cost = ParseDecimal(texts_[kCost]);
      if (!cost || cost->negative || cost->rounded) {
        return BadValue(kCost, "a whole number from 0 to 2^64 - 1");
      }
      request.cost = cost->magnitude;
    }
    if (!texts_[kDuration].empty()) {
      request.duration = ParseSeconds(texts_[kDuration]);
      if (!request.duration || request.duration->count() < 0) {
        return BadValue(kDuration,
                        "a number of seconds, like 0.25, from 0 to 292 years");
      }
    }
    return true;
  }

  std::string_view Name(Field field) const {
    const std::string_view name = texts_[field];
    return name == "-" || IsBlank(name) ? std::string_view() : name;
  }

  bool Ok(simdjson::error_code error) {
    return error == simdjson::SUCCESS || Fail(error);
  }

  [[gnu::cold]] bool Fail(simdjson::error_code error) {
    if (error == simdjson::UTF8_ERROR) {
      return Fail("not UTF-8 text; convert or decompress the log first");
    }
    return Fail(std::string("not valid JSON: ") +
                simdjson::error_message(error));
  }

  [[gnu::cold]] bool BadValue(Field field, const char* wanted) {
    return Fail(field,
                "is " + Quoted(texts_[field]) + " but must be " + wanted);
  }

  [[gnu::cold]] bool Fail(Field field, const std::string& predicate) {
    return Fail(std::string(kFieldNames[field]) + " " + predicate);
  }

  [[gnu::cold]] bool Fail(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  json::parser parser_;
  TimeParser times_;
  std::array<std::string_view, kIgnored> texts_;
  // Without a backslash in the line, strings are used where they lie.
  bool escapes_ = false;
  std::string fault_;
};

LineParser::LineParser() : impl_(std::make_unique<Impl>()) {}
LineParser::~LineParser() = default;

bool LineParser::Parse(std::string_view line, Request& request) {
  return impl_->Parse(line, request);
}

const std::string& LineParser::fault() const { return impl_->fault(); }

bool IsCutOff(std::string_view line) {
  if (!line.starts_with('{')) return false;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{') {
      ++depth;
    } else if (c == '}' && --depth == 0) {
      return false;
    }
  }
  return true;
}

}  // namespace ration::cli
