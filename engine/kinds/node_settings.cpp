#include "engine/contract/node_settings.hpp"

#include <algorithm>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_settings_host.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

/// Each node's copy is held in memory while it is compared and sent.
constexpr std::size_t kLargestNodeFile = std::size_t{1} << 20U;

class NodeSettingsReader {
 public:
  NodeSettingsReader(const Document& document, Lowering& lowering)
      : spec_(document.spec()),
        lowering_(lowering),
        errors_(lowering.errors),
        settings_{.name = textOf(document.name()), .origin = document.name().place.position()} {}

  NodeSettings read() && {
    settings_.kernelArguments = textsOf(spec_["kernelArguments"]);
    settings_.imexPeers = spec_["imexPeers"].isScalar();
    for (const auto& [key, value] : spec_["sysctls"].entries) {
      settings_.sysctls[key->text] = trimmed(value->text);
    }
    readPackages();
    readModuleOptions();
    for (const auto& [path, file] : spec_["files"].entries) readFile(*path, *file);
    for (const auto& [name, unit] : spec_["units"].entries) readUnit(*name, *unit);
    for (const auto& [path, mount] : spec_["mounts"].entries) readMount(*path, *mount);
    if (settings_.imexPeers) watchImexPeers();

    std::ranges::sort(settings_.packages, {}, &NodeSettings::Package::name);
    std::ranges::sort(settings_.files, {}, &NodeSettings::File::path);
    std::ranges::sort(settings_.units, {}, &NodeSettings::Unit::name);
    std::ranges::sort(settings_.mounts, {}, &NodeSettings::Mount::path);
    settings_.digest = digest();
    return std::move(settings_);
  }

 private:
  void readPackages() {
    if (const Node& driver = spec_["driver"]; driver.isMap()) {
      const std::string version = textOf(driver["version"]);
      const bool whole = version.find('-') != std::string::npos;
      settings_.driver = {textOf(driver["package"]), whole ? version : version + "-*"};
    }
    for (const auto& [name, wanted] : spec_["packages"].entries) {
      if (settings_.driver && settings_.driver->name == name->text) {
        errors_.add(*name, config::inQuotes(name->text) + " is the driver's package; list it once");
      }
      const bool absent = wanted->text == "absent";
      settings_.packages.push_back(
          {name->text, absent || wanted->text == "present" ? "" : wanted->text, absent});
    }
  }

  void readModuleOptions() {
    for (const auto& [name, options] : spec_["moduleOptions"].entries) {
      std::string module = name->text;
      std::ranges::replace(module, '-', '_');  // As the kernel spells it.
      for (const auto& [option, value] : options->entries) {
        const std::string word = lowercase(value->text);
        const std::string text = word == "true" ? "1" : (word == "false" ? "0" : value->text);
        if (!settings_.moduleOptions.emplace(module + "." + option->text, text).second) {
          errors_.add(*option, "this option of " + module + " is set twice");
        }
      }
    }
  }

