#include "engine/domain/package_header.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform {
namespace {

/// By minor revision.
constexpr std::array<std::string_view, 4> kPackageIdentifiers{
    "f018878ccb7d49439800a02f059aca02", "1244d2648d7d4718a030fc8a56587d5a",
    "3119ce2fe80a4a99af6d46f8b121f6bf", "7b291c996db64208801b02026e463c78"};
constexpr std::size_t kIdentifierBytes = 16;
constexpr std::size_t kBytesThroughHeaderSize = kIdentifierBytes + 3;
constexpr std::size_t kReleaseTimeBytes = 13;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::uint16_t kVendorDefinedDescriptor = 0xffff;

Error corruptPackage(const std::string& cause) {
  return Error{"is corrupt: " + cause};
}

std::string hexOfBytes(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

std::uint32_t extendCrc(std::uint32_t crc, std::string_view bytes) {
  if (bytes.empty()) return crc;  // To zlib, a null pointer means "start again".
  return static_cast<std::uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// Takes little-endian fields from one part of a header, and never passes its end.
class HeaderCursor {
 public:
  HeaderCursor(std::string_view bytes, const char* part) : rest_(bytes), part_(part) {}

  std::string_view take(std::size_t count) {
    if (count > rest_.size())
      throw corruptPackage(fmt::format("a field runs past the end of {}", part_));
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint8_t byte() { return static_cast<std::uint8_t>(number(1)); }
  std::uint16_t word() { return static_cast<std::uint16_t>(number(2)); }
  std::uint32_t doubleWord() { return number(4); }

  std::string_view rest() const { return rest_; }

  void finish() const {
    if (!rest_.empty())
      throw corruptPackage(fmt::format("{} has {} to spare", part_, counted(rest_.size(), "byte")));
  }

 private:
  std::uint32_t number(std::size_t width) {
    std::uint32_t value = 0;
    const auto bytes = take(width);
    for (auto at = width; at-- > 0;) value = value << 8U | static_cast<unsigned char>(bytes[at]);
    return value;
  }

  std::string_view rest_;
  const char* part_;
};

/// Types 3 to 5 are UTF-16: with a byte order mark or else big-endian, little- and big-endian.
std::string packageText(std::uint8_t type, std::string_view bytes) {
  std::string text;
  if (type < 3 || type > 5) {
    text = bytes;
  } else {
    const bool little = type == 4 || (type == 3 && bytes.starts_with("\xff\xfe"));
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) bytes.remove_prefix(2);
    for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
      const auto low = static_cast<unsigned char>(bytes[little ? 0 : 1]);
      text += bytes[little ? 1 : 0] == 0 && low < 0x80 ? static_cast<char>(low) : '?';
    }
  }
  return printable(trimmed(std::string_view(text).substr(0, text.find('\0'))));
}

std::string takePackageText(HeaderCursor& cursor) {
  const auto type = cursor.byte();
  return packageText(type, cursor.take(cursor.byte()));
}

void takeDescriptor(HeaderCursor& fields, PackageHeader::Record& record) {
  const auto type = fields.word();
  HeaderCursor data(fields.take(fields.word()), "a descriptor");
  if (type != kVendorDefinedDescriptor) return;
  const auto title = takePackageText(data);
  if (title == "APSKU") record.apSku = hexOfBytes(data.rest());
  if (title == "ECSKU") record.ecSku = hexOfBytes(data.rest());
}

struct RecordLayout {
  int minorRevision;
  std::size_t bitmapBytes;
  bool downstream;
};

PackageHeader::Record takeDeviceRecord(HeaderCursor& area, const RecordLayout& layout) {
  const std::size_t length = area.word();  // It counts itself.
  HeaderCursor fields(area.take(std::max<std::size_t>(length, 2) - 2), "a device record");
  const auto descriptors = fields.byte();
  const auto options = fields.doubleWord();
  const auto textType = fields.byte();
  const auto textLength = fields.byte();
  const auto dataLength = fields.word();
  const auto manifestLength = layout.minorRevision >= 3 ? fields.doubleWord() : 0;

  PackageHeader::Record record;
  const auto bitmap = fields.take(layout.bitmapBytes);
  for (std::size_t bit = 0; bit < bitmap.size() * 8; ++bit) {
    if ((static_cast<unsigned char>(bitmap[bit / 8]) >> bit % 8 & 1U) != 0)
      record.components.push_back(bit);
  }
  record.setVersion = packageText(textType, fields.take(textLength));
  if (layout.downstream && (options & 1U) != 0) fields.doubleWord();  // A comparison stamp.
  for (int left = descriptors; left > 0; --left) takeDescriptor(fields, record);
  fields.take(dataLength);
  fields.take(manifestLength);
  fields.finish();
  return record;
}

PackageHeader::Component takeComponent(HeaderCursor& area, int minorRevision) {
  PackageHeader::Component component;
  area.word();  // Its classification.
  component.identifier = area.word();
  area.take(8);  // Its comparison stamp, options and activation methods.
  component.offset = area.doubleWord();
  component.size = area.doubleWord();
  component.version = takePackageText(area);
  if (minorRevision >= 2) area.take(area.doubleWord());  // Opaque data.
  return component;
}

std::uint64_t endOfImages(const PackageHeader& header) {
  std::uint64_t end = header.size;
  for (const auto& image : header.components)
    end = std::max(end, std::uint64_t{image.offset} + image.size);
  return end;
}

void checkImageBounds(const PackageHeader& header, std::uint64_t fileBytes) {
  if (header.components.empty()) throw corruptPackage("it holds no image");
  for (const auto& image : header.components) {
    if (image.offset < header.size) throw corruptPackage("an image lies inside its header");
  }
  if (const auto needed = endOfImages(header); needed > fileBytes) {
    throw Error(fmt::format("is cut off: it has {} of the {} bytes that its header lists",
                            fileBytes, needed));
  }
}

void takeAreas(HeaderCursor fields, PackageHeader& header) {
  fields.take(kBytesThroughHeaderSize + kReleaseTimeBytes);
  const auto bitmapBits = fields.word();
  if (bitmapBits % 8 != 0) throw corruptPackage("its component bitmaps are not whole bytes");
  header.name = takePackageText(fields);

  RecordLayout layout{header.minorRevision, bitmapBits / 8U, false};
  for (int left = fields.byte(); left > 0; --left)
    header.records.push_back(takeDeviceRecord(fields, layout));
  const auto kept = header.records.size();
  layout.downstream = true;
  for (int left = header.minorRevision >= 1 ? fields.byte() : 0; left > 0; --left)
    header.records.push_back(takeDeviceRecord(fields, layout));
  for (int left = fields.word(); left > 0; --left)
    header.components.push_back(takeComponent(fields, header.minorRevision));
  fields.finish();

  for (const auto& record : header.records) {
    if (!record.components.empty() && record.components.back() >= header.components.size())
      throw corruptPackage("a device record names a component that is not there");
  }
  header.records.resize(kept);
}

}  // namespace

std::optional<PackageHeader> parsePackageHeader(std::string_view start, std::uint64_t fileBytes) {
  if (start.empty()) throw Error("is empty");
  const auto identifier = hexOfBytes(start.substr(0, kIdentifierBytes));
  const auto* known = std::ranges::find_if(
      kPackageIdentifiers, [&](std::string_view one) { return one.starts_with(identifier); });
  if (known == kPackageIdentifiers.end()) return std::nullopt;

  const auto requireBytes = [&](std::size_t count) {
    if (start.size() < count)
      throw Error("is cut off: it ends inside its header, after " + counted(start.size(), "byte"));
  };
  requireBytes(kBytesThroughHeaderSize);
  PackageHeader header{.minorRevision = static_cast<int>(known - kPackageIdentifiers.begin())};
  HeaderCursor lead(start.substr(kIdentifierBytes), "its header");
  if (const int format = lead.byte(); format != header.minorRevision + 1) {
    throw corruptPackage(fmt::format("its identifier is of revision 1.{}, and its format is {}",
                                     header.minorRevision, format));
  }
  header.size = lead.word();
  const std::size_t checksumBytes = kChecksumBytes * (header.minorRevision >= 3 ? 2 : 1);
  if (header.size < kBytesThroughHeaderSize + checksumBytes)
    throw corruptPackage("its header claims a size of " + counted(header.size, "byte"));
  requireBytes(header.size);

  const auto covered = start.substr(0, header.size - checksumBytes);
  HeaderCursor checksums(start.substr(covered.size(), checksumBytes), "its header");
  if (checksums.doubleWord() != extendCrc(0, covered))
    throw corruptPackage("its header does not match its checksum");
  if (header.minorRevision >= 3) header.payloadChecksum = checksums.doubleWord();
  takeAreas({covered, "its header"}, header);
  checkImageBounds(header, fileBytes);
  return header;
}

std::optional<PackageHeader> readPackageHeader(const std::filesystem::path& file) {
  std::error_code problem;
  const auto fileBytes = std::filesystem::file_size(file, problem);  // It refuses a FIFO.
  if (problem) throw Error("cannot be read: " + problem.message());
  std::string start(std::min<std::uint64_t>(fileBytes, kLargestPackageHeader), '\0');
  std::ifstream input(file, std::ios::binary);
  if (!input.read(start.data(), std::ssize(start))) throw systemError("cannot be read");
  return parsePackageHeader(start, fileBytes);
}

PayloadCheck::PayloadCheck(const PackageHeader& header)
    : expected_(header.payloadChecksum),
      payloadStart_(header.size),
      imagesEnd_(endOfImages(header)) {}

void PayloadCheck::add(std::string_view bytes) {
  const auto takeUpTo = [&](std::uint64_t end) {
    const auto taken = bytes.substr(0, end - std::min(end, position_));
    bytes.remove_prefix(taken.size());
    position_ += taken.size();
    return taken;
  };
  takeUpTo(payloadStart_);
  if (position_ < imagesEnd_) {
    checksum_ = extendCrc(checksum_, takeUpTo(imagesEnd_));
    imagesChecksum_ = checksum_;
  }
  checksum_ = extendCrc(checksum_, takeUpTo(position_ + bytes.size()));
}

void PayloadCheck::finish() const {
  if (expected_ && *expected_ != checksum_ && *expected_ != imagesChecksum_)
    throw corruptPackage("its images do not match their checksum");
}

}  // namespace rackform
