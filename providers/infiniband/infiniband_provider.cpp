#include "providers/infiniband/infiniband_provider.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/infiniband/host_membership.hpp"
#include "providers/infiniband/opensm.hpp"
#include "providers/infiniband/ufm.hpp"

namespace rackform::infiniband {
namespace {

/// The manager's own observation, and what is the same for either manager.
struct ManagerSighting {
  Observation own;
  std::vector<std::string> notices;
};

class InfiniBandProvider final : public Provider {
 public:
  InfiniBandProvider(const Context& context, const Providers& others)
      : context_(context),
        device_(context.intent.device),
        manager_(std::holds_alternative<InfiniBandIntent::Ufm>(context.intent.manager)
                     ? makeUfm(context_)
                     : makeOpenSm(context_)),
        steps_(context_, *manager_),
        ledger_(context_),
        hosts_(context_, *manager_, steps_, ledger_, others) {}

  std::string_view name() const override { return kProviderName; }

  std::vector<Resource> declare() const override {
    auto resources = hosts_.declare();
    resources.push_back({kProviderName, device_});
    return resources;
  }

  Observation observe(const Resource& resource, Depth depth) override {
    if (resource.hosted)
      return depth == Depth::Declared ? hosts_.observe(resource.device) : hosts_.assumeFactory();
    Observation own = manager_->observe();
    auto notices = manager_->diff(own).obstacle ? std::vector<std::string>{} : otherMembers();
    return {.facts = own.facts, .detail = ManagerSighting{own, std::move(notices)}};
  }

  Observation assumeFactory(const Resource& resource) const override {
    if (resource.hosted) return hosts_.assumeFactory();
    return {.detail = ManagerSighting{manager_->assumeFactory()}};
  }

  /// Hosts join first, so that a fabric in use is not cut apart while they wait for their turns.
  Diff diff(const Resource& resource, const Observation& observation) const override {
    if (resource.hosted) return hosts_.diff(resource.device, observation);
    const auto& seen = std::any_cast<const ManagerSighting&>(observation.detail);
    Diff diff = manager_->diff(seen.own);
    std::ranges::copy(seen.notices, std::back_inserter(diff.notices));
    Need hosts{.minimum = 0};
    for (const auto& host : hosts_.declare()) hosts.devices.push_back(host.device);
    for (Change& change : diff.changes) {
      if (!hosts.devices.empty()) change.needs.push_back(hosts);
    }
    return diff;
  }

  std::vector<RenderedFile> render(const Resource& resource) const override {
    return resource.hosted ? std::vector<RenderedFile>{} : manager_->render();
  }

  Report check(const Step& step, const Attempt& attempt) override {
    if (step.verb == verbs::kMembership) return hosts_.check(step, attempt);
    if (step.verb == verbs::kKeys) return manager_->checkKeys(attempt);
    if (auto held = steps_.admit(device_, attempt)) return std::move(*held);
    const Goal goal = defaultGoal();
    if (attempt.writes == 0 && goal.edit.defaultMembership == Membership::Limited) {
      if (const std::string host = hosts_.findLeftBehind(); !host.empty()) {
        return Report::ended(
            {Outcome::Blocked,
             fmt::format("a limited default would cut off {}, which is up and has yet to join {}",
                         host, context_.fabric.partitionOf.at(host)),
             Remedy::Plan});
      }
    }
    return steps_.check(goal, attempt);
  }

  Report start(const Step& step, const Attempt& /*attempt*/) override {
    if (step.verb == verbs::kMembership) return hosts_.start(step);
    return step.verb == verbs::kKeys ? manager_->setKeys() : steps_.start(defaultGoal());
  }

  Report poll(const Step& step, const Attempt& attempt) override { return check(step, attempt); }

  void leave(const std::string& device) override {
    if (device == device_) manager_->leave();
  }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    if (device != device_) return {};
    return {manager_.get()};
  }

 private:
  Goal defaultGoal() {
    Goal goal{.edit = {.device = device_}, .managed = context_.declaredKeys()};
    if (manager_->partitions()->defaultMembership() != context_.intent.defaultMembership)
      goal.edit.defaultMembership = context_.intent.defaultMembership;
    return goal;
  }

  /// Others may add to a declared partition, as Kubernetes does for its pods.
  std::vector<std::string> otherMembers() {
    std::vector<std::string> notices;
    if (context_.intent.partitions.empty()) return notices;
    const auto table = manager_->partitions();
    for (const PKey key : context_.declaredKeys()) {
      const auto found = table->partitions.find(key);
      if (found == table->partitions.end()) continue;
      const auto others = std::ranges::count_if(
          found->second.members, [&](const auto& one) { return !ledger_.isKnown(one.first); });
      if (found->second.everyone) {
        notices.push_back(context_.describe(key) + " has ALL as a member, which is left alone");
      } else if (others > 0) {
        notices.push_back(fmt::format("{} has {} that no host has shown before, left alone",
                                      context_.describe(key),
                                      counted(static_cast<std::size_t>(others), "port")));
      }
    }
    return notices;
  }

  Context context_;
  const std::string& device_;
  std::unique_ptr<SubnetManager> manager_;
  EditSteps steps_;
  PortLedger ledger_;
  HostMembership hosts_;
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& others) {
  const Fabric* fabric = scaleOutFabricOf(site);
  if (fabric == nullptr || !fabric->infiniBand) return nullptr;
  return std::make_unique<InfiniBandProvider>(
      Context{site, *fabric, *fabric->infiniBand, secrets, notes, clock}, others);
}

}  // namespace rackform::infiniband
