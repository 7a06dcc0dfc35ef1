#include "providers/nvos/read_logs.hpp"

#include <algorithm>
#include <array>

namespace rackform::nvos {

std::vector<std::string> readLogs(SwitchSession& session, const LogSource::Sink& sink) {
  // Not /interface, which can overwhelm a switch with many ports.
  static constexpr std::array kPaths{"system",
                                     "system/version",
                                     "system/image",
                                     "system/health",
                                     "system/reboot/reason",
                                     "platform",
                                     "platform/firmware",
                                     "platform/chassis-location",
                                     "platform/environment/fan",
                                     "platform/environment/temperature",
                                     "platform/environment/leakage",
                                     "cluster/apps",
                                     "sdn/partition",
                                     "action"};
  const Secrets& secrets = session.context().secrets;
  nvue::Client& api = session.api();
  std::vector<std::string> missed;
  for (const std::string path : kPaths) {
    std::string name = path;
    std::ranges::replace(name, '/', '-');
    name = "nvos/" + name + ".json";
    std::string content;
    try {
      content = prettyJson(api.get("/" + path));
    } catch (const nvue::LoggedOut&) {
      throw;
    } catch (const nvue::NotListening&) {
      throw;
    } catch (const Error& error) {
      missed.push_back(name + ": " + secrets.scrub(error.what()));
      continue;
    }
    sink(name, secrets.scrub(std::move(content)));
  }
  return missed;
}

}  // namespace rackform::nvos
