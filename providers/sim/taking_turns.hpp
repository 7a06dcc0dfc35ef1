#pragma once

// Wrappers that let one thread at a time reach the devices.

#include <memory>
#include <mutex>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/http/endpoint.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

class EndpointInTurn final : public Endpoint {
 public:
  /// With `hostOf`, it takes no connection until that machine's host has an address.
  EndpointInTurn(std::unique_ptr<Endpoint> inner, std::mutex& turn, const Machine* hostOf = nullptr)
      : inner_(std::move(inner)), turn_(turn), hostOf_(hostOf) {}

  bool acceptsConnections() override {
    const std::scoped_lock guard(turn_);
    return (hostOf_ == nullptr || hostOf_->hostHasAddress()) && inner_->acceptsConnections();
  }
  std::optional<Response> screen(const Request& head) override {
    const std::scoped_lock guard(turn_);
    return inner_->screen(head);
  }
  Response handle(const Request& request) override {
    const std::scoped_lock guard(turn_);
    return inner_->handle(request);
  }

 private:
  std::unique_ptr<Endpoint> inner_;
  std::mutex& turn_;
  const Machine* hostOf_;
};

class ShellInTurn final : public Shell {
 public:
  /// With `hostOf`, it does not answer until that machine's host has an address.
  ShellInTurn(std::unique_ptr<Shell> inner, std::mutex& turn, const Machine* hostOf = nullptr)
      : inner_(std::move(inner)), turn_(turn), hostOf_(hostOf) {}

  const std::string& username() const override { return inner_->username(); }
  std::string absolute(const std::string& path) const override { return inner_->absolute(path); }

  std::optional<Time> boot() override {
    const std::scoped_lock guard(turn_);
    return hostOf_ == nullptr || hostOf_->hostHasAddress() ? inner_->boot() : std::nullopt;
  }
  bool takesPassword(const std::string& password) override {
    const std::scoped_lock guard(turn_);
    return inner_->takesPassword(password);
  }
  Completed run(const std::string& commandLine) override {
    const std::scoped_lock guard(turn_);
    return inner_->run(commandLine);
  }
  std::filesystem::path stored(const std::string& path) override {
    const std::scoped_lock guard(turn_);
    return inner_->stored(path);
  }

 private:
  std::unique_ptr<Shell> inner_;
  std::mutex& turn_;
  const Machine* hostOf_;
};

}  // namespace rackform::sim
