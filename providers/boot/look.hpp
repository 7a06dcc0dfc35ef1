#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/contract/secrets.hpp"
#include "engine/contract/store.hpp"
#include "providers/boot/order.hpp"
#include "providers/clients/ssh.hpp"

namespace rackform::boot {

/// What a host says of itself over SSH.
struct Look {
  enum class Answer : std::uint8_t {
    Silent,
    Refused,   // It answers, and does not let us in.
    OtherKey,  // Than the pinned one.
    LoggedIn,
  };

  Answer answer = Answer::Silent;
  std::string trouble;           // Unless it let us in.
  std::optional<Marker> marker;  // If it has one.
};

/// Reads markers. It holds a host to its pinned key, and pins none: the system that it finds may be
/// about to be replaced. Any thread may call.
class Looker {
 public:
  Looker(Secrets& secrets, Notes& notes) : notes_(notes), client_(secrets, notes_) {}

  Look look(const std::string& device, const HostIntent& host);

 private:
  class UnpinningNotes final : public Notes {
   public:
    explicit UnpinningNotes(Notes& real) : real_(real) {}
    Values notes(const std::string& device) override { return real_.notes(device); }
    void editNotes(const std::string& device, const std::function<void(Values&)>& edit) override;

   private:
    Notes& real_;
  };

  UnpinningNotes notes_;
  ssh::Client client_;
};

}  // namespace rackform::boot
