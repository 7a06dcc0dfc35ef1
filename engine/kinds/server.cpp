// The devices outside racks: servers and cooling units.

#include "engine/base/text.hpp"
#include "engine/kinds/layers.hpp"

namespace rackform::kinds {
namespace {

/// The entries of a field that gives one value for each name; none if it is left out or wrong.
std::vector<Entry> oneForEach(const Entry* field, std::size_t count, const std::string& holder,
                              Lowering& lowering) {
  if (field == nullptr || (!field->value->isScalar() && !field->value->isList())) return {};
  const auto values = field->value->isList() ? field->value->items : std::vector{field->value};
  if (values.size() != count) {
    lowering.errors.add(*field->value, config::inQuotes(field->key->text) + " gives " +
                                           counted(values.size(), "value") + ", but " + holder);
    return {};
  }
  std::vector<Entry> entries;
  entries.reserve(count);
  for (const auto& value : values) entries.push_back({field->key, value});
  return entries;
}

void lowerStandalone(const Document& document, Role role, const char* noun, Lowering& lowering) {
  auto& fleet = lowering.fleet;
  const Node& spec = document.spec();
  const auto shared = makeProfile(readDocumentLayers(document, lowering), role, "", lowering);
  const auto names = fleet.expandNames(document.name());
  if (!fleet.hasRoomFor(names.size(), document.name())) return;
  const auto holder = "the name stands for " + counted(names.size(), noun);
  const auto addressesOf = [&](Listener listener) {
    auto found = fleet.expandAddresses(listener, spec[keyOf(listener)], "", names.size(), holder);
    found.resize(names.size());
    return found;
  };
  const auto bmcs = addressesOf(Listener::Bmc);
  const auto hosts = addressesOf(Listener::Host);
  if (names.empty()) return;

  std::map<std::string, std::vector<Entry>> identities;
  for (const auto* key : {"serial", "bmcMac", "hostMac"}) {
    if (spec.find(key) != nullptr) {
      identities[key] = oneForEach(spec.find(key), names.size(), holder, lowering);
    }
  }
  for (std::size_t at = 0; at < names.size(); ++at) {
    auto profile = shared;
    if (!identities.empty()) {
      auto own = std::make_shared<Profile>(*shared);
      for (const auto& [key, entries] : identities) {
        if (!entries.empty()) own->fields.setOwned(key, entries[at]);
        if (entries.empty() && spec[key].isScalar()) own->fields.erase(key);
      }
      own->weight = own->fields.weight();
      profile = std::move(own);
    }
    fleet.addDevice({.name = names[at], .role = role}, bmcs[at], std::move(profile),
                    document.name(), nullptr, hosts[at]);
  }
}

}  // namespace

void lowerServer(const Document& document, Lowering& lowering) {
  lowerStandalone(document, Role::Server, "server", lowering);
}

void lowerCoolingUnit(const Document& document, Lowering& lowering) {
  lowerStandalone(document, Role::Cooling, "cooling unit", lowering);
}

}  // namespace rackform::kinds
