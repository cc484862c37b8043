// Turns TOML into a Config. It checks syntax, keys and types; what values may
// be is for FindFaults alone to say.

#ifndef RATION_CONFIG_TOML_READER_H_
#define RATION_CONFIG_TOML_READER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ration/config.h"

namespace ration::internal {

// A file with more faults than this is not read to its end.
inline constexpr std::size_t kMaxFaults = 10'000;

struct FileFault {
  std::size_t line;  // From 1.
  std::string text;  // One line, safe to print.
};

struct FileReading {
  Config config;
  std::vector<FileFault> faults;  // In no order.
};

// `text` must have passed FindDeepNesting.
FileReading ReadToml(std::string_view text);

}  // namespace ration::internal

#endif  // RATION_CONFIG_TOML_READER_H_
