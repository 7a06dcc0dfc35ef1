#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "engine/contract/provider.hpp"
#include "providers/boot/look.hpp"
#include "providers/boot/server.hpp"

namespace rackform::boot {

/// What the provider's parts share. The references outlive it.
struct Context {
  const Site& site;
  Secrets& secrets;
  const Clock& clock;
  const Providers& others;
  Ledger ledger;
  Looker looker;

  Look look(const std::string& device) {
    return looker.look(device, *site.machines.at(device).host);
  }
  /// As its BMC gives it; empty if that does not say or answer.
  std::string bootStage(const std::string& device) const;
  /// Whether an install that has yet to erase was armed for another disk or MAC than the site now
  /// gives. Neither is in the image's digest.
  bool aimsElsewhere(const std::string& device, const NetBoot& boot) const;
};

/// Arms nodes and waits for them. It listens from the first step or preflight on.
class Steps {
 public:
  explicit Steps(Context& context) : context_(context) {}

  void preflight(const std::vector<const Step*>& steps);
  Report check(const Step& step, const Attempt& attempt);
  Report start(const Step& step);

 private:
  /// The server, with all that the image needs. Throws Error.
  Server& serverFor(const NodeImage& image);
  Report checkArm(const std::string& device, const NodeImage& image, const Attempt& attempt);
  Report checkAttend(const Step& step, const NodeImage& image);
  Report checkAwait(const std::string& device, const NodeImage& image);
  void attend(const std::string& device, const NodeImage& image);
  Report giveUp(const std::string& device, const std::string& reason);

  Context& context_;
  Shelf shelf_{context_.ledger};
  std::mutex mutex_;
  std::set<std::string> offered_;  // Images, by name.
  std::optional<Server> server_;
};

}  // namespace rackform::boot
