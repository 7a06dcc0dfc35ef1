#include "providers/boot/serving.hpp"

#include "providers/boot/nodes.hpp"
#include "providers/boot/server.hpp"

namespace rackform::boot {
namespace {

class StandingServer final : public Serving {
 public:
  StandingServer(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
                 Witness witness)
      : ledger_(notes) {
    std::map<std::string, const NodeImage*> images;
    for (const Device* node : nodesOf(site)) {
      const NodeImage& image = imageOf(site, node->name);
      // An apply stocks what it installs.
      if (images.emplace(image.name, &image).second && image.stateless) shelf_.stock(image);
      if (image.stateless) recallOrder(site, *node, secrets);
    }
    if (images.empty()) throw Error("no active node has an image, so there is nothing to serve");
    server_.emplace(site, ledger_, shelf_, clock, std::move(witness));
    for (const auto& entry : images) server_->offer(*entry.second);
  }

  bool holdsPort() override { return server_->takeOver(); }

 private:
  /// After the state was lost, a plan has seen what the node runs, but nothing has armed it.
  void recallOrder(const Site& site, const Device& node, Secrets& secrets) {
    const auto runs = ledger_.read(node.name).runs;
    if (runs && runs->digest == imageOf(site, node.name).digest &&
        !ledger_.order(node.hostMac, Ledger::Slot::Proven)) {
      ledger_.setOrder(orderFor(site, node, siteKeyOf(site, node.name, secrets)),
                       Ledger::Slot::Proven);
    }
  }

  Ledger ledger_;
  Shelf shelf_{ledger_};
  std::optional<Server> server_;
};

}  // namespace

std::unique_ptr<Serving> serve(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock,
                               Witness witness) {
  return std::make_unique<StandingServer>(site, secrets, notes, clock, std::move(witness));
}

}  // namespace rackform::boot
