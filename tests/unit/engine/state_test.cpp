#include "providers/state/database.hpp"
#include "providers/state/sqlite_store.hpp"
#include "tests/unit/engine/rig.hpp"

namespace rackform::testing {
namespace {

TEST_CASE("state with a newer schema is refused untouched") {
  const ScratchFolder folder;
  const VirtualClock clock;
  const auto file = folder.path() / "state.db";
  state::openSqliteStore(folder.path(), clock, "alice")->hold({"r1-c01"}, {.by = "alice"});
  state::Database(file).runScript("PRAGMA user_version = 99");
  const std::string before = sha256(readFile(file, 1 << 20));
  CHECK_THROWS_WITH_AS(state::openSqliteStore(folder.path(), clock, "alice"),
                       doctest::Contains("schema version 99, from a newer rackform"), StoreError);
  CHECK(sha256(readFile(file, 1 << 20)) == before);
}

TEST_CASE("a file that is not a database is refused untouched") {
  const ScratchFolder folder;
  const VirtualClock clock;
  const std::string text(4096, 'x');
  folder.write("state.db", text);
  CHECK_THROWS_AS(state::openSqliteStore(folder.path(), clock, "alice"), StoreError);
  CHECK(readFile(folder.path() / "state.db", 1 << 20) == text);
}

TEST_CASE("a status keeps its age while it stays the same") {
  Rig rig("r1-c01");
  const auto ageAfter = [&](const char* reason, Time now) {
    rig.store().setStatuses({{"r1-c01", {Phase::Blocked, reason, Remedy::None, now}}});
    return now - rig.store().statuses().at("r1-c01").since;
  };
  CHECK(ageAfter("a leak", Time(1h)) == 0h);
  CHECK(ageAfter("a leak", Time(3h)) == 2h);
  CHECK(ageAfter("the wrong slot", Time(4h)) == 0h);
}

}  // namespace
}  // namespace rackform::testing
