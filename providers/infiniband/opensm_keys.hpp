#pragma once

#include <string>
#include <vector>

#include "providers/infiniband/opensm_host.hpp"
#include "providers/infiniband/subnet_keys.hpp"

namespace rackform::infiniband {

/// The management keys in opensm.conf. Nothing that it returns holds or hints at a value.
class OpenSmKeys {
 public:
  OpenSmKeys(const Context& context, OpenSmHost& host);

  /// In the file; or, if there are none, between the file and the running subnet.
  std::vector<FieldChange> differences();
  std::vector<FieldChange> fromFactory() const;

  Report check(const Attempt& attempt);
  Report start();

 private:
  std::vector<FieldChange> inFile(const std::string& options, const KeyValues& declared) const;
  std::string whyNotInEffect(const std::string& options, const KeyValues& declared);

  const Context& context_;
  const std::string& file_;
  OpenSmHost& host_;
};

}  // namespace rackform::infiniband
