// Reads a Config from TOML; docs/configuration.md describes the file. Link with
// ration::config.
//
// Thread safety: both functions may be called from any thread at any time.
// Lifetime: the result refers to neither argument.
// Errors: nothing is thrown but std::bad_alloc. No message quotes the Redis
// URL.

#ifndef RATION_CONFIG_FILE_H_
#define RATION_CONFIG_FILE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ration/config.h"

namespace ration {

inline constexpr std::size_t kMaxConfigBytes = std::size_t{16} << 20;

// A Config that passes Validate, or InvalidArgument with one line for each
// fault, in the order of the text:
//
//   line 2: surfaces.api.caller.brust: unknown key; did you mean burst?
//
// Text that is not TOML gets one line, for the place where reading stopped.
// Does not block.
absl::StatusOr<Config> ParseConfig(std::string_view text);

// ParseConfig for the file at `path`, which then starts each line of an error.
// A file that cannot be read gives the code of its errno, such as NotFound.
//
// Blocks while it reads. A pipe has ten seconds to end, then DeadlineExceeded.
absl::StatusOr<Config> LoadConfig(const std::string& path);

}  // namespace ration

#endif  // RATION_CONFIG_FILE_H_