  bool checkPath(const Node& path, std::string_view refused) {
    const auto parts = split(path.text, '/');
    const auto odd = [&](unsigned char c) {
      return c < ' ' || c == 0x7f || refused.find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (!path.text.starts_with('/') || path.text.ends_with('/') || path.text.size() > 1024 ||
        std::any_of(parts.begin() + 1, parts.end(),
                    [](const auto& part) { return part.empty() || part == "." || part == ".."; })) {
      errors_.add(path, config::inQuotes(path.text) +
                            " must be an absolute path, with no '.', '..' or final '/'");
      return false;
    }
    if (std::ranges::none_of(path.text, odd)) return true;
    errors_.add(path, config::inQuotes(path.text) + " has a control character, a backslash" +
                          (refused.size() > 1 ? " or a space" : "") + " in it");
    return false;
  }

  /// The key that writes this path, if it is not `files`.
  const char* otherWriterOf(const std::string& path) const {
    if (path == on_host::kGrubDropIn) return "kernelArguments";
    if (path == on_host::kModprobeDropIn) return "moduleOptions";
    if (path == on_host::kSysctlDropIn) return "sysctls";
    if (path == on_host::kFstab) return "mounts";
    return path == on_host::kImexPeers && settings_.imexPeers ? "imexPeers" : nullptr;
  }

  void readFile(const Node& path, const Node& spec) {
    if (!checkPath(path, "\\")) return;
    if (const char* key = otherWriterOf(path.text)) {
      errors_.add(path, path.text + " is written through '" + key + "', not 'files'");
    }
    if (path.text.starts_with("/proc/") || path.text.starts_with("/sys/")) {
      errors_.add(path, "the kernel's files cannot be replaced; use 'sysctls' or a unit");
    }
    NodeSettings::File file{.path = path.text,
                            .content = textOf(spec["content"]),
                            .secret = secretOf(spec["secret"]),
                            .owner = textOf(spec["owner"], "root")};
    file.mode = textOf(spec["mode"], file.secret ? "0600" : "0644");
    if (file.mode.size() == 3) file.mode.insert(0, "0");
    if (file.owner.find(':') == std::string::npos) file.owner += ":" + file.owner;
    if (spec["source"].isScalar()) file.content = readSource(spec["source"]);
    settings_.hasSecrets = settings_.hasSecrets || file.secret;
    settings_.files.push_back(std::move(file));
  }

  std::string readSource(const Node& source) {
    try {
      std::string content = lowering_.files.read(source.path());
      if (content.size() <= kLargestNodeFile) return content;
      throw Error("the file is larger than 1 MiB; put it in a package or in the image");
    } catch (const Error& error) {
      errors_.add(source, config::inQuotes(source.text) + ": " + error.what());
      return "";
    }
  }

  void readUnit(const Node& name, const Node& spec) {
    using enum NodeSettings::Unit::State;
    static const std::set<std::string> suffixes{"service",   "socket", "timer", "target", "mount",
                                                "automount", "swap",   "path",  "slice"};
    const auto dot = name.text.rfind('.');
    const bool suffixed = dot != std::string::npos && suffixes.contains(name.text.substr(dot + 1));
    NodeSettings::Unit unit{.name = suffixed ? name.text : name.text + ".service"};
    if (std::ranges::count(settings_.units, unit.name, &NodeSettings::Unit::name) > 0) {
      errors_.add(name, unit.name + " is listed twice");
    }
    const std::string state = textOf(spec["state"]);
    if (!state.empty())
      unit.state = state == "masked" ? Masked : (state == "running" ? Running : Enabled);
    if (unit.state == Masked && spec.entries.size() > 1) {
      errors_.add(name, "a masked unit can have no 'content' and no 'restartOn'");
    }
    for (const auto& path : spec["restartOn"].items) {
      if (!path->isScalar()) continue;
      unit.restartOn.push_back(path->text);
      if (spec_["files"][path->text].isAbsent()) {
        errors_.add(*path, config::inQuotes(path->text) + " is not one of 'files'");
      }
    }
    const std::string own = "/etc/systemd/system/" + unit.name;
    if (spec["content"].isScalar()) {
      if (spec_["files"].find(own) != nullptr) errors_.add(name, own + " is also in 'files'");
      settings_.files.push_back({.path = own, .content = spec["content"].text});
    }
    for (const auto& file : settings_.files) {
      if (file.path == own || file.path.starts_with(own + ".d/"))
        unit.restartOn.push_back(file.path);
    }
    std::ranges::sort(unit.restartOn);
    settings_.units.push_back(std::move(unit));
  }

  void watchImexPeers() {
    auto& units = settings_.units;
    auto unit = std::ranges::find(units, on_host::kImexUnit, &NodeSettings::Unit::name);
    if (unit == units.end()) unit = units.insert(unit, {.name = on_host::kImexUnit});
    unit->restartOn.emplace_back(on_host::kImexPeers);
  }

  void readMount(const Node& path, const Node& spec) {
    static const std::set<std::string> vital{
        "/",    "/bin",     "/boot",    "/boot/efi", "/dev",  "/etc",
        "/lib", "/proc",    "/root",    "/run",      "/sbin", "/sys",
        "/usr", "/usr/bin", "/usr/lib", "/usr/sbin", "/var",  "/var/lib"};
    if (vital.contains(path.text)) {
      errors_.add(path, "a mount over " + path.text + " would hide the running system");
      return;
    }
    if (!checkPath(path, "\\ ")) return;
    for (const auto& option : spec["options"].items) {
      if (option->text.starts_with("password=") || option->text.starts_with("secret=")) {
        errors_.add(*option,
                    "every user of the node could read this option; keep it in one of "
                    "'files' with a 'secret', and name that file here");
      }
      if (option->text == "noauto" || option->text.starts_with("x-systemd.required-by")) {
        errors_.add(*option, "each boot must try a mount, and must not depend on it");
      }
    }
    settings_.mounts.push_back(
        {path.text, textOf(spec["source"]), textOf(spec["type"]), textsOf(spec["options"])});
  }

  std::string digest() const {
    Sha256 digest;
    const auto add = [&](const std::vector<std::string>& words) {
      for (const auto& word : words) digest.add(std::to_string(word.size()) + ":" + word);
      digest.add("\n");
    };
    for (const auto& package : settings_.packages) {
      add({package.absent ? "absent" : "package", package.name, package.version});
    }
    if (settings_.driver) add({"driver", settings_.driver->name, settings_.driver->version});
    for (const auto& argument : settings_.kernelArguments) add({"argument", argument});
    for (const auto& [option, value] : settings_.moduleOptions) add({"option", option, value});
    for (const auto& [key, value] : settings_.sysctls) add({"sysctl", key, value});
    for (const auto& file : settings_.files) {
      add({"file", file.path, file.content, file.mode, file.owner});
      if (file.secret) add({"secret", file.secret->describe()});
      if (file.secret) add(file.secret->command);
    }
    for (const auto& unit : settings_.units) {
      add({"unit", unit.name, std::to_string(static_cast<int>(unit.state))});
      add(unit.restartOn);
    }
    for (const auto& mount : settings_.mounts) {
      add({"mount", mount.path, mount.source, mount.type, joined(mount.options, ",")});
    }
    return digest.finish();
  }

  const Node& spec_;
  Lowering& lowering_;
  config::Diagnostics& errors_;
  NodeSettings settings_;
};

}  // namespace

void lowerNodeSettings(const Document& document, Lowering& lowering) {
  auto settings =
      std::make_shared<const NodeSettings>(NodeSettingsReader(document, lowering).read());
  if (!settings->name.empty())
    lowering.site.nodeSettings[document.name().text] = std::move(settings);
}

}  // namespace rackform::kinds
