#include "engine/kinds/layers.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"

namespace rackform::kinds {
namespace {

void checkWith(void (*check)(std::string_view), const Node& node, config::Diagnostics& errors) {
  try {
    if (node.isScalar()) check(node.text);
  } catch (const Error& error) {
    errors.add(node, error.what());
  }
}

/// Twelve hex digits, bare or in pairs with ':' or '-' between them.
bool isMacAddress(std::string mac) {
  for (const char separator : {':', '-'}) {
    const auto pairs = split(mac + separator, separator);
    const auto isPair = [](const std::string& pair) { return pair.size() == 2; };
    if (std::ranges::all_of(pairs, isPair)) mac = joined(pairs, "");
  }
  return mac.size() == 12 && mac.find_first_not_of("0123456789abcdef") == std::string::npos;
}

void checkMac(std::string_view text) {
  const auto mac = normalMac(text);
  if (!mac) throw Error("this is not a MAC address such as e0:9d:73:ad:2d:43");
  if (!isPortMac(*mac)) throw Error(*mac + " is a group or zero address, which no port has");
}

void checkBootOption(std::string_view option) {
  const auto lower = lowercase(option);
  if ((lower.starts_with("pxe:") || lower.starts_with("http:")) &&
      !isMacAddress(lower.substr(lower.find(':') + 1))) {
    throw Error(config::inQuotes(option) + " needs a MAC address such as e0:9d:73:ad:2d:43");
  }
}

void checkLabels(const Node& labels, config::Diagnostics& errors) {
  for (const auto* name : {"role", "rack", "model"}) {
    if (const auto* label = labels.find(name)) {
      errors.add(*label->key,
                 "the label " + config::inQuotes(name) + " is set by rackform; use another name");
    }
  }
}

void checkFileExists(const Node& path, Lowering& lowering) {
  if (!path.isScalar() || lowering.files.isFile(path.path())) return;
  lowering.errors.add(path, "there is no file " + config::inQuotes(path.text) +
                                "; a relative path starts at the file that holds it");
}

void checkAccess(const Node& access, Lowering& lowering) {
  auto& errors = lowering.errors;
  checkFileExists(access["tls"]["caFile"], lowering);
  checkWith(checkProxyUrl, access["proxy"], errors);
  for (const auto& server : access["ntp"].items) checkWith(checkHost, *server, errors);
  for (const auto* key : {"timeout", "lockoutWindow"}) positiveDuration(access, key, errors);
}

}  // namespace

Fields readAccessLayer(const Node& access, Lowering& lowering, const std::string& path) {
  checkAccess(access, lowering);
  Fields fields;
  for (const auto& entry : access.entries) {
    if (entry.key->text != "accounts") fields.set(path + "." + entry.key->text, &entry);
  }
  fields.setSection(Fields::kAccounts, access.find("accounts"));
  if (access.isInvalid()) {
    // It may have held the password, which is then not missing.
    static const Entry unknown{config::invalidNode({}), config::invalidNode({})};
    fields.set(path + ".password", &unknown);
  }
  return fields;
}

Fields readSshLayer(const Node& access, Lowering& lowering) {
  checkFileExists(access["knownHosts"], lowering);
  checkWith([](std::string_view text) { parseJumpHost(text); }, access["jumpHost"],
            lowering.errors);
  positiveDuration(access, "timeout", lowering.errors);
  Fields fields;
  for (const auto& entry : access.entries) fields.set("sshAccess." + entry.key->text, &entry);
  return fields;
}

Fields readLayer(const Node& map, Lowering& lowering) {
  checkLabels(map["labels"], lowering.errors);
  for (const auto& item : map["bootOrder"].items)
    checkWith(checkBootOption, *item, lowering.errors);
  lowering.checkReference(map["firmware"], "FirmwareBaseline", lowering.site.baselines);
  lowering.checkReference(map["builder"], "Builder", lowering.site.builders);

  lowering.checkReference(map["image"], "NodeImage", lowering.site.images);
  lowering.checkReference(map["settings"], "NodeSettings", lowering.site.nodeSettings);
  for (const auto* key : {"bmcMac", "hostMac"}) {
    checkWith(checkMac, map[key], lowering.errors);
    for (const auto& item : map[key].items) checkWith(checkMac, *item, lowering.errors);
  }

  Fields fields = readAccessLayer(map["bmcAccess"], lowering)
                      .under(readAccessLayer(map["hostAccess"], lowering, "hostAccess"))
                      .under(readSshLayer(map["sshAccess"], lowering));
  for (const auto* key : {"lifecycle", "bmc", "host", "power", "bootOrder", "firmware", "builder",
                          "gpuPowerCap", "powerOffOnLeak", "image", "settings", "serial", "bmcMac",
                          "hostMac", "cooling", "minimum", "minimumFlow", "maximumSupplyCelsius"}) {
    fields.set(key, map.find(key));
  }
  fields.setSection(Fields::kLabels, map.find("labels"));
  fields.setSection(Fields::kBios, map.find("bios"));
  return fields;
}

Fields readDocumentLayers(const Document& document, Lowering& lowering) {
  return lowering.defaults.under(readLayer(document.metadata(), lowering))
      .under(readLayer(document.spec(), lowering));
}

}  // namespace rackform::kinds
