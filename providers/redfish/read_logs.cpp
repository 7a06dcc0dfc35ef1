#include "providers/redfish/read_logs.hpp"

namespace rackform::redfish {

std::vector<std::string> readLogs(Bmc&, const LogSource::Sink&) {
  return {};
}

}  // namespace rackform::redfish
