#ifndef RATION_TESTS_CONFIG_SCRATCH_FOLDER_H_
#define RATION_TESTS_CONFIG_SCRATCH_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace ration {

// A private temporary folder, removed with its contents.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string Path(const std::string& name) const { return path_ + "/" + name; }

  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& text) const {
    std::ofstream(Path(name)) << text;
    return Path(name);
  }

 private:
  std::string path_ = testing::TempDir() + "ration-XXXXXX";
};

}  // namespace ration

#endif  // RATION_TESTS_CONFIG_SCRATCH_FOLDER_H_
