#pragma once

#include <atomic>

#include "engine/base/clock.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"

namespace rackform {

/// What one command works with.
struct Environment {
  const Site& site;
  const Providers& providers;
  Store& store;
  Clock& clock;
  const Secrets& secrets;
  /// How often the operator has asked to stop. Once: begin nothing new. Twice: leave.
  const std::atomic<int>& interrupts;
  /// Set if it was only the terminal that went away, so that cancellable work is left running.
  const std::atomic<bool>* hungUp = nullptr;
  bool simulated = false;  // Labels evidence, and nothing else.

  /// The same, with more providers.
  Environment with(const Providers& all) const;

  /// Makes text from a device safe to store and to show.
  std::string safe(std::string text) const;
};

}  // namespace rackform
