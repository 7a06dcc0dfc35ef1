#include "providers/state/sqlite_store.hpp"

#include <algorithm>
#include <mutex>

#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"
#include "providers/state/evidence_json.hpp"
#include "providers/state/leases.hpp"
#include "providers/state/schema.hpp"

namespace rackform::state {
namespace {

std::int64_t toColumn(Time time) {
  return time.time_since_epoch().count();
}
Time toTime(std::int64_t milliseconds) {
  return Time(Duration(milliseconds));
}

json::value parseStored(const std::string& text) {
  json::error_code problem;
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // One device's odd bytes must not lock everyone out.
  json::value value = json::parse(text, problem, {}, options);
  if (problem) throw StoreError("the state holds an entry that cannot be read");
  return value;
}

std::string encodeRecord(const StepRecord& record) {
  json::object entry{{"writes", record.writes},
                     {"startedAtMs", toColumn(record.startedAt)},
                     {"updatedAtMs", toColumn(record.updatedAt)},
                     {"token", record.token}};
  entry["step"] = stepToJson(record.step);
  entry["verdict"] = verdictToJson(record.verdict);
  entry["outputs"] = valuesToJson(record.outputs);
  entry["yields"] = stepsToJson(record.yields);
  return json::serialize(entry);
}

/// From the columns run, step, state and entry.
StepRecord decodeRecord(const Row& row) {
  const json::value parsed = parseStored(row.text(3));
  const JsonView entry = parsed;
  StepRecord record{.run = row.text(0),
                    .step = stepFromJson(entry["step"]),
                    .state = enumNamed<StepRecord::State>(row.text(2)),
                    .writes = static_cast<int>(entry["writes"].integer().value_or(0)),
                    .startedAt = toTime(entry["startedAtMs"].integer().value_or(0)),
                    .updatedAt = toTime(entry["updatedAtMs"].integer().value_or(0)),
                    .token = entry["token"].text(),
                    .verdict = verdictFromJson(entry["verdict"]),
                    .outputs = valuesFromJson(entry["outputs"]),
                    .yields = stepsFromJson(entry["yields"])};
  record.step.id = row.text(1);  // A carried step is renamed in its column.
  return record;
}

class SqliteStore final : public Store {
 public:
  SqliteStore(const std::filesystem::path& directory, const Clock& leaseClock,
              const std::string& who)
      : database_(directory / kFileName),
        leases_(database_, directory, leaseClock, who),
        who_(who) {
    prepareSchema(database_, directory / kFileName);
  }

  Values notes(const std::string& device) override {
    const std::scoped_lock lock(mutex_);
    return readNotes(device);
  }

  void editNotes(const std::string& device, const std::function<void(Values&)>& edit) override {
    write([&] {
      const Values before = readNotes(device);
      Values notes = before;
      edit(notes);
      if (notes == before) return;
      database_.run("REPLACE INTO notes VALUES (?, ?)",
                    {device, json::serialize(valuesToJson(notes))});
    });
  }

  std::map<std::string, Lease> acquireLeases(const std::set<std::string>& scopes) override {
    const std::scoped_lock lock(mutex_);
    return leases_.acquire(scopes);
  }

  void renewLeases() override {
    const std::scoped_lock lock(mutex_);
    leases_.renewIfDue();
  }

  void releaseLeases() override {
    const std::scoped_lock lock(mutex_);
    leases_.release();
  }

  void releaseLease(const std::string& scope) override {
    const std::scoped_lock lock(mutex_);
    leases_.release(scope);
  }

  std::map<std::string, Lease> foreignLeases() override {
    const std::scoped_lock lock(mutex_);
    return leases_.foreign();
  }

  bool runFinished(const std::string& run) override {
    const std::scoped_lock lock(mutex_);
    return database_.integer("SELECT 1 FROM runs WHERE id = ? AND finished NOT NULL", {run}) == 1;
  }

  void beginRun(const std::string& run, const std::vector<Step>& carried, Time now) override {
    write([&] {
      database_.run("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, NULL)",
                    {run, who_, toColumn(now)});
      for (const auto& step : carried) {
        if (!step.carriedFrom) continue;
        database_.run(
            "UPDATE journal SET run = ?, step = ? WHERE run = ? AND step = ? AND state != 'ended'",
            {run, step.id, step.carriedFrom->run, step.carriedFrom->step});
      }
    });
  }

  void finishRun(const std::string& run, Time now) override {
    write(
        [&] { database_.run("UPDATE runs SET finished = ? WHERE id = ?", {toColumn(now), run}); });
  }

