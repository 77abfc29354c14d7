#include "compat/fastfabric/settings.h"

#include <filesystem>

#include "base/os/file.h"
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::fastfabric {
namespace {

constexpr std::string_view kDefaultTlsFile = "/etc/opa/opamgt_tls.xml";
constexpr std::size_t kLongestTlsFile = 65'536;

Result<std::string> without_comments(std::string_view xml) {
  std::string kept;
  for (std::size_t start = xml.find("<!--"); start != std::string_view::npos; start = xml.find("<!--")) {
    const std::size_t end = xml.find("-->", start + 4);
    if (end == std::string_view::npos) return fail("a comment has no end");
    kept += xml.substr(0, start);
    xml.remove_prefix(end + 3);
  }
  return kept.append(xml);
}

/// The text of the first element of that name, if it has no elements of its own.
std::optional<std::string> element_text(std::string_view xml, std::string_view name) {
  const std::string open = fmt::format("<{}>", name);
  const std::size_t start = xml.find(open);
  if (start == std::string_view::npos) return std::nullopt;
  xml.remove_prefix(start + open.size());
  const std::size_t end = xml.find('<');
  if (end == std::string_view::npos || !xml.substr(end).starts_with(fmt::format("</{}>", name)))
    return std::nullopt;
  return std::string(trimmed(xml.substr(0, end)));
}

}  // namespace

Result<std::uint64_t> parse_number(std::string_view text, std::uint64_t most, std::string_view what) {
  const Result<std::uint64_t> number = parse_count(trimmed(text), 0, most);
  return number ? number : fail("Invalid {}: {}", what, text);
}

Result<mgmt::Gid> parse_gid(std::string_view text) {
  const auto half = [](std::string_view digits) {
    return whole_number(digits.starts_with("0x") || digits.starts_with("0X") ? digits.substr(2) : digits, 16);
  };
  const std::string_view both = trimmed(text);
  const std::size_t colon = both.find(':');
  const auto prefix = half(both.substr(0, colon));
  const auto guid = colon == std::string_view::npos ? std::nullopt : half(both.substr(colon + 1));
  if (!prefix || !guid) return fail("Invalid GID: {}", text);
  return mgmt::make_gid(*prefix, *guid);
}

Result<DeviceChoice> choose_device(const std::vector<mgmt::LocalPort>& ports, std::uint64_t adapter,
                                   std::uint64_t port) {
  std::uint64_t adapters_seen = 0;
  std::uint64_t ports_seen = 0;
  std::string_view last_device;
  for (const mgmt::LocalPort& each : ports) {
    if (each.link != mgmt::LocalPort::Link::omni_path) continue;
    if (std::exchange(last_device, each.device) != each.device) ++adapters_seen;
    if (adapter != 0 && adapter != adapters_seen) continue;
    if (port != 0 ? ++ports_seen == port : each.is_active) return DeviceChoice{each.device, each.number};
  }
  if (adapters_seen == 0) return fail("this machine has no Omni-Path adapter");
  return port == 0 && adapter <= adapters_seen ? fail("no such port is active")
                                               : fail("there is no such port");
}

Result<std::optional<mgmt::TlsSettings>> parse_tls_parameters(std::string_view xml) {
  const Result<std::string> text = without_comments(xml);
  if (!text) return fail(text.error());
  const auto setting = [&](std::string_view name) {
    return element_text(*text, fmt::format("SslSecurity{}", name));
  };
  const auto number = [&](std::string_view name) { return whole_number(setting(name).value_or("")); };

  // A file that cannot be understood must not mean plain text.
  const std::optional<std::uint64_t> enabled = setting("Enabled") ? number("Enabled") : number("Enable");
  if (!enabled) return fail("it has no number in <SslSecurityEnabled>");
  if (*enabled == 0) return std::nullopt;

  mgmt::TlsSettings settings;
  std::vector<std::pair<std::string_view, std::string*>> files{{"FFCaCertificate", &settings.authority},
                                                               {"FFCertificate", &settings.certificate},
                                                               {"FFPrivateKey", &settings.key}};
  if (text->find("<SslSecurityFFCaCRLEnabled") != std::string::npos && !number("FFCaCRLEnabled"))
    return fail("it has no number in <SslSecurityFFCaCRLEnabled>");
  if (number("FFCaCRLEnabled").value_or(0) != 0) files.emplace_back("FFCaCRL", &settings.revocations);
  for (const auto& [name, path] : files) {
    const std::string file = setting(name).value_or("");
    if (file.empty()) return fail("it names no file in <SslSecurity{}>", name);
    *path = setting("Dir").value_or(".") + '/' + file;
  }
  if (const auto depth = number("FFCertChainDepth"))
    settings.chain_depth = static_cast<int>(std::min<std::uint64_t>(*depth, 100));
  return settings;
}

Result<std::optional<mgmt::TlsSettings>> read_tls_parameters(const std::optional<std::string>& path) {
  std::error_code unreachable;
  if (!path && !std::filesystem::exists(kDefaultTlsFile, unreachable) && !unreachable) return std::nullopt;
  const std::string name = path.value_or(std::string(kDefaultTlsFile));
  const auto unusable = [&](const Error& error) { return fail("{}: {}", name, error.message); };

  const Result<File> file = File::open(name);
  if (!file) return unusable(file.error());
  std::vector<std::uint8_t> text(kLongestTlsFile + 1);
  std::size_t size = 0;
  for (Result<std::size_t> got = 1; size < text.size() && *got != 0; size += *got) {
    got = file->read(MutableBytes(text).subspan(size));
    if (!got) return unusable(got.error());
  }
  if (size > kLongestTlsFile) return unusable({"it is longer than 64 KiB"});
  auto settings = parse_tls_parameters(as_text(Bytes(text).first(size)));
  if (!settings) return unusable(settings.error());
  return settings;
}

}  // namespace fabscope::fastfabric
