#include "providers/boot/order.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/base64.hpp"
#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_settings.hpp"
#include "providers/boot/keys.hpp"

namespace rackform::boot {
namespace {

constexpr int kMarkerFormat = 1;
constexpr int kOrderFormat = 1;

json::value parsedOrNull(std::string_view text) {
  json::error_code problem;
  return json::parse(text, problem);
}

json::object markerJson(const Marker& marker) {
  return {{"formatVersion", kMarkerFormat},
          {"image", marker.image},
          {"digest", marker.digest},
          {"detailsDigest", marker.detailsDigest}};
}

Marker markerFromJson(JsonView marker) {
  return {printable(marker["image"].view(), 63), printable(marker["digest"].view(), 64),
          printable(marker["detailsDigest"].view(), 64)};
}

json::object fileEntry(const BootSettings::File& file) {
  json::object entry{{"path", file.path}, {"permissions", file.mode}, {"owner", file.owner}};
  const json::string content(file.content);
  // JSON holds only UTF-8, and its parser is the judge of that.
  if (parsedOrNull(json::serialize(content)).is_string()) {
    entry["content"] = content;
  } else {
    entry["content"] = base64Of(file.content);
    entry["encoding"] = "b64";
  }
  if (file.owner != "root:root") entry["defer"] = true;  // Until the users exist.
  return entry;
}

json::object userEntry(const std::string& name, const std::vector<std::string>& keys) {
  json::object user{
      {"name", name}, {"lock_passwd", true}, {"ssh_authorized_keys", jsonArray(keys)}};
  if (name != "root") {
    user["shell"] = "/bin/bash";
    user["sudo"] = "ALL=(ALL) NOPASSWD:ALL";
  }
  return user;
}

std::string systemConfig(const Site& site, const Device& device, const BootSettings& settings,
                         const std::string& siteKey) {
  const MachineIntent& machine = site.machines.at(device.name);
  auto keys = machine.image->authorizedKeys;
  if (!siteKey.empty()) keys.insert(keys.begin(), siteKey);
  json::array files;
  for (const auto& file : settings.files) files.push_back(fileEntry(file));
  files.push_back(fileEntry({kMarkerPath, markerText(markerOf(*machine.image))}));
  json::array users;
  users.push_back(userEntry(machine.host->access->username, keys));

  json::object config{{"hostname", device.name},
                      {"disable_root", machine.host->access->username != "root"},
                      {"ssh_pwauth", false},
                      // A key that came with the image would be the same on every node.
                      {"ssh_deletekeys", true}};
  if (!site.network.domain.empty()) config["fqdn"] = device.name + "." + site.network.domain;
  config["users"] = std::move(users);
  config["write_files"] = std::move(files);
  json::array commands;
  for (const auto& command : settings.commands) commands.push_back(jsonArray(command));
  if (!commands.empty()) config["runcmd"] = std::move(commands);
  return json::serialize(config);
}

/// "root.squashfs", "root.tar.xz"
std::string rootNameOf(const Artifact& root) {
  const std::filesystem::path name =
      root.url.empty() ? root.file.string() : root.url.substr(0, root.url.find_first_of("?#"));
  std::string ending =
      (name.stem().extension() == ".tar" ? ".tar" : "") + name.extension().string();
  const auto plain = [](unsigned char c) { return c == '.' || std::isalnum(c) != 0; };
  return "root" + (std::ranges::all_of(ending, plain) ? ending : "");
}

}  // namespace

Marker markerOf(const NodeImage& image) {
  return {image.name, image.digest, image.detailsDigest};
}

std::string markerText(const Marker& marker) {
  return json::serialize(markerJson(marker)) + "\n";
}

std::optional<Marker> parseMarker(std::string_view text) {
  const json::value parsed = parsedOrNull(text);
  const JsonView marker(parsed);
  if (marker["formatVersion"].integer() > kMarkerFormat) {
    throw Error(std::string("its ") + kMarkerPath + " is from a newer release of rackform");
  }
  if (marker["digest"].view().empty()) return std::nullopt;
  return markerFromJson(marker);
}

Order orderFor(const Site& site, const Device& device, const std::string& siteKey) {
  const NodeImage& image = *site.machines.at(device.name).image;
  // An installed system gets its settings over SSH, and keeps them.
  const BootSettings settings = image.stateless ? bootSettingsOf(site, device) : BootSettings();
  Order order{.device = device.name,
              .mac = device.hostMac,
              .marker = markerOf(image),
              .stateless = image.stateless,
              .timeout = image.timeout,
              .kernel = image.kernel.sha256,
              .initrd = image.initrd.sha256,
              .kernelArguments = image.kernelArguments,
              .cloudConfig = systemConfig(site, device, settings, siteKey),
              .disk = image.disk,
              .kernelPackage = image.kernelPackage};
  std::ranges::copy(settings.kernelArguments, std::back_inserter(order.kernelArguments));
  if (image.root) {
    order.root = image.root->sha256;
    order.rootName = image.stateless ? rootNameOf(*image.root) : "installer.iso";
  }
  return order;
}

std::string orderText(const Order& order) {
  return json::serialize(json::object{{"formatVersion", kOrderFormat},
                                      {"device", order.device},
                                      {"mac", order.mac},
                                      {"marker", markerJson(order.marker)},
                                      {"stateless", order.stateless},
                                      {"timeoutMs", order.timeout.count()},
                                      {"kernel", order.kernel},
                                      {"initrd", order.initrd},
                                      {"root", order.root},
                                      {"rootName", order.rootName},
                                      {"kernelArguments", jsonArray(order.kernelArguments)},
                                      {"cloudConfig", order.cloudConfig},
                                      {"diskModel", order.disk.model},
                                      {"diskSerial", order.disk.serial},
                                      {"diskBusPath", order.disk.busPath},
                                      {"diskSmallest", order.disk.smallest},
                                      {"kernelPackage", order.kernelPackage}});
}

std::optional<Order> parseOrder(std::string_view text) {
  const json::value parsed = parsedOrNull(text);
  const JsonView order(parsed);
  if (order["formatVersion"].integer() != kOrderFormat) return std::nullopt;
  return Order{
      .device = order["device"].text(),
      .mac = order["mac"].text(),
      .marker = markerFromJson(order["marker"]),
      .stateless = order["stateless"].boolean().value_or(false),
      .timeout = Duration(order["timeoutMs"].integer().value_or(0)),
      .kernel = order["kernel"].text(),
      .initrd = order["initrd"].text(),
      .root = order["root"].text(),
      .rootName = order["rootName"].text(),
      .kernelArguments = order["kernelArguments"].texts(),
      .cloudConfig = order["cloudConfig"].text(),
      .disk = {order["diskModel"].text(), order["diskSerial"].text(), order["diskBusPath"].text(),
               order["diskSmallest"].boolean().value_or(false)},
      .kernelPackage = order["kernelPackage"].text()};
}

}  // namespace rackform::boot
