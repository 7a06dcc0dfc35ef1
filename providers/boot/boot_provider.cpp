#include "providers/boot/boot_provider.hpp"

#include "providers/boot/cloud_config.hpp"
#include "providers/boot/diff.hpp"
#include "providers/boot/nodes.hpp"
#include "providers/boot/scripts.hpp"
#include "providers/boot/steps.hpp"

namespace rackform::boot {
namespace {

/// A host that has fetched nothing this long after its start is not going to.
constexpr Duration kLongestFirmware = std::chrono::minutes(10);

class BootProvider final : public Provider, public BootGuide {
 public:
  BootProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
               const Providers& others)
      : context_{site, secrets, clock, others, Ledger(notes), Looker(secrets, notes)} {}

  std::string_view name() const override { return kOwner; }

  std::vector<Resource> declare() const override {
    const auto nodes = nodesOf(context_.site);
    std::vector<Resource> resources;
    resources.reserve(nodes.size());
    for (const Device* node : nodes) resources.push_back({.owner = kOwner, .device = node->name});
    return resources;
  }

  /// A host that does not answer may have no system yet, so it is never unreachable.
  Observation observe(const Resource& resource, Depth depth) override {
    const std::string& device = resource.device;
    Ledger& ledger = context_.ledger;
    NodeSighting seen;
    if (depth != Depth::Identity) seen.look = context_.look(device);
    seen.record = ledger.read(device);
    if (const auto& marker = seen.look.marker) {
      const NetBoot& boot = seen.record.boot;
      if (boot.phase == NetBoot::Phase::Reported && !boot.attendant.empty() &&
          boot.digest == marker->digest) {
        ledger.verify(device, *marker);
      } else if (marker != seen.record.runs) {
        ledger.edit(device, [&](NodeRecord& record) { record.runs = marker; });
      }
      seen.record = ledger.read(device);
    }
    seen.earlier = earlierBoot(device, seen);
    // An ISO takes seconds to read, which a site that is up to date is spared.
    const NodeImage& image = imageOf(context_.site, device);
    if (depth == Depth::Declared && needsImage(image, seen)) seen.damage = damageOf(image);
    return {.detail = std::move(seen)};
  }

  Observation assumeFactory(const Resource& /*resource*/) const override {
    return {.detail = NodeSighting()};
  }

  Diff diff(const Resource& resource, const Observation& observation) const override {
    return diffNode(context_.site, context_.site.inventory.at(resource.device),
                    std::any_cast<const NodeSighting&>(observation.detail));
  }

  /// As they are served, but for the token of each boot and the site's own public key.
  std::vector<RenderedFile> render(const Resource& resource) const override {
    const Site& site = context_.site;
    const Device& device = site.inventory.at(resource.device);
    if (const auto why = whyNotBootable(site, device)) throw Error(device.name + ": " + *why);
    const Order order = orderFor(site, device, "");
    const std::string server = site.network.bootServer->url();
    const std::string token(32, '0');
    return {{resource.device, "boot/script.ipxe", nodeScript(order, server, token)},
            {resource.device, "boot/user-data", userData(order, seedUrl(order, server, token))}};
  }

  void preflight(const std::vector<const Step*>& steps) override { steps_.preflight(steps); }
  Report check(const Step& step, const Attempt& attempt) override {
    return steps_.check(step, attempt);
  }
  Report start(const Step& step, const Attempt& /*attempt*/) override { return steps_.start(step); }
  /// No write of ours outlasts its start.
  Report poll(const Step& /*step*/, const Attempt& /*attempt*/) override { return Report::done(); }

  std::vector<Capability*> capabilitiesOf(const std::string& device) override {
    const auto machine = context_.site.machines.find(device);
    if (machine == context_.site.machines.end() || !machine->second.host ||
        !machine->second.image || !machine->second.image->stateless) {
      return {};
    }
    return {static_cast<BootGuide*>(this)};
  }

  Boot guide(const std::string& device, const std::string& prefix) const override {
    return guideBoot(context_.site, device, prefix);
  }

 private:
  NodeSighting::EarlierBoot earlierBoot(const std::string& device, const NodeSighting& seen) const {
    using enum NodeSighting::EarlierBoot;
    const NetBoot& boot = seen.record.boot;
    const Time now = context_.clock.now();
    if (!boot.isOpen() || boot.attendant.empty() || boot.isOverdue(now) ||
        boot.digest != imageOf(context_.site, device).digest ||
        context_.aimsElsewhere(device, boot)) {
      return None;
    }
    const auto start = context_.ledger.startSinceArming(device);
    if (start && !start->settled) return InDoubt;
    if (boot.phase >= NetBoot::Phase::Erasing) return UnderWay;
    const bool fellBack = seen.look.answer == Look::Answer::LoggedIn &&
                          (boot.phase == NetBoot::Phase::Armed || !seen.look.marker ||
                           seen.look.marker->digest != boot.digest);
    if (fellBack) return None;
    if (boot.phase == NetBoot::Phase::Loading) return UnderWay;
    if (!start || now >= start->at + kLongestFirmware) return None;
    const std::string stage = context_.bootStage(device);
    return stage.empty() || stage == "None" ? None : UnderWay;
  }

  Context context_;
  Steps steps_{context_};
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock, const Providers& others) {
  return std::make_unique<BootProvider>(site, secrets, notes, clock, others);
}

}  // namespace rackform::boot
