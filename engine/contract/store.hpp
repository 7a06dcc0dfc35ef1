#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/evidence.hpp"
#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"

namespace rackform {

/// The journal's entry for one step of one run.
struct StepRecord {
  enum class State : std::uint8_t {
    Intent,   // A write is about to be sent, or was.
    Running,  // The device has accepted it.
    Ended,
  };

  std::string run;
  Step step;
  State state = State::Intent;
  int writes = 0;
  Time startedAt;
  Time updatedAt;
  std::string token;
  Verdict verdict;
  Values outputs;
  std::vector<Step> yields;
};

struct Hold {
  std::string reason;
  std::string by;
  Time since;
};

struct Lease {
  std::string holder;  // For people: "alice@ops1, process 4711".
  Time since;
};

enum class Phase : std::uint8_t {
  Unknown,
  Converged,
  Pending,
  Waiting,
  Working,
  Interrupted,
  Held,
  Blocked,
  Unreachable,
  Failed,
  Planned,
  Rma,
  Accepted,
  Quarantined,
};

struct DeviceStatus {
  Phase phase = Phase::Unknown;
  std::string reason;
  Remedy remedy = Remedy::None;
  Time since;
  std::string declaration;  // The digest of the settings that the phase is about.
};

using Statuses = std::map<std::string, DeviceStatus>;

/// The state could not be read or written, so no more may be done.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a provider remembers of a device because the device cannot tell it. Never a secret.
class Notes {
 public:
  Notes() = default;
  Notes(const Notes&) = delete;
  Notes& operator=(const Notes&) = delete;
  virtual ~Notes() = default;

  /// Keys that start with this pin who the device is.
  static constexpr std::string_view kIdentity = "identity.";
  /// Only keys that start with this are kept when another unit is accepted in a device's place.
  static constexpr std::string_view kLasting = "lasting.";
  /// When a step last started the device, in milliseconds since 1970. The engine keeps it.
  static constexpr const char* kBootedAt = "lasting.bootedAt";

  virtual Values notes(const std::string& device) = 0;
  /// Atomic across threads and processes. `edit` must not use the store.
  virtual void editNotes(const std::string& device, const std::function<void(Values&)>& edit) = 0;
};

/// A site's state. Each call is atomic, may come from any thread, and may throw StoreError.
class Store : public Notes {
 public:
  enum class Permission : std::uint8_t { Granted, Held, LeaseLost };

  /// Takes each scope that is free or whose holder is dead or overdue. Returns the others.
  virtual std::map<std::string, Lease> acquireLeases(const std::set<std::string>& scopes) = 0;
  /// Cheap enough to call many times a second.
  virtual void renewLeases() = 0;
  virtual void releaseLeases() = 0;
  virtual void releaseLease(const std::string& scope) = 0;
  /// Those of other, live holders.
  virtual std::map<std::string, Lease> foreignLeases() = 0;

  virtual bool runFinished(const std::string& run) = 0;
  /// Also moves the records of the `carried` steps into this run, if they are still open.
  virtual void beginRun(const std::string& run, const std::vector<Step>& carried, Time now) = 0;
  virtual void finishRun(const std::string& run, Time now) = 0;

  /// Records an intent durably, unless the step is automatic and one of its targets is held, or
  /// one of `scopes` is no longer leased to this store.
  virtual Permission recordIntent(const StepRecord& record,
                                  const std::set<std::string>& scopes) = 0;
  /// Records that a step is running or has ended, together with what it yielded.
  virtual void record(const StepRecord& record) = 0;
  virtual std::vector<StepRecord> recordsOf(const std::string& run) = 0;
  /// Those of any run that have not ended.
  virtual std::vector<StepRecord> openRecords() = 0;
  /// Rises with every new entry.
  virtual std::int64_t journalPosition() = 0;
  /// The devices that other runs have written to in the entries after `position`.
  virtual std::set<std::string> writtenByOthers(std::int64_t position, const std::string& run) = 0;
  /// The devices that a run wrote to in a visit and then left, with no finished run on them since.
  virtual std::set<std::string> leftInVisits() = 0;
  /// The latest `limit`, oldest first.
  virtual std::vector<StepRecord> history(const std::string& device, int limit) = 0;

  virtual void hold(const std::vector<std::string>& devices, const Hold& hold) = 0;
  virtual void release(const std::vector<std::string>& devices) = 0;
  virtual std::map<std::string, Hold> holds() = 0;

  /// Bundles that have passed their canary, by digest.
  virtual std::set<std::string> provenBundles() = 0;
  virtual void markProven(const std::string& bundle) = 0;

  virtual void updateEvidence(const EvidenceUpdate& update) = 0;
  /// Of those devices that have any.
  virtual std::map<std::string, Evidence> evidenceOf(const std::vector<std::string>& devices) = 0;
  virtual std::map<std::string, Quarantine> quarantines() = 0;
  /// Both oldest first.
  virtual std::vector<Trial> trials(const std::vector<std::string>& ids) = 0;
  virtual std::vector<Trial> openTrialsOn(const std::vector<std::string>& devices) = 0;

  virtual Statuses statuses() = 0;
  /// A device whose phase and reason stay the same keeps its `since`.
  virtual void setStatuses(const Statuses& statuses) = 0;
};

}  // namespace rackform
