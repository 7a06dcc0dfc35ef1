#include "providers/sim/fabric/out_of_reach.hpp"

namespace rackform::sim {
namespace {

class SilentEndpoint final : public Endpoint {
 public:
  SilentEndpoint(std::unique_ptr<Endpoint> device, Delivery delivery)
      : device_(std::move(device)), delivery_(delivery) {}

  bool acceptsConnections() override { return delivery_ == Delivery::Hang; }
  std::optional<Response> screen(const Request& head) override { return handle(head); }
  Response handle(const Request& /*request*/) override { return {.delivery = delivery_}; }

 private:
  std::unique_ptr<Endpoint> device_;
  Delivery delivery_;
};

class SilentShell final : public Shell {
 public:
  explicit SilentShell(std::unique_ptr<Shell> device) : device_(std::move(device)) {}

  std::optional<Time> boot() override { return std::nullopt; }
  const std::string& username() const override { return device_->username(); }
  Completed run(const std::string& /*commandLine*/) override { return {255}; }
  std::string absolute(const std::string& path) const override { return device_->absolute(path); }
  std::filesystem::path stored(const std::string& path) override { return device_->stored(path); }

 private:
  std::unique_ptr<Shell> device_;
};

}  // namespace

std::unique_ptr<Endpoint> reachedDespite(const Traps& faults, std::unique_ptr<Endpoint> device) {
  const bool dead = faults.contains(Trap::Dead);
  if (!device || (!dead && !faults.contains(Trap::Hang))) return device;
  return std::make_unique<SilentEndpoint>(std::move(device),
                                          dead ? Delivery::Drop : Delivery::Hang);
}

std::unique_ptr<Shell> reachedDespite(const Traps& faults, std::unique_ptr<Shell> device) {
  if (!device || !faults.contains(Trap::Dead)) return device;
  return std::make_unique<SilentShell>(std::move(device));
}

}  // namespace rackform::sim
