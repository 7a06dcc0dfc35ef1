#include "providers/sim/record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "engine/base/error.hpp"

namespace rackform::sim {

Record::Record(const std::filesystem::path& file, bool tracesRequests)
    : file_(openFile(file, O_WRONLY | O_CREAT | O_APPEND)), tracesRequests_(tracesRequests) {}

void Record::add(Time time, std::string_view device, std::string_view event,
                 const json::object& details) {
  json::object entry{
      {"time", time.time_since_epoch().count()}, {"device", device}, {"event", event}};
  entry.insert(details.begin(), details.end());
  const std::string line = json::serialize(entry) + '\n';
  if (::write(file_.number(), line.data(), line.size()) != std::ssize(line)) {
    throw systemError("cannot write the simulator's record");
  }
}

}  // namespace rackform::sim
