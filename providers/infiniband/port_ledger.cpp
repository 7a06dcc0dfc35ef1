#include "providers/infiniband/port_ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/host_ports.hpp"

namespace rackform::infiniband {
namespace {

/// They last, so that the ports of a tray that has been replaced are still known.
std::string ledgerNote(const char* field) {
  return fmt::format("{}infiniband.{}", Notes::kLasting, field);
}

template <typename Number>
std::set<Number> numbersNoted(const Values& notes, const char* field) {
  std::set<Number> numbers;
  for (const auto& word : split(valueOf(notes, ledgerNote(field)), ' '))
    numbers.insert(static_cast<Number>(cabling::parseGuid(word)));
  numbers.erase(0);
  return numbers;
}

}  // namespace

void PortLedger::load() {
  if (loaded_) return;
  for (const auto& node : context_.fabric.design.nodes) {
    if (node.isSwitch()) continue;
    const Values notes = context_.notes.notes(node.name);
    const Entry& entry = entries_[node.name] = {
        numbersNoted<Guid>(notes, "ports"), numbersNoted<Guid>(notes, "former"),
        numbersNoted<PKey>(notes, "keys"), valueOf(notes, ledgerNote("settled")) == "true"};
    for (const auto* some : {&entry.ports, &entry.former}) {
      for (const Guid port : *some) owners_[port] = node.name;
    }
  }
  loaded_ = true;
}

void PortLedger::save(const std::string& host, const Entry& entry) {
  if (entries_[host] == entry) return;
  context_.notes.editNotes(host, [&](Values& notes) {
    notes[ledgerNote("ports")] = fmt::format("{:#018x}", fmt::join(entry.ports, " "));
    notes[ledgerNote("former")] = fmt::format("{:#018x}", fmt::join(entry.former, " "));
    notes[ledgerNote("keys")] = fmt::format("{:#x}", fmt::join(entry.keys, " "));
    notes[ledgerNote("settled")] = entry.settled ? "true" : "false";
  });
  entries_[host] = entry;
}

PortLedger::Entry PortLedger::entryOf(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  load();
  return entries_[host];
}

void PortLedger::sighted(const std::string& host, const Guids& ports) {
  const std::scoped_lock lock(mutex_);
  load();
  Entry entry = entries_[host];
  if (std::ranges::includes(entry.ports, ports)) return;
  entry.former.merge(entry.ports);
  entry.ports = ports;
  entry.settled = false;
  for (const Guid port : ports) {
    entry.former.erase(port);
    const std::string owner = std::exchange(owners_[port], host);
    if (owner.empty() || owner == host) continue;
    Entry other = entries_[owner];
    other.ports.erase(port);
    other.former.erase(port);
    entry.keys.insert(other.keys.begin(), other.keys.end());  // They come with the port.
    save(owner, other);
  }
  save(host, entry);
}

void PortLedger::edit(const std::string& host, const std::function<void(Entry&)>& change) {
  const std::scoped_lock lock(mutex_);
  load();
  Entry entry = entries_[host];
  change(entry);
  save(host, entry);
}

bool PortLedger::isKnown(Guid port) {
  const std::scoped_lock lock(mutex_);
  load();
  return owners_.contains(port);
}

}  // namespace rackform::infiniband
