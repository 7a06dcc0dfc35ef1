#include "providers/infiniband/opensm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/infiniband/edit_steps.hpp"
#include "providers/infiniband/opensm_keys.hpp"
#include "providers/infiniband/partitions_file.hpp"
#include "providers/infiniband/port_tables.hpp"

namespace rackform::infiniband {
namespace {

using Readers = OpenSmHost::Readers;

constexpr const char* kNoMaster = "no subnet manager answers sminfo there; is OpenSM running?";

struct OpenSmState {
  std::string trouble;
  std::optional<Membership> defaultMembership;
  ReadBack ports;
  std::vector<FieldChange> keys;
};

/// Writes that have been loaded and not yet judged. No other begins meanwhile, so the previous file
/// is always one that worked.
struct Trial {
  std::set<std::string> devices;
  Time abandonedAt;
  PortTables::Baseline before;
  bool changedFile = false;
  bool proven = false;  // Some ports have shown the new file.
};

class OpenSm final : public SubnetManager {
 public:
  explicit OpenSm(const Context& context)
      : SubnetManager(context),
        file_(std::get<InfiniBandIntent::OpenSm>(context.intent.manager).partitionsFile),
        previous_(OpenSmHost::beside(file_, "previous")),
        host_(context),
        tables_(context, host_),
        keys_(context, host_) {}

  cabling::Seen readLinks(const std::string& /*device*/) override { return host_.discover(); }

  ReadBack readBack(const Guids& ports, const PKeys& managed, Reach reach) override {
    const auto table = partitions();
    const std::vector<Guid> own(ports.begin(), ports.end());
    if (reach == Reach::OnePort) return tables_.compare(own, *table, managed, 1);
    std::unique_lock lock(mutex_);
    const auto witness = trial_.before.witness;
    lock.unlock();
    if (witness && tables_.fellOpen(*witness, *table)) {
      return {ReadBack::State::Opened,
              fmt::format("OpenSM did not take {}, and opened the whole fabric", file_)};
    }
    if (own.empty()) return tables_.compareSample(*table, managed);
    return tables_.compare(own, *table, managed);
  }

  bool takesBack() const override { return true; }

  bool isBusyFor(const std::string& device) override {
    const std::scoped_lock lock(mutex_);
    return isOnTrial() && !trial_.devices.contains(device);
  }

  std::string refusalOf(const std::string& device) override {
    const std::scoped_lock lock(mutex_);
    return refusals_.contains(device) ? refusals_.at(device) : halt_;
  }

  void keep(const std::string& device, const ReadBack& found) override {
    const std::scoped_lock lock(mutex_);
    if (trial_.devices.erase(device) > 0 && found.state == ReadBack::State::Right)
      trial_.proven = true;
  }

  std::string takeBack(const std::string& device, const ReadBack& found) override {
    const std::scoped_lock lock(mutex_);
    if (refusals_.contains(device)) return "; the previous file is back and reloaded";
    const bool open = found.state == ReadBack::State::Opened || trial_.before.open;
    const auto previous =
        open || (trial_.changedFile && !trial_.proven) ? host_.read(previous_) : std::nullopt;
    const auto current = host_.read(file_).value_or("");
    std::string done = fmt::format("; see OpenSM's log, and that it reads {}", file_);
    if (previous && previous != current) {
      done = restore(*previous, current) + done;
      for (const auto& other : trial_.devices) refusals_[other] = found.detail + done;
    }
    trial_.devices.erase(device);
    if (refusals_.contains(device)) trial_.devices.clear();
    if (open)
      halt_ = fmt::format("it was not tried, as the fabric opened on the write for {}", device);
    return done;
  }

  Observation observe() override {
    const InfiniBandIntent& intent = context().intent;
    const bool partitioned = intent.defaultMembership || !intent.partitions.empty();
    OpenSmState state;
    if (!host_.masterPort() && host_.toolsHaveKeys(options())) state.trouble = kNoMaster;
    const bool reloads = partitioned || !intent.keys.empty();  // A reload reads both files.
    const std::string text = reloads ? host_.read(file_).value_or("") : "";
    std::optional<PartitionTable> table;
    try {
      table = parse(text).table();
    } catch (const Error& error) {
      state.trouble = error.what();
    }
    if (state.trouble.empty()) {
      state.defaultMembership = table->defaultMembership();
      if (partitioned) state.ports = tables_.compareSample(*table, context().declaredKeys());
      state.keys = keys_.differences();
    }
    return {.facts = {.vendor = "OpenSM"}, .detail = std::move(state)};
  }

  Observation assumeFactory() const override {
    return {.detail =
                OpenSmState{.defaultMembership = Membership::Full, .keys = keys_.fromFactory()}};
  }

  Diff diff(const Observation& observation) const override {
    const auto& state = std::any_cast<const OpenSmState&>(observation.detail);
    if (!state.trouble.empty())
      return {.obstacle = Verdict{Outcome::Blocked, state.trouble, Remedy::Plan}};
    Diff diff;
    Change change{.key = "default", .write = step(verbs::kDefault, "load the default partition")};
    if (const auto wanted = context().intent.defaultMembership;
        wanted && wanted != state.defaultMembership) {
      change.fields.push_back({"defaultMembership", std::string(nameOf(*state.defaultMembership)),
                               std::string(nameOf(*wanted))});
      change.disturbs = wanted == Membership::Limited;
      if (change.disturbs) diff.notices.emplace_back("hosts that share no partition are cut apart");
    } else if (state.ports.isWrong()) {
      change.fields.push_back({"portKeys", "not as configured", "as configured"});
      diff.notices.push_back(fmt::format("{} is not in effect: {}", file_, state.ports.detail));
    }
    if (!change.fields.empty()) diff.changes.push_back(std::move(change));
    if (!state.keys.empty()) {
      diff.changes.push_back({.key = "keys",
                              .fields = state.keys,
                              .write = step(verbs::kKeys, "set the management keys"),
                              .afterWritten = {"default"}});
    }
    return diff;
  }

