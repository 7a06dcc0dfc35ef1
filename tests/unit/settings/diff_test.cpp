#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_image.hpp"
#include "providers/node/diff_node.hpp"
#include "providers/node/image_psids.hpp"
#include "tests/unit/base/scratch_folder.hpp"
#include "tests/unit/settings/fixture.hpp"

namespace rackform::node {
namespace {

using testing::siteWithSettings;

/// Each change as its key, and w if it writes, d if it disturbs, r if it needs a boot.
std::string outlineOf(const Site& site, const HostState& state) {
  const Diff diff = diffNode({site, "r1-c01"}, state);
  if (diff.obstacle) return diff.obstacle->reason;
  std::vector<std::string> parts;
  parts.reserve(diff.changes.size());
  for (const Change& change : diff.changes) {
    parts.push_back(change.key.substr(5) + ":" + (change.write ? "w" : "") +
                    (change.disturbs ? "d" : "") +
                    (change.activation != Activation::None ? "r" : ""));
  }
  return joined(parts, " ");
}

/// What the boot part's writes and removals leave in the host's files.
void playOnTexts(const Work& work, HostState& state) {
  for (const Action& action : work.actions) {
    if (action.kind == Action::Kind::Delete) state.texts.erase(action.file.path);
    if (action.kind == Action::Kind::Write && !(action.optional && state.has(action.file.path))) {
      state.texts[action.file.path] = action.file.content;
    }
  }
}

TEST_CASE("only changes that can hurt running work disturb") {
  const Site site = siteWithSettings("{packages: {aa: 2.*}, units: {b: {state: masked}}}");
  CHECK(outlineOf(site, {}) == "packages:w services:w");
  HostState state{.packages = {{"aa", {"1.0"}}},
                  .units = {{"b.service", {.installed = true, .activity = "active"}}}};
  CHECK(outlineOf(site, state) == "packages:wd services:wd");
}

TEST_CASE("a driver is in effect when its version is the loaded one") {
  const Site site = siteWithSettings("{driver: {package: nv, version: 580.1.2}}");
  HostState state{.texts = {{kernel::kDriverVersion, "580.1.20\n"}},
                  .packages = {{"nv", {"580.1.20-1"}}}};
  CHECK(outlineOf(site, state) == "packages:wdr");
  state.packages["nv"].version = "580.1.2-1ubuntu1";
  CHECK(outlineOf(site, state) == "packages:r");
  state.texts[kernel::kDriverVersion] = "580.1.2\n";
  CHECK(outlineOf(site, state).empty());
  state.texts[marks::kNewDriver] = "#\n";
  CHECK(outlineOf(site, state) == "packages:r");
}

TEST_CASE("an option that its module hides is owed a boot until there has been one") {
  const Site site = siteWithSettings("{moduleOptions: {nvidia: {NVreg_Hidden: 1}}}");
  HostState state;
  CHECK(outlineOf(site, state) == "boot:w");
  state.texts["/sys/module/nvidia/initstate"] = "live\n";
  CHECK(outlineOf(site, state) == "boot:wr");
  playOnTexts(settingsWork({site, "r1-c01"}, state).at(Part::Boot), state);
  CHECK(outlineOf(site, state) == "boot:r");
  state.texts.erase(on_host::kBootedModprobe);
  CHECK(outlineOf(site, state).empty());
  state.texts[kernel::kDriverOptions] = "Hidden: 0\n";
  CHECK(outlineOf(site, state) == "boot:r");
}

TEST_CASE("through any edits and boots, a reboot is asked for if the command line would change") {
  const std::vector<std::string> pool{"a=1", "a=2", "b", "c=x"};
  std::vector<Site> sites;
  for (unsigned bits = 0; bits < 16; ++bits) {
    std::vector<std::string> chosen;
    for (unsigned at = 0; at < 4; ++at) {
      if ((bits >> at & 1U) != 0) chosen.push_back(pool[at]);
    }
    sites.push_back(siteWithSettings("{kernelArguments: [" + joined(chosen, ", ") + "]}"));
  }
  std::mt19937 random(4);
  HostState state;
  std::vector<std::string> booted;
  for (int round = 0; round < 500; ++round) {
    const Site& site = sites[random() % sites.size()];
    const ManagedNode node(site, "r1-c01");
    const bool differs = node.settings->kernelArguments != booted;
    Work work = settingsWork(node, state)[Part::Boot];
    REQUIRE((work.activation == Activation::Reboot) == differs);
    playOnTexts(work, state);
    REQUIRE(outlineOf(site, state) == (differs ? "boot:r" : ""));
    if (random() % 2 == 0) continue;
    booted = node.settings->kernelArguments;
    state.texts[kernel::kCommandLine] = "ro " + joined(booted, " ");
    state.texts.erase(on_host::kBootedGrub);
    REQUIRE(outlineOf(site, state).empty());
  }
}

TEST_CASE("a mount is taken over only if it is the declared one") {
  const Site site = siteWithSettings("{mounts: {/m: {source: 'fs:/a', type: nfs, options: [ro]}}}");
  const auto with = [&](const char* live, const char* fstab) {
    return outlineOf(site, {.texts = {{kernel::kMounts, live}, {on_host::kFstab, fstab}}});
  };
  CHECK(with("fs:/a /m nfs4 ro,vers=4.2 0 0", "fs:/a /m/ nfs ro,hard 0 0").empty());
  CHECK(with("fs:/a /m nfs4 ro 0 0", "#fs:/b /m nfs ro 0 0") == "services:w");
  CHECK(with("fs:/a /m nfs4 rw 0 0", "fs:/a /m nfs ro,nofail,x-rackform 0 0") == "services:wd");
  CHECK(with("fs:/b /m nfs4 ro 0 0", "fs:/b /m nfs ro,nofail,x-rackform 0 0") == "services:wd");
  CHECK(with("fs:/b /m nfs4 ro 0 0", "").ends_with("rackform did not mount it"));
}

TEST_CASE("a stateless node needs only a boot, which also brings whatever else has changed") {
  Site site = siteWithSettings(
      "{kernelArguments: [a], driver: {package: nv, version: 1.2}, files: {/a: {content: x}}}");
  site.machines.at("r1-c01").image = std::make_shared<NodeImage>(NodeImage{.stateless = true});
  CHECK(outlineOf(site, {}) == "boot:r services:w");
  CHECK(diffNode({site, "r1-c01"}, {}).changes.back().lostAtBoot);
  const HostState booted{
      .texts = {{kernel::kCommandLine, "ro a"}, {kernel::kDriverVersion, "1.2"}},
      .files = {{"/a", {.mode = "0644", .owner = "root:root", .sameContent = true}}}};
  CHECK(outlineOf(site, booted).empty());
}

TEST_CASE("an image's PSID is found wherever a read splits it") {
  const testing::ScratchFolder folder;
  for (const std::size_t at : {0U, 65530U, 262140U, 1048570U}) {
    replaceFile(folder.path() / "image",
                std::string(at, '\xff') + "MT_0000000834" + '\0' + "MT_12");
    CHECK(psidsIn(folder.path() / "image") == std::set<std::string>{"MT_0000000834"});
  }
  CHECK(isForAnotherBoard({"MT_0000000834"}, "MT_0000000835"));
  CHECK_FALSE(isForAnotherBoard({}, "MT_0000000835"));
  CHECK_FALSE(isForAnotherBoard({"MT_0000000834"}, "LNV0000000058"));
}

}  // namespace
}  // namespace rackform::node
