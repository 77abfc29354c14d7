// A path that nothing is at yet, in a folder that is removed with all that it holds.
#pragma once

#include <cstdlib>
#include <filesystem>

namespace fabscope::test {

class ScratchFile {
 public:
  ScratchFile() {
    if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path() const { return folder_ + "/file"; }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "fabscope-XXXXXX";
};

}  // namespace fabscope::test
