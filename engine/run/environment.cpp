#include "engine/run/environment.hpp"

#include "engine/base/text.hpp"

namespace rackform {

Environment Environment::with(const Providers& all) const {
  return {site, all, store, clock, secrets, interrupts, hungUp, simulated};
}

std::string Environment::safe(std::string text) const {
  constexpr std::size_t kLongestMessage = 600;
  return printable(secrets.scrub(std::move(text)), kLongestMessage);
}

}  // namespace rackform
