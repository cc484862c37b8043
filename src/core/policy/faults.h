#ifndef RATION_CORE_POLICY_FAULTS_H_
#define RATION_CORE_POLICY_FAULTS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ration/config.h"

namespace ration::internal {

// OK, or InvalidArgument with a line for each fault.
inline absl::Status StatusOf(const std::vector<ConfigFault>& faults) {
  if (faults.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrJoin(
      faults, "\n", [](std::string* out, const ConfigFault& fault) {
        absl::StrAppend(out, fault.field(), ": ", fault.message);
      }));
}

}  // namespace ration::internal

#endif  // RATION_CORE_POLICY_FAULTS_H_
