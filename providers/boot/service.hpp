#pragma once

// What the boot server answers. docs/images.md gives the protocol.

#include <map>
#include <string>

#include "providers/boot/exchange.hpp"
#include "providers/boot/identity.hpp"
#include "providers/boot/ledger.hpp"
#include "providers/boot/serving.hpp"
#include "providers/boot/shelf.hpp"

namespace rackform::boot {

inline constexpr const char* kIdentityPath = "/v1/server";

class Service {
 public:
  /// The site has a boot server. The references must outlive it.
  Service(const Site& site, Ledger& ledger, Shelf& shelf, const Clock& clock, Witness witness);

  Reply answer(const Request& request);
  /// For TFTP.
  Reply answerWithIpxe(const Request& request);

 private:
  struct Caller {
    Order order;
    std::string token;
  };

  Reply script(const std::string& mac, const Smbios& machine);
  /// Ends the boot, and says why, if the machine that asks for it is demonstrably another.
  std::optional<Reply> refuseOtherMachine(const Order& order, const Smbios& machine);
  /// Ends the boot of a node that asks by the MAC of another, which it would wait for in vain.
  void noticeOtherMac(const std::string& mac, const Smbios& machine);
  /// Ends an armed boot that has not had its script.
  void abort(const std::string& device, const std::string& why);
  Reply armedScript(const Order& order, const NetBoot& seen);
  Reply unarmedScript(const std::string& mac);
  Reply artifact(const Request& request, const std::string& digest, const std::string& mac,
                 const std::string& name);
  Reply seed(const Request& request, const std::string& mac, const std::string& token,
             const std::string& file);
  Reply seedFile(const Caller& caller, const NetBoot& boot, const std::string& file);
  Reply allowErase(const Caller& caller, const NetBoot& seen, const std::string& disk);
  Reply takeHostKey(const Caller& caller, const std::string& line);

  /// Whether the token is this boot's, and its time has not run out.
  bool admits(const NetBoot& boot, const std::string& token) const;
  /// Edits the record if the token still holds, and records the stage that `step` returns. If that
  /// is empty, the step is out of turn.
  Reply advance(const Caller& caller, const std::function<std::string(NodeRecord&)>& step);
  /// Records progress that no token vouches for, and only if the boot is in `phase`.
  void notice(const std::string& device, NetBoot::Phase phase, const std::string& what);
  void noticePeer(const Request& request, const std::string& what);
  Reply turnAway(const std::string& who, const std::string& why);

  const Site& site_;
  Ledger& ledger_;
  Shelf& shelf_;
  const Clock& clock_;
  Witness witness_;
  std::string url_;
  std::map<std::string, std::string> statelessByMac_;
  std::multimap<std::string, std::string> nodesByAddress_;
};

}  // namespace rackform::boot
