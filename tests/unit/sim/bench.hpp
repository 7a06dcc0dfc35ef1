#pragma once

#include <memory>
#include <string>
#include <vector>

#include "providers/sim/bmc/bmc.hpp"
#include "tests/unit/sim/scratch_folder.hpp"

namespace rackform::sim {

using namespace std::chrono_literals;
using Texts = std::vector<std::string>;

struct Answer : Response {
  json::value parsed;

  JsonView operator[](std::string_view key) const { return JsonView(parsed)[key]; }
  bool mentions(const std::string& text) const { return body.find(text) != std::string::npos; }
};

/// One device on virtual time, without sockets. Paths leave out "/redfish/v1/".
class Bench {
 public:
  static constexpr const char* kPassword = "correct-horse";
  static constexpr const char* kHost = "Systems/System_0";
  static constexpr const char* kHgx = R"({"Targets":["/redfish/v1/Chassis/HGX_Chassis_0"]})";

  /// Has changed the factory password, unless `fresh`.
  explicit Bench(Hardware hardware = Hardware::Gb300Tray, bool fresh = false);

  /// A new simulator on the same state.
  void restart(const Traps& traps = {});
  /// Later requests carry its token. Until then they use Basic authentication with kPassword.
  Answer logIn(const std::string& password = kPassword, const std::string& user = "root");

  Answer send(Request request);
  Answer get(const std::string& path);
  Answer write(const std::string& method, const std::string& path, const std::string& body,
               const Headers& headers = {});
  Answer reset(const std::string& type);
  Answer auxCycle(const std::string& type = "AuxPowerCycle");
  /// `bundle` stands for the file's digest.
  Answer upload(const std::string& bundle, const std::string& parameters = kHgx);
  /// Host off, aux cycle, host on, and the wait for the background copy.
  void activate();

  std::string version(const std::string& id);
  /// The `field` of every such event in the record.
  Texts recorded(const std::string& event, const std::string& field = "event") const;
  Texts violations() const { return recorded("violation", "what"); }

  ScratchFolder folder;
  VirtualClock clock;
  DeviceDescription device;
  std::string token;

 private:
  std::vector<BundleDescription> bundles_;
  Record record_{folder.path / "record.jsonl", true};
  std::unique_ptr<Bmc> bmc_;
};

}  // namespace rackform::sim
