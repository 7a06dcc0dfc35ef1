#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "providers/sim/bmc/access.hpp"
#include "providers/sim/bmc/call.hpp"
#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"

namespace rackform::sim {

/// A device's Redfish service: what happens to every request before and after its handler.
class Bmc final : public Endpoint {
 public:
  Bmc(const DeviceDescription& description, const Traps& traps, const Surroundings& surroundings);

  Machine& machine() { return machine_; }

  bool acceptsConnections() override;
  std::optional<Response> screen(const Request& head) override;
  Response handle(const Request& request) override;

 private:
  std::optional<Response> brokenAnswer(const Request& request);
  Reply answer(const Request& request);
  void authorize(Call& call);
  void stallWhenBusy(const Request& request);
  Response finish(const Request& request, const Reply& reply);
  Duration nextLatency();

  Machine machine_;
  Access access_{machine_};
  bool tracesRequests_;
  std::uint64_t replies_ = 0;
  std::map<std::string, Time> retryAllowedAt_;  // By write, under the busy fault.
  std::set<std::string> unanswered_;            // Writes, under the lost-reply fault.
};

}  // namespace rackform::sim
