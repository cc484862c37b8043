#ifndef RATION_TESTS_CLI_TEXT_SOURCE_H_
#define RATION_TESTS_CLI_TEXT_SOURCE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "cli/log/log_reader.h"

namespace ration::cli {

// Hands out `text`, which it borrows, at most `step` bytes at a time.
inline Source TextSource(std::string_view text, std::size_t step = SIZE_MAX) {
  return [=](std::span<char> buffer) mutable {
    const std::size_t size =
        text.copy(buffer.data(), std::min(buffer.size(), step));
    text.remove_prefix(size);
    return size;
  };
}

// Each request as `time surface/client/profile cost duration;`, then how the
// log ended unless it was cleanly. A source that `stalls` is often not ready.
inline std::string Transcript(std::string_view text,
                              std::size_t step = SIZE_MAX,
                              bool stalls = false) {
  LogReader log(TextSource(text, step), [=, asked = 0]() mutable {
    return !stalls || ++asked % 3 == 0;
  });
  std::ostringstream out;
  for (Request r; log.Next(r);) {
    out << r.time.count() << ' ' << r.surface << '/' << r.client << '/'
        << r.profile << ' ' << r.cost << ' '
        << (r.duration ? std::to_string(r.duration->count()) : "-") << ';';
  }
  if (const auto line = log.summary().cut_off_line) out << "cut off " << *line;
  out << log.status().message();
  return out.str();
}

}  // namespace ration::cli

#endif  // RATION_TESTS_CLI_TEXT_SOURCE_H_
