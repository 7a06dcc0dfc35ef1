#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/node/work.hpp"

namespace rackform::node {
namespace {

using Mount = NodeSettings::Mount;

/// The last entry for a mount point, in an fstab or in the kernel's list.
std::optional<Mount> entryFor(const std::string& path, const std::string& table) {
  std::optional<Mount> found;
  for (const auto& line : split(table, '\n')) {
    auto words = wordsIn(line);
    if (words.size() < 3 || words[0].starts_with('#')) continue;
    if (words[1] != path && words[1] != path + "/") continue;
    words.resize(4);
    found = Mount{path, words[0], words[2], split(words[3], ',')};
  }
  return found;
}

bool hasOption(const Mount& mount, const std::string& option) {
  return std::ranges::count(mount.options, option) > 0;
}

/// The kernel names a device, and what is bound, in its own way.
bool isMountOf(const Mount& live, const Mount& wanted) {
  if (live.type == "autofs") return hasOption(wanted, "x-systemd.automount");
  if (hasOption(wanted, "bind") || hasOption(wanted, "rbind")) return true;
  const bool sameType = wanted.type == "auto" || live.type == wanted.type ||
                        (wanted.type == "nfs" && live.type == "nfs4");
  const bool device =
      wanted.source.starts_with('/') || wanted.source.find('=') != std::string::npos;
  const auto bare = [](const std::string& source) {
    return source.substr(0, source.find_last_not_of('/') + 1);
  };
  // Only NFS is sure to show a server's address as it was given.
  const bool remote = !live.type.starts_with("nfs") && wanted.source.find(':') != std::string::npos;
  return sameType && (device || remote || bare(live.source) == bare(wanted.source));
}

std::string describeMount(const Mount& mount) {
  auto options = mount.options;
  std::erase_if(options,
                [](const auto& one) { return one == "nofail" || one == on_host::kOwnMount; });
  return mount.source + " as " + mount.type + (options.empty() ? "" : ", " + joined(options, ","));
}

on_host::Arguments remountCommand(const Mount& mount) {
  on_host::Arguments options{"remount", hasOption(mount, "ro") ? "ro" : "rw"};
  std::ranges::copy(mount.options, std::back_inserter(options));
  // With both the source and the mount point, mount takes no options from the old line.
  return {"mount", "-o", joined(options, ","), mount.source, mount.path};
}

void compareMount(const Mount& mount, const char* fstab, const HostState& state, Work& work) {
  const auto live = entryFor(mount.path, state.text(kernel::kMounts));
  const auto line = entryFor(mount.path, state.text(fstab));
  const bool ours = line && hasOption(*line, on_host::kOwnMount);
  const bool sameSource = line && line->source == mount.source && line->type == mount.type;
  const bool written =
      sameSource &&
      (ours ? line->options == entryFor(mount.path, on_host::fstabLine(mount))->options
            : std::ranges::all_of(mount.options, [&](const std::string& option) {
                return hasOption(*line, option);
              }));
  const bool replaces = live && (!isMountOf(*live, mount) || (ours && !sameSource));
  const bool remounts = live && !replaces && live->type != "autofs" &&
                        ((ours && !written) || hasOption(*live, "ro") != hasOption(mount, "ro"));
  if (live && written && !replaces && !remounts) return;

  const std::string name = "mounts." + mount.path;
  const std::string seen = live ? describeMount(ours && !written ? *line : *live) : "not mounted";
  work.fields.push_back(
      {name, live && !line ? seen + ", until a boot" : seen, describeMount(mount)});
  if (line && !ours && !written) {
    work.obstacle = fmt::format(
        "{} has another line for {}, which rackform did not write: "
        "remove it there, or declare the same",
        fstab, mount.path);
  } else if (replaces && !ours) {
    work.obstacle = fmt::format("{} is mounted at {}, and rackform did not mount it",
                                printable(live->source, 200), mount.path);
  }
  if (replaces || remounts) work.disturbing.insert(name);
  if (replaces) work.run({"umount", mount.path});
  if (remounts) {
    work.run(remountCommand(mount));
  } else if (!live || replaces) {
    work.run({"mkdir", "-p", mount.path}, {});
    work.run(on_host::mountCommand(mount), std::chrono::seconds(2));
  }
  if (written) return;
  // Only what has been mounted once is left for a boot to try.
  work.actions.push_back(
      {.kind = Action::Kind::Fstab, .file = {.path = fstab, .content = on_host::fstabLine(mount)}});
  work.run({"systemctl", "daemon-reload"});
}

}  // namespace

void compareMounts(const ManagedNode& node, const HostState& state, Work& work) {
  for (const auto& mount : node.settings->mounts) {
    compareMount(mount, node.stateless ? on_host::kStatelessFstab : on_host::kFstab, state, work);
  }
}

}  // namespace rackform::node
