#include "providers/state/database.hpp"

#include <sqlite3.h>

#include <utility>

#include "engine/contract/store.hpp"

namespace rackform::state {

std::string Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::int64_t Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

Database::Database(const std::filesystem::path& file)
    : name_(file.string()), connection_(nullptr, sqlite3_close_v2) {
  constexpr int kBusyMilliseconds = 30'000;
  sqlite3* opened = nullptr;
  const int code =
      sqlite3_open_v2(name_.c_str(), &opened,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  require(code, SQLITE_OK);
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
}

void Database::require(int code, int expected) const {
  if (code == expected) return;
  throw StoreError("cannot use the state in " + name_ + ": " + sqlite3_errmsg(connection_.get()));
}

void Database::run(const char* sql, Parameters parameters,
                   const std::function<void(const Row&)>& each) {
  auto found = prepared_.find(sql);
  if (found == prepared_.end()) {
    sqlite3_stmt* fresh = nullptr;
    require(sqlite3_prepare_v2(connection_.get(), sql, -1, &fresh, nullptr), SQLITE_OK);
    found = prepared_.try_emplace(sql, fresh, sqlite3_finalize).first;
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(found->second.get(),
                                                                        sqlite3_reset);
  int position = 0;
  for (const auto& parameter : parameters) {
    if (const auto* text = std::get_if<std::string_view>(&parameter)) {
      require(sqlite3_bind_text64(statement.get(), ++position, text->empty() ? "" : text->data(),
                                  text->size(), nullptr, SQLITE_UTF8),
              SQLITE_OK);
    } else {
      require(sqlite3_bind_int64(statement.get(), ++position, std::get<std::int64_t>(parameter)),
              SQLITE_OK);
    }
  }
  int code = sqlite3_step(statement.get());
  for (; code == SQLITE_ROW; code = sqlite3_step(statement.get())) {
    if (each) each(Row(statement.get()));
  }
  require(code, SQLITE_DONE);
}

void Database::runScript(const char* sql) {
  require(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr), SQLITE_OK);
}

std::int64_t Database::integer(const char* sql, Parameters parameters) {
  std::int64_t value = 0;
  run(sql, parameters, [&](const Row& row) { value = row.integer(0); });
  return value;
}

void Database::transaction(const std::function<void()>& body, Durability durability) {
  if (std::exchange(durability_, durability) != durability) {
    runScript(durability == Durability::SurvivesKill ? "PRAGMA synchronous = NORMAL"
                                                     : "PRAGMA synchronous = FULL");
  }
  run("BEGIN IMMEDIATE");
  try {
    body();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace rackform::state
