#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/contract/fabric.hpp"
#include "engine/contract/provider.hpp"
#include "engine/contract/secrets.hpp"
#include "engine/contract/site.hpp"
#include "engine/contract/store.hpp"
#include "providers/infiniband/partitions.hpp"

namespace rackform::infiniband {

inline constexpr const char* kProviderName = "infiniband";

struct Context {
  const Site& site;
  const Fabric& fabric;
  const InfiniBandIntent& intent;
  Secrets& secrets;
  Notes& notes;
  const Clock& clock;

  PKeys declaredKeys() const;
  /// A partition's active hosts.
  std::vector<std::string> membersOf(const std::string& partition) const;
  /// "blue (0x101)", or "0x101" for one that is not declared.
  std::string describe(PKey key) const;
};

/// What ports hold, beside what their manager is configured with.
struct ReadBack {
  enum class State : std::uint8_t {
    Right,
    Unread,  // None of the ports is on the subnet.
    Wrong,
    Opened,  // The latest write has taken every partition away.
  };

  State state = State::Right;
  std::string detail;

  bool isWrong() const { return state >= State::Wrong; }
};

/// UFM or OpenSM. Any thread may call. Members throw Unreachable if it gives no usable answer, and
/// Error if it refuses.
class SubnetManager : public LinkReader {
 public:
  explicit SubnetManager(const Context& context) : context_(context) {}

  /// Thousands of hosts ask at once, so an answer, or a failure, serves for a moment.
  std::shared_ptr<const PartitionTable> partitions();
  /// Returns once the edit is written. Those that wait meanwhile go together in the next write.
  void write(Edit edit);

  enum class Reach : std::uint8_t { OnePort, EveryPort };
  /// With no ports, it reads a sample of the subnet's. A manager that cannot tell says Right.
  virtual ReadBack readBack(const Guids& /*ports*/, const PKeys& /*managed*/, Reach /*reach*/) {
    return {};
  }

  // For a manager that must take back a write which does not reach the ports.
  virtual bool takesBack() const { return false; }
  /// Whether another device's write is still to be judged.
  virtual bool isBusyFor(const std::string& /*device*/) { return false; }
  /// Why the device's edit has been taken back, or will not be tried. Empty if neither holds.
  virtual std::string refusalOf(const std::string& /*device*/) { return {}; }
  virtual void keep(const std::string& /*device*/, const ReadBack& /*found*/) {}
  /// Returns what it did, to end a sentence with.
  virtual std::string takeBack(const std::string& /*device*/, const ReadBack& /*found*/) {
    return {};
  }

  // Its own settings: the default partition and the keys.
  virtual Observation observe() = 0;
  virtual Observation assumeFactory() const = 0;
  virtual Diff diff(const Observation& observation) const = 0;
  virtual std::vector<RenderedFile> render() const = 0;
  virtual Report checkKeys(const Attempt& attempt);
  virtual Report setKeys();

  virtual void leave() = 0;

 protected:
  virtual PartitionTable readPartitions() = 0;
  /// One call at a time.
  virtual void commit(const std::vector<Edit>& edits) = 0;
  void forgetPartitions();

  const Context& context() const { return context_; }

 private:
  struct Batch {
    std::vector<Edit> edits;
    bool written = false;
    std::exception_ptr failure;
  };

  const Context& context_;

  std::mutex reading_;
  Time freshUntil_;
  std::shared_ptr<const PartitionTable> table_;
  std::exception_ptr unreadable_;

  std::mutex writing_;
  std::mutex queueing_;
  std::shared_ptr<Batch> next_ = std::make_shared<Batch>();
};

}  // namespace rackform::infiniband
