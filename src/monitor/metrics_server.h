// Serves /metrics from what was last published. A scrape never causes a sweep, and never holds one up.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "base/result.h"

struct MHD_Daemon;

namespace fabscope::monitor {

struct ListenAddress {
  /// "9687", ":9687", "0.0.0.0:9687" or "[::]:9687". With no address it is loopback.
  static Result<ListenAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  std::string host;
  std::uint16_t port = 0;
};

class MetricsServer {
 public:
  struct Clients;

  /// Port 0 takes any that is free.
  static Result<std::unique_ptr<MetricsServer>> start(const ListenAddress& address);

  MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

  [[nodiscard]] const ListenAddress& address() const { return address_; }
  void publish(std::string page);
  /// Null until something is published.
  [[nodiscard]] std::shared_ptr<const std::string> page() const;

 private:
  ListenAddress address_;
  mutable std::mutex mutex_;
  std::shared_ptr<const std::string> page_;
  std::unique_ptr<Clients> clients_;
  MHD_Daemon* daemon_ = nullptr;
  std::jthread thread_;
};

}  // namespace fabscope::monitor
