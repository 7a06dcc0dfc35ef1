#pragma once

// The header of a PLDM firmware package (DMTF DSP0267), revisions 1.0 to 1.3.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform {

/// Every text in it is printable.
struct PackageHeader {
  struct Component {
    std::uint16_t identifier = 0;
    std::string version;
    std::uint32_t offset = 0;  // The image lies after the header, and within the file.
    std::uint32_t size = 0;
  };

  /// The images for one kind of device.
  struct Record {
    std::string setVersion;               // NVIDIA lists its components' names here.
    std::vector<std::size_t> components;  // Positions in PackageHeader::components.
    std::string apSku;                    // Lower-case hex; empty if the record has none.
    std::string ecSku;
  };

  int minorRevision = 0;  // 3 for 1.3.
  std::string name;       // The package's version string.
  std::size_t size = 0;
  std::vector<Record> records;  // Those for downstream devices are checked, and not kept.
  std::vector<Component> components;
  std::optional<std::uint32_t> payloadChecksum;  // From 1.3 on.
};

inline constexpr std::size_t kLargestPackageHeader = 65535;

/// `start` is the first kLargestPackageHeader bytes of a file, or all of it. Unset if the file is
/// not a PLDM package. Throws an Error whose message follows the file's name: "is cut off: ...".
std::optional<PackageHeader> parsePackageHeader(std::string_view start, std::uint64_t fileBytes);

/// The same, from a file.
std::optional<PackageHeader> readPackageHeader(const std::filesystem::path& file);

/// Checks a package's payload checksum in constant memory.
class PayloadCheck {
 public:
  explicit PayloadCheck(const PackageHeader& header);

  /// The file's next bytes, from its first.
  void add(std::string_view bytes);
  /// Throws as parsePackageHeader does.
  void finish() const;

 private:
  std::optional<std::uint32_t> expected_;
  std::uint64_t payloadStart_;
  std::uint64_t imagesEnd_;
  std::uint64_t position_ = 0;
  std::uint32_t checksum_ = 0;
  std::uint32_t imagesChecksum_ = 0;  // Without a signature that was appended afterwards.
};

}  // namespace rackform
