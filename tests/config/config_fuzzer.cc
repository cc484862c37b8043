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
  for (const char c : message) {
    if (c != '\n' && (c < ' ' || c > '~')) std::abort();
  }
  // The seed's password, with the rest of its URL, plain or escaped.
  if (message.find("hunter2@") != message.npos ||
      message.find("hunter2%40") != message.npos) {
    std::abort();
  }
  return 0;
}
