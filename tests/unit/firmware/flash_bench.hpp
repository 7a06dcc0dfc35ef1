#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

doctest::skip withoutRedfishCaptures();

/// One device, whose BMC is a capture with a test's edits laid over it. It applies a PATCH, and
/// does nothing else that is written to it. URIs omit /redfish/v1/.
class FlashBench : private Secrets, private Notes {
 public:
  FlashBench(const std::string& capture, Role role, const std::string& builder = "");

  /// Gives the baseline a bundle whose file has these bytes, and reads it as a command does.
  void addBundle(const std::string& role, const std::string& bytes, const Values& versions = {});
  json::value& resource(const std::string& uri);
  /// The shelves' captures end before these.
  void addShelfServices(const Values& inventory);

  Diff diff();
  Provider& provider() { return *provider_; }
  /// What was written, in order, but for logins.
  std::vector<Received> writes() const;
  /// How a step stands after `report`.
  Attempt after(const Report& report, Attempt::Stage stage = Attempt::Stage::InDoubt) const;
  Attempt fresh() const { return {.firstLook = clock.now()}; }

  Site site;
  VirtualClock clock;
  std::string postReply = "{}";
  bool keepsPatches = true;
  std::atomic<bool> silent = false;

 private:
  json::value* find(const std::string& path);
  void answer(const Received& request, Wire& wire);

  std::string reveal(const SecretRef& /*reference*/) override { return "password"; }
  std::string scrub(std::string text) const override { return text; }
  Values notes(const std::string& /*device*/) override { return notes_; }
  void editNotes(const std::string& /*device*/, const std::function<void(Values&)>& edit) override {
    edit(notes_);
  }

  std::filesystem::path folder_;
  ScratchDirectory files_;
  std::map<std::string, json::value> resources_;
  Values notes_;
  Time began_ = clock.now();
  LoopbackServer server_;
  std::unique_ptr<Provider> provider_;
};

}  // namespace rackform::testing
