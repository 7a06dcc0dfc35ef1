#pragma once

// All that the boot provider remembers. It lies in the state, so any process can serve any node.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/contract/store.hpp"
#include "providers/boot/order.hpp"

namespace rackform::boot {

/// The note that pins a host's key.
inline constexpr const char* kHostKeyNote = "identity.hostKey";

/// One boot from the network, from its arming to its end.
struct NetBoot {
  enum class Phase : std::uint8_t {
    None,
    Armed,
    Loading,  // It has its script, and with it a token.
    Erasing,
    Installed,
    Reported,
    Verified,
    Failed,
  };

  Phase phase = Phase::None;
  std::string mac;
  std::string digest;  // The image's.
  Duration timeout{0};

  /// The process that waits for it; empty if the node has booted by itself.
  std::string attendant;
  bool mayErase = false;        // That process has consent to.
  std::optional<Time> started;  // When its time began to run.

  std::string tokenDigest;
  std::string hostKey;  // As it reported it.
  std::string stage;    // The last thing that it did: "fetched its kernel".
  Time stageAt;

  bool isOpen() const { return phase >= Phase::Armed && phase <= Phase::Reported; }
  bool isOverdue(Time now) const { return started && now >= *started + timeout; }
  void reach(std::string what, Time now) {
    stage = std::move(what);
    stageAt = now;
  }
};

struct NodeRecord {
  std::optional<Marker> runs;  // As last seen on the host.
  std::string pin;             // Of its host key.
  NetBoot boot;
};

class Ledger {
 public:
  explicit Ledger(Notes& notes) : notes_(notes), store_(dynamic_cast<Store*>(&notes)) {}

  /// Both throw Error for notes from a newer release. `edit` must not use the state.
  NodeRecord read(const std::string& device) const;
  void edit(const std::string& device, const std::function<void(NodeRecord&)>& edit);

  enum class Slot : std::uint8_t {
    Armed,   // What it was last armed with.
    Proven,  // What a stateless node last came up with.
  };
  /// Orders are kept by MAC, and so outlive `accept`.
  std::optional<Order> order(const std::string& mac, Slot slot) const;
  void setOrder(const Order& order, Slot slot);
  /// Records that the armed boot has ended well.
  void verify(const std::string& device, const Marker& runs);

  /// What all the nodes share, such as where an artifact lies. Empty if it is not set.
  std::string shared(const std::string& key) const;
  void share(const std::string& key, const std::string& value);
  /// Tells this state from any other.
  std::string identity();

  Notes& notes() const { return notes_; }

  bool isHeld(const std::string& device) const;

  struct Start {
    Time at;
    bool settled = false;  // The step that sent it has ended.
  };
  /// By the journal, the latest start of the host that the engine has sent since it was armed.
  std::optional<Start> startSinceArming(const std::string& device) const;

 private:
  Notes& notes_;
  Store* store_;  // Null if the notes have no journal and no holds behind them.
};

inline constexpr const char* kOwner = "boot";
namespace verbs {
inline constexpr const char* kArm = "arm";
inline constexpr const char* kAttend = "attend";  // Takes over a boot that is under way.
inline constexpr const char* kAwait = "await";
}  // namespace verbs

}  // namespace rackform::boot
