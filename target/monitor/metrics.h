#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "target/monitor/diagnosis.h"

namespace prometheus {
class Exposer;
}

namespace rdmatgt::monitor {

// One value of a gauge or, if its name ends in "_total", of a counter.
struct Reading {
  using Labels = std::vector<std::pair<std::string, std::string>>;

  std::string name;  // Without "rdmatgt_".
  std::string help;
  Labels labels;
  double value = 0;
};

// Serves /metrics on the address that the configuration names, and follows its changes.
class Metrics {
 public:
  Metrics(service::Service& service, Diagnosis& diagnosis, const EventLog& log);
  ~Metrics();

  // It is called on the control thread for each scrape, and must not block.
  using Source = std::function<std::vector<Reading>()>;
  void add_source(Source source) { sources_.push_back(std::move(source)); }

 private:
  class Collector;
  struct Scrape;
  Result<> check_port(const std::optional<Endpoint>& wanted) const;
  void move_to(const std::optional<Endpoint>& wanted);
  void listen();
  Async<Scrape> scrape();

  service::Service& service_;
  Diagnosis& diagnosis_;
  const EventLog& log_;
  std::vector<Source> sources_;
  std::shared_ptr<Collector> collector_;
  std::shared_ptr<prometheus::Exposer> exposer_;
  std::optional<Endpoint> endpoint_;
  uint16_t last_port_ = 0;
  BlockingPool closer_{1};
  Timer retry_timer_;
};

}  // namespace rdmatgt::monitor
