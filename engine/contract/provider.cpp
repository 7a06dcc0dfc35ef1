#include "engine/contract/provider.hpp"

namespace rackform {

Report Report::done(std::string detail) {
  return {.verdict = {.reason = std::move(detail)}};
}

Report Report::ready(std::string token, std::string detail) {
  return {
      .state = State::Ready, .verdict = {.reason = std::move(detail)}, .token = std::move(token)};
}

Report Report::running(std::string token, Duration delay, std::string detail) {
  return {.state = State::Running,
          .verdict = {.reason = std::move(detail)},
          .token = std::move(token),
          .delay = delay};
}

Report Report::waiting(Duration delay, std::string detail) {
  return {.state = State::Waiting, .verdict = {.reason = std::move(detail)}, .delay = delay};
}

Report Report::ended(Verdict verdict) {
  return {.state = State::Ended, .verdict = std::move(verdict)};
}

Report Report::failed(std::string reason) {
  return ended({Outcome::Failed, std::move(reason), Remedy::Explain});
}

Report Report::movedOn(std::string reason) {
  return ended({Outcome::MovedOn, std::move(reason), Remedy::Plan});
}

Provider& Providers::named(std::string_view name) const {
  for (Provider* provider : providers_) {
    if (provider->name() == name) return *provider;
  }
  throw Error("there is no provider named '" + std::string(name) + "'");
}

}  // namespace rackform
