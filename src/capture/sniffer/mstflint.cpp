#include "capture/sniffer/mstflint.h"

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>

namespace fabscope::capture {
namespace {

// The command's structure is the same in every release from the first of these to the second.
constexpr MstflintVersion kOldestChecked{4, 12};
constexpr MstflintVersion kNewestChecked{4, 36};

constexpr unsigned kHardwareIdAddress = 0xf0014;
constexpr std::uint32_t kUnlockValue = 0xbadc0ffe;

struct KnownAdapter {
  std::uint32_t hardware_id;
  unsigned unlock_address;
};

/// Those that ibdump drives in this way.
constexpr auto kKnownAdapters = std::to_array<KnownAdapter>({
    {0x1ff, 0x23f0},     // Connect-IB
    {0x209, 0x23f0},     // ConnectX-4
    {0x20b, 0x23f0},     // ConnectX-4 Lx
    {0x20d, 0x23f0},     // ConnectX-5
    {0x20f, 0x23f0},     // ConnectX-6
    {0x212, 0x23f0},     // ConnectX-6 Dx
    {0x214, 0x23f0},     // BlueField-2
    {0x218, 0x23f0},     // ConnectX-7
    {0x21c, 0x23f0},     // BlueField-3
    {0x21e, 0x1a023f0},  // ConnectX-8
    {0x220, 0x23f0},     // BlueField-4
    {0x224, 0x1a023f0},  // ConnectX-9
});

Result<std::string> find_library() {
  // Not in a process with file capabilities, whose user could run any code with them.
  if (const char* named = secure_getenv("FABSCOPE_MSTFLINT"))
    return std::filesystem::absolute(named).string();
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread
  glob("/usr/{,local/}{lib/*-linux-gnu,lib64,lib}/mstflint/python_tools/ccmdif.so", GLOB_BRACE, nullptr,
       &found);
  const std::string path = found.gl_pathc > 0 ? found.gl_pathv[0] : "";
  globfree(&found);
  if (path.empty())
    return fail("mstflint is not installed; install it, or name its ccmdif.so in FABSCOPE_MSTFLINT");
  return path;
}

Result<> check_version(const std::string& library) {
  const std::string path = std::filesystem::path(library).replace_filename("tools_version.py");
  std::string text(65'536, '\0');
  std::ifstream(path).read(text.data(), std::ssize(text));
  const auto version = mstflint_version(text);
  if (!version) return fail("{}: cannot tell mstflint's version from it", path);
  if (*version < kOldestChecked || *version > kNewestChecked) {
    return fail("mstflint {}.{} has not been checked against; only {}.{} to {}.{} have", version->major,
                version->minor, kOldestChecked.major, kOldestChecked.minor, kNewestChecked.major,
                kNewestChecked.minor);
  }
  return {};
}

}  // namespace

std::optional<MstflintVersion> mstflint_version(std::string_view text) {
  constexpr std::string_view kLead = "mstflint ";
  text.remove_prefix(std::min(text.find("MSTFLINT_VERSION_STR"), text.size()));
  text = text.substr(0, text.find('\n'));
  const std::size_t lead = text.find(kLead);
  if (lead == std::string_view::npos) return std::nullopt;
  const char* end = text.data() + text.size();
  MstflintVersion version;
  const auto major = std::from_chars(text.data() + lead + kLead.size(), end, version.major);
  if (major.ec != std::errc() || major.ptr == end || *major.ptr != '.') return std::nullopt;
  if (std::from_chars(major.ptr + 1, end, version.minor).ec != std::errc()) return std::nullopt;
  return version;
}

Result<> Mstflint::load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return fail("cannot load {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) missing = name;
  };
  find(open_, "mopen");
  find(close_, "mclose");
  find(read_, "mread4");
  find(write_, "mwrite4");
  find(set_sniffer_, "gcif_set_port_sniffer");
  find(packed_size_, "connectib_icmd_set_port_sniffer_size");
  find(pack_, "connectib_icmd_set_port_sniffer_pack");
  find(error_text_, "gcif_err_str");
  if (missing != nullptr) return fail("{} lacks {}", path, missing);
  if (!packs_as_expected()) return fail("{} lays out the sniffer command in an unknown way", path);
  return {};
}

/// A vendor's build may differ from the release of the same number, so the library is asked itself.
bool Mstflint::packs_as_expected() const {
  using Packed = std::array<std::uint8_t, 16>;
  // The second command is room for a structure that has grown.
  const std::array<Command, 2> probe{{{0x0102, 0, 1, 0x03, 0x040506}}};
  constexpr Packed kExpected{0, 0, 1, 2, 0, 1, 0, 0, 3, 0, 0, 0, 0, 4, 5, 6};
  Packed packed{};
  if (packed_size_() != std::ssize(packed)) return false;
  pack_(probe.data(), packed.data());
  return packed == kExpected;
}

Result<> Mstflint::identify(const std::string& device) {
  adapter_ = open_(device.c_str());
  if (adapter_ == nullptr && (errno == EACCES || errno == EPERM))
    return fail("mstflint needs root, with the capability CAP_SYS_ADMIN, to open {}", device);
  if (adapter_ == nullptr) return fail("mstflint cannot open {}: {}", device, errno_text());
  std::uint32_t id = 0;
  if (read_(adapter_, kHardwareIdAddress, &id) != sizeof id)
    return fail("mstflint cannot read the hardware id of {}", device);
  id &= UINT16_MAX;  // the rest is the revision
  const auto* known = std::ranges::find(kKnownAdapters, id, &KnownAdapter::hardware_id);
  if (known == kKnownAdapters.end())
    return fail("the hardware id {:#x} is not one whose firmware sniffer is known; nothing was written", id);
  unlock_address_ = known->unlock_address;
  return {};
}

Result<std::unique_ptr<Mstflint>> Mstflint::open(const std::string& device) {
  const auto path = find_library();
  if (!path) return fail(path.error());
  auto library = std::make_unique<Mstflint>();
  Result<> done = check_version(*path);
  if (done) done = library->load(*path);
  if (done) done = library->identify(device);
  if (!done) return fail(done.error());
  return library;
}

Mstflint::~Mstflint() {
  if (adapter_ != nullptr) close_(adapter_);
}

Mstflint::Outcome Mstflint::send(Command command) {
  constexpr int kRegisterAccessFailed = 5;
  constexpr int kExecutionTimedOut = 8;
  // ibdump goes on whatever comes of this write, and lets the command tell.
  write_(adapter_, unlock_address_, kUnlockValue);
  const int status = set_sniffer_(adapter_, &command);
  if (status == 0) return {};
  return {fail("the firmware refused to {} the sniffer: {}", command.attach != 0 ? "attach" : "detach",
               error_text_(status)),
          status == kRegisterAccessFailed || status == kExecutionTimedOut};
}

}  // namespace fabscope::capture
