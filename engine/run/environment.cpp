#include "engine/run/environment.hpp"

#include "engine/base/text.hpp"

namespace rackform {

std::string Environment::safe(std::string text) const {
  constexpr std::size_t kLongestMessage = 600;
  return printable(secrets.scrub(std::move(text)), kLongestMessage);
}

}  // namespace rackform
