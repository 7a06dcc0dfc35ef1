#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "engine/base/files.hpp"
#include "engine/contract/store.hpp"
#include "providers/state/database.hpp"

namespace rackform::state {

/// One holder's side of the leases. A holder keeps a file locked while it lives, so a dead one's
/// leases are free at once; a frozen one's run out after kTerm.
class Leases {
 public:
  static constexpr Duration kTerm = std::chrono::minutes(2);

  Leases(Database& database, std::filesystem::path directory, const Clock& clock, std::string who);

  std::map<std::string, Lease> acquire(const std::set<std::string>& scopes);
  void renewIfDue();
  /// Within a transaction: whether all are still ours. Renews them if so.
  bool confirm(const std::set<std::string>& scopes);
  void release();
  void release(const std::string& scope);
  std::map<std::string, Lease> foreign();

 private:
  std::filesystem::path markerOf(const std::string& holder) const;
  bool alive(const std::string& holder) const;

  Database& database_;
  std::filesystem::path directory_;
  const Clock& clock_;
  std::string who_;
  std::string holder_;
  Descriptor marker_;
  Time renewed_;
};

}  // namespace rackform::state
