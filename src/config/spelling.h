#ifndef RATION_CONFIG_SPELLING_H_
#define RATION_CONFIG_SPELLING_H_

#include <optional>
#include <span>
#include <string_view>

namespace ration::internal {

// The word of `known` that `typed` most likely stands for, if any is close.
std::optional<std::string_view> NearestWord(
    std::string_view typed, std::span<const std::string_view> known);

}  // namespace ration::internal

#endif  // RATION_CONFIG_SPELLING_H_
