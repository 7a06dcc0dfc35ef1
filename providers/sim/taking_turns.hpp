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

/// Owns something of a device's that outlives one call, and destroys it in turn too.
template <class Interface>
class HeldInTurn : public Interface {
 public:
  HeldInTurn(std::unique_ptr<Interface> inner, std::mutex& turn)
      : inner_(std::move(inner)), turn_(turn) {}
  ~HeldInTurn() override {
    const std::scoped_lock guard(turn_);
    inner_.reset();
  }

 protected:
  std::unique_ptr<Interface> inner_;
  std::mutex& turn_;
};

class ConversationInTurn final : public HeldInTurn<Conversation> {
 public:
  using HeldInTurn::HeldInTurn;

  Said hear(std::string_view typed) override {
    const std::scoped_lock guard(turn_);
    return inner_->hear(typed);
  }
};

class IncomingFileInTurn final : public HeldInTurn<IncomingFile> {
 public:
  using HeldInTurn::HeldInTurn;

  void append(std::string_view piece) override {
    const std::scoped_lock guard(turn_);
    inner_->append(piece);
  }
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
  bool takesKeys() const override {
    const std::scoped_lock guard(turn_);
    return inner_->takesKeys();
  }
  std::unique_ptr<Conversation> converse() override {
    const std::scoped_lock guard(turn_);
    auto begun = inner_->converse();
    return begun ? std::make_unique<ConversationInTurn>(std::move(begun), turn_) : nullptr;
  }
  std::unique_ptr<IncomingFile> receive(const std::string& path) override {
    const std::scoped_lock guard(turn_);
    auto file = inner_->receive(path);
    return file ? std::make_unique<IncomingFileInTurn>(std::move(file), turn_) : nullptr;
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
