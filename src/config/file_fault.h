#ifndef RATION_CONFIG_FILE_FAULT_H_
#define RATION_CONFIG_FILE_FAULT_H_

#include <cstddef>
#include <string>

namespace ration::internal {

struct FileFault {
  std::size_t line;  // From 1.
  std::string text;  // One line, safe to print.
};

}  // namespace ration::internal

#endif  // RATION_CONFIG_FILE_FAULT_H_
