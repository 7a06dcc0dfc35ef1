#pragma once

// Turns builders' spreadsheets into a site's files.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/config/site_files.hpp"

namespace rackform::delivery {

struct SheetFile {
  std::string name;
  std::string bytes;
};

struct DeviceChange {
  enum class Kind : std::uint8_t {
    Added,
    Replaced,  // Other hardware is in its slot.
    Updated,
    Planned,  // It has its addresses, and has not been delivered.
  };

  /// A password shows as neither.
  struct Value {
    std::string field;
    std::string from;
    std::string to;
  };

  std::string device;
  std::string rack;
  Kind kind = Kind::Added;
  std::vector<Value> values;
};

struct FileChange {
  std::filesystem::path location;  // Absolute.
  std::string name;                // As the operator would type it.
  std::string content;
  bool secret = false;
};

struct ImportPlan {
  std::vector<DeviceChange> changes;  // In natural order of device.
  std::vector<std::string> newRacks;  // Those that get a Rack document.
  std::size_t unchanged = 0;          // Devices that the sheets list.
  /// Passwords come first, so that no document ever refers to one that is not there.
  std::vector<FileChange> files;
  std::vector<Diagnostic> warnings;
};

/// The site lacks a document, of which `example` is one.
class MissingDocument : public Error {
 public:
  MissingDocument(const std::string& message, std::string yaml)
      : Error(message), example(std::move(yaml)) {}

  std::string example;
};

MissingDocument noSiteIn(const std::string& folder, bool lacksNetwork);

/// Writes nothing. Later sheets beat earlier ones; `model` is for new racks, and may be empty. The
/// site that the plan gives has been loaded and found valid. Throws InvalidInput or Error.
ImportPlan planImport(const config::SiteFiles& site, const std::vector<SheetFile>& sheets,
                      const std::string& model);

}  // namespace rackform::delivery
