// A guard that runs before toml++, which limits brackets but not dotted keys,
// and recurses once for each part of one until the stack overflows.

#ifndef RATION_CONFIG_NESTING_H_
#define RATION_CONFIG_NESTING_H_

#include <cstddef>
#include <optional>
#include <string_view>

namespace ration::internal {

// The most parts in one key, and the most brackets open at once.
inline constexpr int kMaxNesting = 32;

// The first line of `toml` that passes kMaxNesting, counting from 1.
std::optional<std::size_t> FindDeepNesting(std::string_view toml);

}  // namespace ration::internal

#endif  // RATION_CONFIG_NESTING_H_
