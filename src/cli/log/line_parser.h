// One line of JSON to one Request.

#ifndef RATION_CLI_LOG_LINE_PARSER_H_
#define RATION_CLI_LOG_LINE_PARSER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "cli/log/request.h"

namespace ration::cli {

class LineParser {
 public:
  // Bytes past the end of a line that must be readable.
  static constexpr std::size_t kPadding = 64;

  LineParser();
  ~LineParser();

  // False if the line is malformed; then fault() says why.
  bool Parse(std::string_view line, Request& request);

  // Safe to print.
  const std::string& fault() const;

 private:
  class Impl;  // Keeps simdjson's header in one translation unit.
  std::unique_ptr<Impl> impl_;
};

// Whether `line` opens an object and ends before closing it.
bool IsCutOff(std::string_view line);

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_LINE_PARSER_H_