  Permission recordIntent(const StepRecord& record, const std::set<std::string>& scopes) override {
    const auto held = [&](const std::string& device) {
      return record.step.authority == Step::Authority::Automatic &&
             database_.integer("SELECT 1 FROM holds WHERE device = ?", {device}) == 1;
    };
    auto permission = Permission::Granted;
    write(
        [&] {
          if (!leases_.confirm(scopes)) {
            permission = Permission::LeaseLost;
          } else if (std::ranges::any_of(record.step.targets, held) ||
                     std::ranges::any_of(record.step.cuts, held)) {
            permission = Permission::Held;
          } else {
            putRecord(record);
          }
        },
        Database::Durability::SurvivesPowerLoss);
    return permission;
  }

  void record(const StepRecord& record) override {
    write([&] { putRecord(record); });
  }

  std::vector<StepRecord> recordsOf(const std::string& run) override {
    return readRecords("SELECT run, step, state, entry FROM journal WHERE run = ?", {run});
  }

  std::vector<StepRecord> openRecords() override {
    return readRecords(
        "SELECT run, step, state, entry FROM journal WHERE state != 'ended' ORDER BY id", {});
  }

  std::int64_t journalPosition() override {
    const std::scoped_lock lock(mutex_);
    return database_.integer("SELECT max(id) FROM journal");
  }

  std::set<std::string> writtenByOthers(std::int64_t position, const std::string& run) override {
    return readNames(
        "SELECT target.value FROM journal, json_each(entry, '$.step.targets') AS target"
        " WHERE journal.id > ? AND run != ? AND json_extract(entry, '$.writes') > 0",
        {position, run});
  }

  std::set<std::string> leftInVisits() override {
    return readNames(
        "SELECT target.value FROM runs CROSS JOIN journal ON journal.run = runs.id,"
        " json_each(journal.entry, '$.step.targets') AS target"
        " WHERE runs.finished IS NULL AND json_extract(journal.entry, '$.writes') > 0"
        " AND json_extract(journal.entry, '$.step.visit') NOT NULL AND NOT EXISTS ("
        "  SELECT 1 FROM journal_targets JOIN journal AS later ON later.id = journal_targets.entry"
        "  JOIN runs AS other ON other.id = later.run"
        "  WHERE device = target.value AND later.id > journal.id AND other.finished NOT NULL)",
        {});
  }

  std::vector<StepRecord> history(const std::string& device, int limit) override {
    auto records = readRecords(
        "SELECT run, step, state, journal.entry FROM journal_targets JOIN journal"
        " ON journal.id = journal_targets.entry WHERE device = ? ORDER BY id DESC LIMIT ?",
        {device, limit});
    std::ranges::reverse(records);
    return records;
  }

  void hold(const std::vector<std::string>& devices, const Hold& hold) override {
    write(
        [&] {
          for (const auto& device : devices) {
            database_.run("REPLACE INTO holds VALUES (?, ?, ?, ?)",
                          {device, hold.reason, hold.by, toColumn(hold.since)});
          }
        },
        Database::Durability::SurvivesPowerLoss);
  }

  void release(const std::vector<std::string>& devices) override {
    write([&] {
      for (const auto& device : devices)
        database_.run("DELETE FROM holds WHERE device = ?", {device});
    });
  }

  std::map<std::string, Hold> holds() override {
    std::map<std::string, Hold> holds;
    read("SELECT device, reason, who, since FROM holds", {}, [&](const Row& row) {
      holds[row.text(0)] = {row.text(1), row.text(2), toTime(row.integer(3))};
    });
    return holds;
  }

  std::set<std::string> provenBundles() override {
    return readNames("SELECT digest FROM proven_bundles", {});
  }

  void markProven(const std::string& bundle) override {
    write([&] { database_.run("REPLACE INTO proven_bundles VALUES (?)", {bundle}); });
  }

  void updateEvidence(const EvidenceUpdate& update) override {
    write(
        [&] {
          for (const auto& trial : update.trials) putTrial(trial);
          for (const auto& [device, evidence] : update.evidence) {
            database_.run("REPLACE INTO evidence VALUES (?, ?)",
                          {device, json::serialize(evidenceToJson(evidence))});
          }
          for (const auto& device : update.lifted) {
            database_.run("DELETE FROM quarantines WHERE device = ?", {device});
          }
          for (const auto& [device, quarantine] : update.quarantines) {
            database_.run("REPLACE INTO quarantines VALUES (?, ?)",
                          {device, json::serialize(quarantineToJson(quarantine))});
          }
        },
        update.quarantines.empty() ? Database::Durability::SurvivesKill
                                   : Database::Durability::SurvivesPowerLoss);
  }

  std::map<std::string, Evidence> evidenceOf(const std::vector<std::string>& devices) override {
    std::map<std::string, Evidence> evidence;
    read("SELECT device, entry FROM evidence WHERE device IN (SELECT value FROM json_each(?))",
         {json::serialize(jsonArray(devices))}, [&](const Row& row) {
           evidence[row.text(0)] = evidenceFromJson(parseStored(row.text(1)));
         });
    return evidence;
  }

