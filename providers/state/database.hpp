#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace rackform::state {

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  std::string text(int column) const;
  std::int64_t integer(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// One SQLite connection, for one thread at a time. Every failure is a StoreError.
class Database {
 public:
  using Parameters = std::initializer_list<std::variant<std::string_view, std::int64_t>>;
  enum class Durability : std::uint8_t { SurvivesKill, SurvivesPowerLoss };

  explicit Database(const std::filesystem::path& file);

  /// Runs one statement, which is prepared once, and calls `each` for every row.
  void run(const char* sql, Parameters parameters = {},
           const std::function<void(const Row&)>& each = {});
  void runScript(const char* sql);
  /// The first column of the first row; 0 if there is none.
  std::int64_t integer(const char* sql, Parameters parameters = {});

  void transaction(const std::function<void()>& body,
                   Durability durability = Durability::SurvivesKill);

 private:
  void require(int code, int expected) const;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> prepared_;
  Durability durability_ = Durability::SurvivesPowerLoss;
};

}  // namespace rackform::state
