#include "tests/unit/firmware/synthetic_package.hpp"

#include <array>
#include <string_view>

namespace rackform::testing {
namespace {

constexpr std::size_t kImageBytes = 100;

std::string little(std::size_t value, int width) {
  std::string bytes;
  for (; width > 0; --width, value >>= 8U) bytes += static_cast<char>(value & 0xffU);
  return bytes;
}

/// Bit by bit, so that it shares nothing with the reader's.
std::uint32_t plainCrc32(std::string_view bytes) {
  std::uint32_t crc = 0xffffffff;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0xedb88320 : 0);
  }
  return ~crc;
}

std::string asciiField(const std::string& text) {
  return little(1, 1) + little(text.size(), 1) + text;
}

std::string skuDescriptor(const std::string& title, std::uint32_t sku) {
  const auto reversed = little(sku, 4);
  const auto data = asciiField(title) + std::string(reversed.rbegin(), reversed.rend());
  return little(0xffff, 2) + little(data.size(), 2) + data;
}

std::string recordBytes(const SyntheticPackage::Record& record, int revision, bool downstream) {
  std::size_t bitmap = 0;
  for (const int component : record.components) bitmap |= std::size_t{1} << component;
  const std::size_t count = 1U + (record.apSku != 0 ? 1U : 0U) + (record.ecSku != 0 ? 1U : 0U);
  std::string body = little(count, 1) + little(downstream ? 1 : 0, 4) + little(1, 1) +
                     little(record.names.size(), 1) + little(4, 2);
  if (revision >= 3) body += little(8, 4);
  body += little(bitmap, 2) + record.names + (downstream ? little(7, 4) : "");
  body += little(1, 2) + little(4, 2) + little(0x1647, 4);
  if (record.apSku != 0) body += skuDescriptor("APSKU", record.apSku);
  if (record.ecSku != 0) body += skuDescriptor("ECSKU", record.ecSku);
  body += revision >= 3 ? "datamanifest" : "data";
  return little(body.size() + 2, 2) + body;
}

std::string headerBytes(const SyntheticPackage& package, std::size_t size) {
  constexpr std::array kIdentifiers{
      "f018878ccb7d49439800a02f059aca02", "1244d2648d7d4718a030fc8a56587d5a",
      "3119ce2fe80a4a99af6d46f8b121f6bf", "7b291c996db64208801b02026e463c78"};
  const int revision = package.minorRevision;
  const std::string identifier = kIdentifiers.at(static_cast<std::size_t>(revision));
  std::string header;
  for (std::size_t at = 0; at < identifier.size(); at += 2)
    header += little(std::stoul(identifier.substr(at, 2), nullptr, 16), 1);
  header += little(static_cast<std::size_t>(revision) + 1, 1) + little(size, 2) +
            std::string(13, '\0') + little(16, 2) + asciiField(package.name) +
            little(package.records.size(), 1);
  for (const auto& record : package.records) header += recordBytes(record, revision, false);
  if (revision >= 1) header += little(1, 1) + recordBytes({"1.0", {0}}, revision, true);
  header += little(package.components.size(), 2);
  std::size_t offset = size;
  for (const auto& [identity, version] : package.components) {
    header += little(10, 2) + little(identity, 2) + little(0, 8) + little(offset, 4) +
              little(kImageBytes, 4) + asciiField(version);
    if (revision >= 2) header += little(6, 4) + "opaque";
    offset += kImageBytes;
  }
  return header + little(plainCrc32(header), 4);
}

}  // namespace

std::string SyntheticPackage::bytes() const {
  std::string payload;
  for (std::size_t at = 0; at < components.size() * kImageBytes; ++at) payload += little(at * 7, 1);
  const std::string checksum = minorRevision >= 3 ? little(plainCrc32(payload), 4) : "";
  return headerBytes(*this, headerBytes(*this, 0).size() + checksum.size()) + checksum + payload;
}

SyntheticPackage gb300HmcPackage(int minorRevision) {
  return {"GB300-P4059_0002_250901.1.0",
          {{"ERoT,HMC:SKU_179:", {0, 1}, 0xb3000010, 0x4d35368b},
           {"CPLD:MAX10:", {2}},
           {"ERoT,SMR::", {0, 3}, 0x03040250, 0x4d35368b},
           {"GPU:LEFT:", {4}, 0x6c070000},
           {"GPU:RIGHT:", {5}, 0x6d070000},
           {"PCIeSwitch::", {6}}},
          {{0xff00, "01.04.0031.0000_n04"},
           {0x10, "GB200Nvl-25.08-B"},
           {0, "0.22"},
           {0x50, "1.60"},
           {0xc000, "97.10.4A.00.0C"},
           {0xc000, "97.10.4A.00.0D"},
           {0x40, "V_24.05.30.01"}},
          minorRevision};
}

void resealHeader(std::string& bytes, int minorRevision) {
  if (bytes.size() < 19) return;
  const std::size_t size =
      static_cast<unsigned char>(bytes[17]) + 256U * static_cast<unsigned char>(bytes[18]);
  const std::size_t checksums = minorRevision >= 3 ? 8 : 4;
  if (size < 19 + checksums || size > bytes.size()) return;
  const auto crc = plainCrc32(std::string_view(bytes).substr(0, size - checksums));
  bytes.replace(size - checksums, 4, little(crc, 4));
}

}  // namespace rackform::testing
