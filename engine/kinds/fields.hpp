#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/kinds/values.hpp"

namespace rackform::kinds {

/// One layer of a device's settings, or several laid over each other, by the paths at which layers
/// merge: "power", "bios.TPM", "bmcAccess.tls", "bmcAccess.accounts.monitor". A null stays in as
/// the record that the field is not managed. The entries belong to the documents.
class Fields {
 public:
  static constexpr std::string_view kLabels = "labels";
  static constexpr std::string_view kBios = "bios";
  static constexpr std::string_view kAccounts = "bmcAccess.accounts";
  /// The key of a rack's group. Two layers agree on it unless only one of them is null.
  static constexpr std::string_view kGroup = "group";

  /// Each of these does nothing without an entry.
  void set(std::string_view path, const Entry* entry);
  /// For an entry that no document has, such as one item of a list.
  void setOwned(std::string_view path, Entry entry);
  /// For kLabels, kBios and kAccounts, which merge key by key.
  void setSection(std::string_view path, const Entry* entry);

  const Entry* find(std::string_view path) const;
  const Node& operator[](std::string_view path) const;
  /// Those that are not null, in order of key.
  std::vector<const Entry*> section(std::string_view path) const;
  std::size_t weight() const;

  /// These fields where `upper` says nothing, and else those of `upper`.
  Fields under(const Fields& upper) const;

  /// Takes from `lower` what these fields lack, or have only from `defaults`.
  void slideUnder(const Fields& lower, const Fields& defaults);
  void erase(const std::string& path) { entries_.erase(path); }

  /// Adds the fields of an override of the same level, and reports where the two disagree.
  void combine(const Fields& peer, const std::string& target, config::Diagnostics& errors);

 private:
  const Entry* contradiction(const std::string& path, const Entry& entry) const;

  std::map<std::string, const Entry*, std::less<>> entries_;
  std::vector<std::shared_ptr<const Entry>> owned_;
};

}  // namespace rackform::kinds