  std::vector<RenderedFile> render() const override {
    const InfiniBandIntent& intent = context().intent;
    PartitionsFile file("");
    file.apply({{.defaultMembership = intent.defaultMembership}});
    std::string text = "# Ports are read from the hosts during apply. Other rules are kept.\n";
    if (intent.defaultMembership) text += file.text();
    for (const auto& [name, key] : intent.partitions) {
      text += fmt::format("\n{} :\n", PartitionsFile::headFor(name, key));
      for (const auto& host : context().membersOf(name)) text += "  # the ports of " + host + "\n";
      text += "  NONE ;\n";
    }
    std::vector<RenderedFile> files{{intent.device, "partitions.conf", std::move(text)}};
    if (!intent.keys.empty()) {
      files.push_back(
          {intent.device, "opensm.conf", "# Other options are kept.\n" + keyOptionsToShow(intent)});
    }
    return files;
  }

  Report checkKeys(const Attempt& attempt) override { return keys_.check(attempt); }
  Report setKeys() override { return keys_.start(); }
  void leave() override { host_.leave(); }

 private:
  Step step(const char* verb, const char* summary) const {
    const std::string& device = context().intent.device;
    return {.id = fmt::format("{}/{}", device, verb),
            .owner = kProviderName,
            .verb = verb,
            .summary = summary,
            .targets = {device},
            .estimate = std::chrono::seconds(5)};
  }

  std::string options() {
    const auto& opensm = std::get<InfiniBandIntent::OpenSm>(context().intent.manager);
    return host_.read(opensm.optionsFile).value_or("");
  }

  PartitionsFile parse(const std::string& text) const {
    try {
      return PartitionsFile(text);
    } catch (const Error& error) {
      throw Error(
          fmt::format("{}: {}. OpenSM opens the whole fabric on a file that it cannot "
                      "parse: correct it, or put {} back",
                      file_, error.what(), previous_));
    }
  }

  PartitionTable readPartitions() override { return parse(host_.read(file_).value_or("")).table(); }

  bool isOnTrial() const {
    return !trial_.devices.empty() && context().clock.now() < trial_.abandonedAt;
  }

  void commit(const std::vector<Edit>& edits) override {
    const std::scoped_lock lock(mutex_);
    if (!halt_.empty()) throw Error(halt_);
    host_.giveToolsKeys(options());
    if (!host_.masterPort()) throw Error(kNoMaster);
    const std::string before = host_.read(file_).value_or("");
    PartitionsFile file = parse(before);
    const std::string usable = file.text();  // OpenSM cannot parse an empty file either.
    if (!isOnTrial()) {
      trial_ = {.before = tables_.baseline(file.table())};
    } else if (trial_.proven) {  // Steps have ended on this file, so it is the one to go back to.
      trial_ = {trial_.devices, trial_.abandonedAt, tables_.baseline(file.table())};
    }
    file.apply(edits);
    const std::string after = file.text();
    if (after != before) {
      if (!trial_.changedFile && (!trial_.before.open || !host_.read(previous_)))
        host_.replace(previous_, usable, Readers::Anyone);
      if (!host_.replace(file_, after, Readers::Anyone, &before))
        throw Unreachable("something else is writing " + file_, {});
      trial_.changedFile = true;
    }
    try {
      host_.reload();
    } catch (const Unreachable& error) {
      throw Unreachable(error.what(), {.mayHaveActed = true});
    } catch (const Error& error) {
      // Or the next sweep would load a file that nobody is there to read back.
      host_.replace(file_, usable, Readers::Anyone);
      throw Error(fmt::format("{}; {} is as it was", error.what(), file_));
    }
    for (const Edit& edit : edits) trial_.devices.insert(edit.device);
    trial_.abandonedAt = context().clock.now() + context().intent.timeout + std::chrono::minutes(1);
  }

  std::string restore(const std::string& previous, const std::string& current) {
    const std::string rejected = OpenSmHost::beside(file_, "rejected");
    host_.replace(rejected, current, Readers::Anyone);  // First: it may hold someone else's rules.
    host_.replace(file_, previous, Readers::Anyone);
    forgetPartitions();
    host_.reload();
    return "; the previous file is back and reloaded, and the other is kept as " + rejected;
  }

  const std::string& file_;
  std::string previous_;
  OpenSmHost host_;
  PortTables tables_;
  OpenSmKeys keys_;

  std::mutex mutex_;  // Held while the file is written.
  Trial trial_;
  std::map<std::string, std::string> refusals_;  // By device, why its edit was taken back.
  std::string halt_;                             // Why this command writes no more.
};

}  // namespace

std::unique_ptr<SubnetManager> makeOpenSm(const Context& context) {
  return std::make_unique<OpenSm>(context);
}

}  // namespace rackform::infiniband
