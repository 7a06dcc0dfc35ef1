#include "providers/boot/look.hpp"

#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"
#include "providers/boot/ledger.hpp"

namespace rackform::boot {

void Looker::UnpinningNotes::editNotes(const std::string& device,
                                       const std::function<void(Values&)>& edit) {
  real_.editNotes(device, [&](Values& notes) {
    const bool pinned = notes.contains(kHostKeyNote);
    edit(notes);
    if (!pinned) notes.erase(kHostKeyNote);
  });
}

Look Looker::look(const std::string& device, const HostIntent& host) {
  using enum Look::Answer;
  constexpr std::size_t kMostOutput = 65536;
  Look seen{.answer = LoggedIn};
  std::string text;
  try {
    const auto result = client_.run(
        {device, host},
        {.arguments = {"env", "LC_ALL=C", "cat", kMarkerPath}, .maxOutputBytes = kMostOutput});
    const std::string complaint(trimmed(result.errors));
    const bool missing = result.ending == process::Result::Ending::Exited && result.code == 1 &&
                         (complaint.empty() || complaint.find("No such file") != std::string::npos);
    // A marker that cannot be read is not a missing one.
    if (!result.succeeded() && !missing) {
      seen = {Refused, fmt::format("reading {} {}: {}", kMarkerPath, result.describeEnding(),
                                   printable(complaint, 200))};
    }
    // A login script may print before it.
    text = result.output.substr(
        std::min(result.output.rfind("{\"formatVersion\""), result.output.size()));
  } catch (const Unreachable& error) {
    const auto& details = error.details();
    seen = {details.transient                  ? Silent
            : details.remedy == Remedy::Accept ? OtherKey
                                               : Refused,
            error.what()};
  }
  client_.disconnect(device);  // The next look must check the key again.
  if (seen.answer == LoggedIn) seen.marker = parseMarker(text);
  return seen;
}

}  // namespace rackform::boot
