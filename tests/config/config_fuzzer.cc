// Any text gives either a valid Config or an error that is safe to print.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "ration/config_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto config = ration::ParseConfig(
      std::string_view(reinterpret_cast<const char*>(data), size));
  if (config.ok()) {
    if (!ration::Validate(*config).ok()) std::abort();
    return 0;
  }
  const auto message = config.status().message();
  if (!absl::IsInvalidArgument(config.status()) ||
      message.substr(0, 5) != "line ") {
    std::abort();
  }
  // An '@' would be the end of a password.
  for (const char c : message) {
    if (c != '\n' && (c < ' ' || c > '~' || c == '@')) std::abort();
  }
  return 0;
}
