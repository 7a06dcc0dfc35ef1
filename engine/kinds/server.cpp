#include "engine/base/text.hpp"
#include "engine/kinds/layers.hpp"

namespace rackform::kinds {

void lowerServer(const Document& document, Lowering& lowering) {
  auto& fleet = lowering.fleet;
  const auto profile = makeProfile(readDocumentLayers(document, lowering), "", lowering);
  const auto names = fleet.expandNames(document.name());
  if (!fleet.hasRoomFor(names.size(), document.name())) return;
  auto addresses = fleet.expandAddresses(Listener::Bmc, document.spec()["bmc"], "", names.size(),
                                         "the name stands for " + counted(names.size(), "server"));
  addresses.resize(names.size());
  for (std::size_t at = 0; at < names.size(); ++at) {
    fleet.addDevice({.name = names[at], .role = Role::Server}, addresses[at], profile,
                    document.name(), nullptr);
  }
}

}  // namespace rackform::kinds
