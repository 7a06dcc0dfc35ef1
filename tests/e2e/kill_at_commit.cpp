// Preloaded into rackform by test_kill.py. Each commit that writes the journal or a note is two
// points, one before it and one after; the process is killed at the point RACKFORM_KILL_AT.

#include <dlfcn.h>
#include <sqlite3.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

// The store's mutex guards both.
bool journalling = false;
long point = 0;

void passPoint() {
  const char* chosen = std::getenv("RACKFORM_KILL_AT");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && ++point == std::strtol(chosen, nullptr, 10)) {
    static_cast<void>(std::raise(SIGKILL));
  }
}

}  // namespace

extern "C" int sqlite3_step(sqlite3_stmt* statement) {
  static const auto real =
      reinterpret_cast<int (*)(sqlite3_stmt*)>(dlsym(RTLD_NEXT, "sqlite3_step"));
  const char* text = sqlite3_sql(statement);  // Null for some of SQLite's own.
  const std::string_view sql = text != nullptr ? text : "";
  for (const std::string_view write : {"INTO journal", "UPDATE journal", "INTO notes", "INTO runs",
                                       "UPDATE runs", "INTO proven"}) {
    journalling = journalling || sql.find(write) != std::string_view::npos;
  }
  if (sql != "COMMIT" || !journalling) return real(statement);
  journalling = false;
  passPoint();
  const int code = real(statement);
  passPoint();
  return code;
}
