#ifndef RATION_CONFIG_LOAD_H_
#define RATION_CONFIG_LOAD_H_

#include <string>

#include "absl/status/statusor.h"
#include "config/toml_reader.h"
#include "ration/config.h"

namespace ration::internal {

// LoadConfig, with `validator` in place of FindFaults.
absl::StatusOr<Config> LoadConfigWith(Validator validator,
                                      const std::string& path);

}  // namespace ration::internal

#endif  // RATION_CONFIG_LOAD_H_
