#include "adapter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace fake_adapter {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
  return value != nullptr ? value : "";
}

void log(const std::string& line) {
  // It stays open, since the program gives up its right to open it.
  static const int kLog = open(path_of("log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  if (write(kLog, (line + '\n').data(), line.size() + 1) < 0) std::abort();
}

}  // namespace

std::string path_of(std::string_view file) { return environment("FAKE_ADAPTER") + '/' + std::string(file); }

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const std::string text = environment(name);
  return text.empty() ? otherwise : std::stoull(text, nullptr, 0);
}

bool has_fault(std::string_view name) { return environment("FAKE_ADAPTER_FAULT") == name; }

Hardware& hardware() {
  static Hardware* const kShared = [] {
    const int file = open(path_of("state").c_str(), O_RDWR | O_CREAT, 0666);
    if (ftruncate(file, sizeof(Hardware)) != 0) std::abort();
    return static_cast<Hardware*>(
        mmap(nullptr, sizeof(Hardware), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  }();
  return *kShared;
}

bool call(const std::string& name, const std::string& details) {
  const bool fails = has_fault(name);
  log(name + (details.empty() ? "" : ' ' + details) + (fails ? " failed" : ""));
  if (fails) errno = name == "reg_mr" ? ENOMEM : name == "create_qp" ? EPERM : EINVAL;
  return !fails;
}

void require(bool holds, std::string_view rule) {
  if (!holds) log("VIOLATION: " + std::string(rule));
}

}  // namespace fake_adapter
