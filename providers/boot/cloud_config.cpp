#include "providers/boot/cloud_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/embedded.hpp"
#include "engine/base/json.hpp"

namespace rackform::boot {
namespace {

constexpr const char* kHooksOnNode = "/run/rackform/install_hooks.py";
constexpr std::chrono::seconds kPhoneHomePause{3};  // cloud-init's, between tries.

/// YAML refuses some characters that JSON leaves bare, and takes others for line breaks.
std::string asYaml(const json::value& value) {
  const std::string text = json::serialize(value);
  std::string safe;
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = [&](std::size_t next) -> unsigned {
      return static_cast<unsigned char>(text[at + next]);
    };
    if (byte(0) == 0x7fU) {
      safe += "\\u007f";
      at += 1;
    } else if (byte(0) == 0xc2U && byte(1) < 0xa0U) {
      safe += fmt::format("\\u{:04x}", byte(1));
      at += 2;
    } else if (byte(0) == 0xe2U || byte(0) == 0xefU) {
      safe += fmt::format("\\u{:04x}",
                          (byte(0) & 0xfU) << 12U | (byte(1) & 0x3fU) << 6U | (byte(2) & 0x3fU));
      at += 3;
    } else {
      safe += text[at++];
    }
  }
  return safe + "\n";
}

json::object runningSystem(const Order& order, const std::string& seed) {
  json::object config = json::parse(order.cloudConfig).as_object();
  config["phone_home"] = {{"url", seed + "report"},
                          {"post", jsonArray({"pub_key_ed25519"})},
                          {"tries", std::max<std::int64_t>(order.timeout / kPhoneHomePause, 10)}};
  return config;
}

json::array hook(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{"/usr/bin/python3", kHooksOnNode};
  command.insert(command.end(), arguments.begin(), arguments.end());
  json::array commands;
  commands.push_back(jsonArray(command));
  return commands;
}

json::object installer(const Order& order, const std::string& seed) {
  const json::object disk{{"model", order.disk.model},
                          {"serial", order.disk.serial},
                          {"busPath", order.disk.busPath},
                          {"smallest", order.disk.smallest}};
  const auto patience = std::chrono::ceil<std::chrono::seconds>(order.timeout).count();
  // No disk has this path, so nothing is erased unless the hook has put the chosen one here.
  const json::object layout{{"name", "direct"},
                            {"match", json::object{{"path", "/dev/no-disk-was-chosen"}}}};
  json::object install{{"version", 1},
                       {"apt", json::object{{"geoip", false}, {"fallback", "offline-install"}}},
                       {"ssh", json::object{{"install-server", true}, {"allow-pw", false}}},
                       // Or curtin would put the network back in front of the new system.
                       {"storage", json::object{{"layout", layout},
                                                {"grub", json::object{{"reorder_uefi", false}}}}},
                       {"shutdown", "reboot"}};
  install["early-commands"] =
      hook({"erase", seed, json::serialize(disk), std::to_string(patience)});
  install["late-commands"] = hook({"installed", seed});
  install["error-commands"] = hook({"failed", seed});
  install["user-data"] = runningSystem(order, seed);
  if (!order.kernelPackage.empty()) {
    install["kernel"] = json::object{{"package", order.kernelPackage}};
  }

  const auto program =
      std::ranges::find(embeddedFiles(), "programs/install_hooks.py", &EmbeddedFile::path);
  json::array files;
  files.push_back(
      json::object{{"path", kHooksOnNode}, {"permissions", "0600"}, {"content", program->text}});
  json::object config;
  config["write_files"] = std::move(files);
  config["autoinstall"] = std::move(install);
  return config;
}

}  // namespace

std::string metaData(const Order& order, const std::string& instance) {
  return asYaml(json::object{{"instance-id", instance}, {"local-hostname", order.device}});
}

std::string userData(const Order& order, const std::string& seed) {
  return "#cloud-config\n" +
         asYaml(order.stateless ? runningSystem(order, seed) : installer(order, seed));
}

}  // namespace rackform::boot
