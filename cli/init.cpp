#include <fmt/format.h>

#include <array>
#include <cctype>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/views/output.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

constexpr std::string_view kSiteTemplate =
    R"(# A site is a folder of YAML documents; their order and their split into files never matter.
# A field that is left out is not managed.
apiVersion: rackform/v1
kind: Site
metadata: {name: NAME}
spec:
  bmc: # Defaults for every BMC. A rack, a tray or a server may override them under `bmcAccess`.
    username: root
    # Secrets are references: {env: NAME}, {file: PATH}, {sops: PATH, key: KEY} or {exec: [ARGV]}.
    password: {env: BMC_PASSWORD}
    # What a new tray accepts, and what it had before a rotation. Apply replaces either.
    # factoryPassword: {env: BMC_FACTORY_PASSWORD}
    # previousPassword: {env: BMC_OLD_PASSWORD}
    # Left out, each certificate is pinned at first contact.
    # tls: {caFile: bmc-ca.pem}
    # ntp: [ntp1.example.com]
  # nvos: {password: {env: NVOS_PASSWORD}} # For the switch trays that have a `host`.
  # ssh: # How rackform logs in to the trays. A rack or a tray may override it under `sshAccess`.
  #   username: root
  #   key: {file: secrets/id_ed25519} # Left out, the agent is asked.
---
apiVersion: rackform/v1
kind: Policy
metadata: {name: rollout}
spec:
  rollout:
    canary: 1 # One tray proves each new bundle,
    waves: [1] # and then it goes rack by rack. [1, 4, all] widens faster.
    failureLimit: 3
    # budget: {trays: 18, racks: 1} # The most that may be disturbed at one time.
# `rackform import` takes the addresses of a builder's racks from a Network's subnets.
# ---
# apiVersion: rackform/v1
# kind: Network
# metadata: {name: management}
# spec:
#   subnets:
#     bmc: {cidr: 10.20.0.0/16, gateway: 10.20.0.1, holds: [bmc]}
#     hosts: {cidr: 10.21.0.0/16, gateway: 10.21.0.1, holds: [host]}
# With a BurnIn, apply accepts a tray only once it has passed a suite of tests under load.
# ---
# apiVersion: rackform/v1
# kind: BurnIn
# metadata: {name: acceptance}
# spec:
#   suite: standard # Or quick, or soak.
#   network: {fabric: infiniband} # Or roce, spectrum-x or none.
#   image: registry.example.com/burn-in:1 # Left out, the tools are the host's own.
)";

constexpr std::string_view kRacksTemplate = R"(apiVersion: rackform/v1
kind: Rack
metadata: {name: r001} # "r[001-128]" declares 128 racks at once.
spec:
  model: gb300-nvl72 # Or gb200-nvl72.
  compute: # Trays r001-c01 to r001-c18.
    # Put your BMCs' addresses here, in tray order; {rack} is the number in the rack's name.
    bmc: "https://127.20.{rack}.[1-18]:18443"
    # host: "10.1.{rack}.[1-18]" # Where each tray's operating system takes SSH, for a burn-in.
    power: On
    bios: {SR_IOVSupport: Enabled}
    bootOrder: [pxe, disk]
    firmware: gb300-baseline
  # overrides:
  #   r001-c07: {lifecycle: rma}
)";

constexpr std::string_view kFirmwareTemplate =
    R"(# --sim needs no bundles. For real hardware, put the builder's in firmware/, take each digest from
# sha256sum, and the versions from the release notes. `rackform discover --json` shows the IDs.
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {name: gb300-baseline}
spec:
  bundles:
    - role: hmc # The builder's recipe maps a role to targets, order and activation.
      file: firmware/hmc.fwpkg
      sha256: "0000000000000000000000000000000000000000000000000000000000000000"
      versions: # Inventory ID (a glob) -> version.
        HGX_FW_BMC_0: GB200Nvl-25.08-B
        HGX_FW_GPU_*: 97.10.4A.00.0C
)";

std::string siteNameFor(const std::filesystem::path& directory) {
  std::string name = std::filesystem::weakly_canonical(std::filesystem::absolute(directory) / "x")
                         .parent_path()
                         .filename()
                         .string()
                         .substr(0, 40);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) c = '-';
  }
  name.erase(0, name.find_first_not_of('-'));
  return name.empty() ? "site" : name;
}

}  // namespace

int runInit(const Options& options) {
  const std::filesystem::path directory = options.site;
  if (directory.empty()) throw Error("init needs the name of a folder");
  std::string site(kSiteTemplate);
  site.replace(site.find("NAME}"), 4, "\"" + siteNameFor(directory) + "\"");
  const std::array<std::pair<const char*, std::string_view>, 3> files{
      {{"site.yaml", site}, {"racks.yaml", kRacksTemplate}, {"firmware.yaml", kFirmwareTemplate}}};

  std::error_code problem;
  std::filesystem::create_directories(directory, problem);
  if (problem) throw Error("cannot create " + directory.string() + ": " + problem.message());
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const auto extension = entry.path().extension();
    if (entry.path().filename().string().starts_with('.') ||
        (extension != ".yaml" && extension != ".yml"))
      continue;
    throw Error(entry.path().string() + " is already there, and init overwrites nothing");
  }
  std::vector<std::string> written;
  for (const auto& [name, text] : files) {
    replaceFile(directory / name, text);
    written.push_back((directory / name).string());
  }
  if (options.json) {
    printJson({{"files", jsonArray(written)}});
  } else {
    printResult(fmt::format("Wrote {}.\nRehearse it with no hardware: rackform apply {} --sim\n",
                            joined(written, ", "), shellWord(options.site)));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
