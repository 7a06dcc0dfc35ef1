#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/json.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

/// Decorates a test that needs the captures of real BMCs.
doctest::skip withoutCaptures();

/// A capture, served on loopback as the BMC of a site's one compute tray. URIs omit /redfish/v1/.
class CapturedTray : private Secrets, private Notes {
 public:
  explicit CapturedTray(const std::string& capture);

  std::vector<Sensors::Reading> read();
  /// Of the latest read().
  std::size_t requests() const { return requests_; }

  /// `pointer` is a JSON pointer into the resource.
  void set(const std::string& uri, std::string_view pointer, const json::value& value);
  /// Gives a sensor a new value, or none, in itself and in everything that repeats it.
  void setReading(const std::string& sensor, const json::value& value);
  /// Answers with this status for every URI that has `part` in it; 200 ends that.
  void refuse(const std::string& part, int status) { refusals_[part] = status; }

  MachineIntent& intent() { return site_.machines.at("tray"); }
  /// "PATCH /redfish/v1/... {...}", for all but logins. They have no effect.
  const std::vector<std::string>& writes() const { return writes_; }

  Provider& provider() { return *provider_; }
  VirtualClock clock;

 private:
  json::value* resource(const std::string& path);
  void answer(const Received& request, Wire& wire);

  std::string reveal(const SecretRef& /*reference*/) override { return "password"; }
  std::string scrub(std::string text) const override { return text; }
  Values notes(const std::string& /*device*/) override { return notes_; }
  void editNotes(const std::string& /*device*/, const std::function<void(Values&)>& edit) override {
    edit(notes_);
  }

  std::filesystem::path folder_;
  std::map<std::string, json::value> resources_;
  std::map<std::string, int> refusals_;
  std::size_t requests_ = 0;
  std::vector<std::string> writes_;
  Values notes_;
  Site site_;
  LoopbackServer server_;
  std::unique_ptr<Provider> provider_;
};

}  // namespace rackform::testing
