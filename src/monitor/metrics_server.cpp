#include "monitor/metrics_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <sys/resource.h>

#include "base/os/interrupt.h"
#include "base/text/parse.h"
#include "monitor/client_queue.h"

namespace fabscope::monitor {

/// Only the server's thread uses them.
struct MetricsServer::Clients {
  const MetricsServer& server;
  /// Apart, so that a crowd in one stage cannot push out a scrape that is in the other.
  ClientQueue asking, reading;
};

namespace {

constexpr unsigned kMaxConnections = 4096;
constexpr unsigned kMinConnections = 32;
/// For the store and the fabric, however many connect.
constexpr unsigned kSpareDescriptors = 128;
/// Each keeps a page in memory, and fills a socket's buffer.
constexpr unsigned kMaxScrapes = 256;
constexpr unsigned kIdleSeconds = 15;
constexpr Duration kLongestRequest = 15s;
constexpr Duration kLongestScrape = 60s;

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

struct Scrape {
  std::shared_ptr<const std::string> page;
  ClientQueue& readers;
  int socket;
};

ssize_t send_part(void* context, std::uint64_t sent, char* buffer, std::size_t room) {
  const auto& scrape = *static_cast<const Scrape*>(context);
  scrape.readers.note_progress(scrape.socket);
  return static_cast<ssize_t>(scrape.page->copy(buffer, room, sent));
}

MHD_Result reply(MetricsServer::Clients& clients, MHD_Connection* connection, unsigned status,
                 std::shared_ptr<const std::string> page) {
  constexpr std::size_t kPartSize = 32'768;
  const int socket = socket_of(connection);
  if (!clients.asking.remove(socket)) return MHD_NO;
  clients.reading.add(socket);
  const std::size_t size = page->size();
  auto scrape = std::make_unique<Scrape>(Scrape{std::move(page), clients.reading, socket});
  MHD_Response* response = MHD_create_response_from_callback(
      size, kPartSize, send_part, scrape.get(),
      [](void* context) { const std::unique_ptr<Scrape> owned(static_cast<Scrape*>(context)); });
  if (response == nullptr) return MHD_NO;
  std::ignore = scrape.release();
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
  // One request for each connection, so that its two time limits bound it.
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
  const MHD_Result queued = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return queued;
}

MHD_Result answer(void* context, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                  void** /*state*/) {
  auto& clients = *static_cast<MetricsServer::Clients*>(context);
  const auto refuse = [&](unsigned status, const char* why) {
    return reply(clients, connection, status, std::make_shared<const std::string>(why));
  };
  if (method != std::string_view("GET") && method != std::string_view("HEAD"))
    return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
  if (path != std::string_view("/metrics"))
    return refuse(MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
  std::shared_ptr<const std::string> page = clients.server.page();
  if (!page) return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, "The first sweep is not done yet.\n");
  return reply(clients, connection, MHD_HTTP_OK, std::move(page));
}

/// The library says that a connection has ended before it closes the socket.
void note_connection(void* context, MHD_Connection* connection, void** /*state*/,
                     MHD_ConnectionNotificationCode event) {
  auto& clients = *static_cast<MetricsServer::Clients*>(context);
  const int socket = socket_of(connection);
  if (event == MHD_CONNECTION_NOTIFY_STARTED) return clients.asking.add(socket);
  clients.asking.remove(socket);
  clients.reading.remove(socket);
}

unsigned connections_allowed() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur =
      std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, kMaxConnections + kSpareDescriptors));
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<unsigned>(std::clamp<rlim_t>(limit.rlim_cur, kSpareDescriptors + kMinConnections,
                                                  kMaxConnections + kSpareDescriptors)) -
         kSpareDescriptors;
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto port =
      parse_count(colon == std::string_view::npos ? text : text.substr(colon + 1), 0, UINT16_MAX);
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  if (!port || (host.find(':') != std::string_view::npos && !(host.starts_with('[') && host.ends_with(']'))))
    return fail("'{}' is not a port, or an address and port such as 0.0.0.0:9687 or [::]:9687", text);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return ListenAddress{host.empty() ? "127.0.0.1" : std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string ListenAddress::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<std::unique_ptr<MetricsServer>> MetricsServer::start(const ListenAddress& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
      code != 0)
    return fail("cannot listen on {}: {}", address.text(), ::gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned(found, ::freeaddrinfo);

  auto server = std::make_unique<MetricsServer>();
  // The library stops accepting at its limit, so the two stages together stay below it.
  const unsigned connections = connections_allowed();
  server->clients_ =
      std::make_unique<Clients>(Clients{*server,
                                        {connections * 3 / 4, kLongestRequest},
                                        {std::min(connections / 8, kMaxScrapes), kLongestScrape}});
  Clients* clients = server->clients_.get();
  unsigned flags = MHD_USE_EPOLL;
  if (found->ai_family == AF_INET6) flags |= MHD_USE_DUAL_STACK;
  server->daemon_ =
      MHD_start_daemon(flags, address.port, nullptr, nullptr, answer, clients, MHD_OPTION_SOCK_ADDR,
                       found->ai_addr, MHD_OPTION_CONNECTION_LIMIT, connections, MHD_OPTION_NOTIFY_CONNECTION,
                       note_connection, clients, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (server->daemon_ == nullptr) return fail("cannot listen on {}: {}", address.text(), errno_text());
  server->address_ = {address.host, MHD_get_daemon_info(server->daemon_, MHD_DAEMON_INFO_BIND_PORT)->port};
  server->thread_ = std::jthread([daemon = server->daemon_, clients](const std::stop_token& token) {
    leave_interrupts_to_other_threads();
    constexpr std::int32_t kWaitMilliseconds = 100;
    for (auto next_check = std::chrono::steady_clock::now(); !token.stop_requested();) {
      MHD_run_wait(daemon, kWaitMilliseconds);
      if (std::chrono::steady_clock::now() < next_check) continue;
      next_check = std::chrono::steady_clock::now() + 1s;
      clients->asking.hang_up_on_overdue();
      clients->reading.hang_up_on_overdue();
    }
  });
  return server;
}

MetricsServer::MetricsServer() = default;

MetricsServer::~MetricsServer() {
  thread_ = {};
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

void MetricsServer::publish(std::string page) {
  auto shared = std::make_shared<const std::string>(std::move(page));
  const std::scoped_lock lock(mutex_);
  page_.swap(shared);
}

std::shared_ptr<const std::string> MetricsServer::page() const {
  const std::scoped_lock lock(mutex_);
  return page_;
}

}  // namespace fabscope::monitor
