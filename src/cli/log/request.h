#ifndef RATION_CLI_LOG_REQUEST_H_
#define RATION_CLI_LOG_REQUEST_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ration::cli {

// One line of a log. The names last until the next line is read.
struct Request {
  std::uint64_t line = 0;           // From 1.
  std::chrono::nanoseconds time{};  // Since 1970.
  std::string_view surface;
  std::string_view client;   // Empty for none.
  std::string_view profile;  // Empty for none.
  std::uint64_t cost = 1;
  std::optional<std::chrono::nanoseconds> duration;

  // When it gives its permit back.
  std::chrono::nanoseconds end() const {
    std::int64_t sum = 0;
    const std::int64_t length = duration ? duration->count() : 0;
    return __builtin_add_overflow(time.count(), length, &sum)
               ? std::chrono::nanoseconds::max()
               : std::chrono::nanoseconds(sum);
  }
};

}  // namespace ration::cli

#endif  // RATION_CLI_LOG_REQUEST_H_
