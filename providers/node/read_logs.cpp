#include "providers/node/read_logs.hpp"

namespace rackform::node {

std::vector<std::string> readLogs(Shell&, const LogSource::Sink&) {
  return {};
}

}  // namespace rackform::node
