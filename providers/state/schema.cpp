#include "providers/state/schema.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>

#include "engine/base/files.hpp"
#include "engine/contract/store.hpp"

namespace rackform::state {
namespace {

/// Entry n takes the schema from version n to n + 1. A released entry never changes.
/// Times are milliseconds since 1970.
constexpr std::array kMigrations{R"(
  CREATE TABLE runs (id TEXT PRIMARY KEY, who TEXT, began INTEGER, finished INTEGER);
  CREATE TABLE journal (
    id INTEGER PRIMARY KEY, run TEXT, step TEXT, state TEXT, entry TEXT, UNIQUE (run, step));
  CREATE INDEX open_entries ON journal (id) WHERE state != 'ended';
  CREATE TABLE journal_targets (
    device TEXT, entry INTEGER, PRIMARY KEY (device, entry)) WITHOUT ROWID;
  CREATE TABLE leases (scope TEXT PRIMARY KEY, holder TEXT, who TEXT, since INTEGER, expires INTEGER);
  CREATE TABLE holds (device TEXT PRIMARY KEY, reason TEXT, who TEXT, since INTEGER);
  CREATE TABLE notes (device TEXT PRIMARY KEY, notes TEXT) WITHOUT ROWID;
  CREATE TABLE proven_bundles (digest TEXT PRIMARY KEY);
  CREATE TABLE statuses (
    device TEXT PRIMARY KEY, phase TEXT, reason TEXT, remedy TEXT, since INTEGER,
    declaration TEXT) WITHOUT ROWID;
)",
                                 R"(
  CREATE TABLE trials (position INTEGER PRIMARY KEY, id TEXT UNIQUE, entry TEXT);
  CREATE TABLE open_trials (device TEXT, trial TEXT, PRIMARY KEY (device, trial)) WITHOUT ROWID;
  CREATE TABLE evidence (device TEXT PRIMARY KEY, entry TEXT);
  CREATE TABLE quarantines (device TEXT PRIMARY KEY, entry TEXT);
)"};

}  // namespace

void prepareSchema(Database& database, const std::filesystem::path& file) {
  // SQLite's busy handler does not cover two first commands racing to switch the journal mode.
  const Descriptor folder = openFile(file.parent_path(), O_RDONLY | O_DIRECTORY);
  ::flock(folder.number(), LOCK_EX);

  const auto version = database.integer("PRAGMA user_version");
  if (version > std::ssize(kMigrations) || version < 0) {
    throw StoreError(
        fmt::format("{} has schema version {}, from a newer rackform; this one knows {}, and "
                    "leaves it untouched",
                    file.string(), version, kMigrations.size()));
  }
  if (version == std::ssize(kMigrations)) return;
  database.runScript("PRAGMA journal_mode = WAL");
  database.transaction([&] {
    for (auto next = static_cast<std::size_t>(version); next < kMigrations.size(); ++next) {
      database.runScript(kMigrations.at(next));
    }
    database.runScript(fmt::format("PRAGMA user_version = {}", kMigrations.size()).c_str());
  });
}

}  // namespace rackform::state
