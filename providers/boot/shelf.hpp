#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "providers/boot/exchange.hpp"
#include "providers/boot/ledger.hpp"

namespace rackform::boot {

/// What is wrong with a declared file that exists. Nothing is downloaded.
std::vector<Diagnostic> damageOf(const Artifact& artifact);
std::vector<Diagnostic> damageOf(const NodeImage& image);

/// The files that may be served, by digest. Any thread may call.
class Shelf {
 public:
  explicit Shelf(Ledger& ledger) : ledger_(ledger) {}

  /// Obtains an image's artifacts, and tells every process where they are. Throws InvalidInput.
  void stock(const NodeImage& image);

  /// A file that has changed since its digest was checked is checked again, and refused if wrong.
  Reply open(const std::string& digest);
  /// By one of boot_paths.
  Reply openIpxe(const std::string& path);

 private:
  void put(const Artifact& artifact);

  Ledger& ledger_;
  std::mutex mutex_;
  std::map<std::string, bool> verdicts_;  // By digest and stamp.
};

}  // namespace rackform::boot