  std::map<std::string, Quarantine> quarantines() override {
    std::map<std::string, Quarantine> quarantines;
    read("SELECT device, entry FROM quarantines", {}, [&](const Row& row) {
      quarantines[row.text(0)] = quarantineFromJson(parseStored(row.text(1)));
    });
    return quarantines;
  }

  std::vector<Trial> trials(const std::vector<std::string>& ids) override {
    return readTrials(
        "SELECT entry FROM trials WHERE id IN (SELECT value FROM json_each(?)) ORDER BY position",
        ids);
  }

  std::vector<Trial> openTrialsOn(const std::vector<std::string>& devices) override {
    return readTrials(
        "SELECT entry FROM trials WHERE id IN (SELECT trial FROM open_trials"
        " WHERE device IN (SELECT value FROM json_each(?))) ORDER BY position",
        devices);
  }

  Statuses statuses() override {
    Statuses statuses;
    read("SELECT device, phase, reason, remedy, since, declaration FROM statuses", {},
         [&](const Row& row) {
           statuses[row.text(0)] = {enumNamed<Phase>(row.text(1)), row.text(2),
                                    enumNamed<Remedy>(row.text(3)), toTime(row.integer(4)),
                                    row.text(5)};
         });
    return statuses;
  }

  void setStatuses(const Statuses& statuses) override {
    write([&] {
      for (const auto& [device, status] : statuses) {
        database_.run(
            "INSERT INTO statuses VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (device) DO UPDATE"
            " SET since = iif(phase = ?2 AND reason = ?3, since, ?5),"
            " phase = ?2, reason = ?3, remedy = ?4, declaration = ?6",
            {device, enumName(status.phase), status.reason, enumName(status.remedy),
             toColumn(status.since), status.declaration});
      }
    });
  }

 private:
  static constexpr const char* kFileName = "state.db";

  void read(const char* sql, Database::Parameters parameters,
            const std::function<void(const Row&)>& each) {
    const std::scoped_lock lock(mutex_);
    database_.run(sql, parameters, each);
  }

  void write(const std::function<void()>& body,
             Database::Durability durability = Database::Durability::SurvivesKill) {
    const std::scoped_lock lock(mutex_);
    database_.transaction(body, durability);
  }

  std::vector<StepRecord> readRecords(const char* sql, Database::Parameters parameters) {
    std::vector<StepRecord> records;
    read(sql, parameters, [&](const Row& row) { records.push_back(decodeRecord(row)); });
    return records;
  }

  std::set<std::string> readNames(const char* sql, Database::Parameters parameters) {
    std::set<std::string> names;
    read(sql, parameters, [&](const Row& row) { names.insert(row.text(0)); });
    return names;
  }

  Values readNotes(const std::string& device) {
    Values notes;
    database_.run("SELECT notes FROM notes WHERE device = ?", {device},
                  [&](const Row& row) { notes = valuesFromJson(parseStored(row.text(0))); });
    return notes;
  }

  void putRecord(const StepRecord& record) {
    const auto id = database_.integer(
        "INSERT INTO journal (run, step, state, entry) VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT (run, step) DO UPDATE SET state = ?3, entry = ?4 RETURNING id",
        {record.run, record.step.id, enumName(record.state), encodeRecord(record)});
    for (const auto& device : record.step.targets) {
      database_.run("INSERT OR IGNORE INTO journal_targets VALUES (?, ?)", {device, id});
    }
  }

  std::vector<Trial> readTrials(const char* sql, const std::vector<std::string>& keys) {
    std::vector<Trial> trials;
    read(sql, {json::serialize(jsonArray(keys))},
         [&](const Row& row) { trials.push_back(trialFromJson(parseStored(row.text(0)))); });
    return trials;
  }

  void putTrial(const Trial& trial) {
    database_.run(
        "INSERT INTO trials (id, entry) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET entry = ?2",
        {trial.id, json::serialize(trialToJson(trial))});
    for (const auto& device : trial.nodes) {
      database_.run(trial.open ? "INSERT OR IGNORE INTO open_trials VALUES (?, ?)"
                               : "DELETE FROM open_trials WHERE device = ? AND trial = ?",
                    {device, trial.id});
    }
  }

  std::mutex mutex_;
  Database database_;
  Leases leases_;
  std::string who_;
};

}  // namespace

std::unique_ptr<Store> openSqliteStore(const std::filesystem::path& directory,
                                       const Clock& leaseClock, const std::string& who) {
  std::error_code problem;
  std::filesystem::create_directories(directory, problem);
  if (problem) {
    throw StoreError("cannot create the state folder " + directory.string() + ": " +
                     problem.message() + "; name another with --state");
  }
  return std::make_unique<SqliteStore>(directory, leaseClock, who);
}

}  // namespace rackform::state
