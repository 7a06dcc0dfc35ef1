#include "providers/boot/look.hpp"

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
  constexpr std::size_t kLargestMarker = 4096;
  Look seen{.answer = LoggedIn};
  std::string text;
  try {
    client_.readFile({device, host}, kMarkerPath, [&](std::string_view piece) {
      text += piece;
      if (text.size() > kLargestMarker) throw Error(std::string(kMarkerPath) + " is too long");
    });
  } catch (const Unreachable& error) {
    const auto& details = error.details();
    seen = {details.transient                  ? Silent
            : details.remedy == Remedy::Accept ? OtherKey
                                               : Refused,
            error.what()};
  } catch (const Error& error) {
    // A marker that cannot be read is not a missing one.
    const std::string trouble = error.what();
    if (trouble.find("no such file") == std::string::npos) seen = {Refused, trouble};
  }
  client_.disconnect(device);  // The next look must check the key again.
  if (seen.answer == LoggedIn) seen.marker = parseMarker(text);
  return seen;
}

}  // namespace rackform::boot
