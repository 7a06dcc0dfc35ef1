#include "providers/node/read_host.hpp"

#include <doctest/doctest.h>
#include <sys/utsname.h>

#include "engine/base/text.hpp"
#include "tests/unit/node/lab.hpp"

using namespace rackform;
using namespace rackform::testing;

namespace {

/// A made-up tray. The real ls and grep read its files, below a scratch folder.
class MadeUpTray final : public node::Shell {
 public:
  MadeUpTray() {
    root.write("etc/os-release", "NAME=x\nPRETTY_NAME=\"Ubuntu 24.04\"\nIMAGE_VERSION=7\n");
    root.write("proc/sys/kernel/osrelease", "6.14.0-nvidia\n");
    root.write("proc/cmdline", "BOOT_IMAGE=/a ro iommu=pt BOOTIF=01-aa\n");
    root.write("proc/driver/nvidia/params", "CreateImexChannel0: 1\n");
    setPort("mlx5_0", "4: ACTIVE", "400 Gb/sec (4X NDR)");
    setPort("mlx5_1", "4: ACTIVE", "400 Gb/sec (4X NDR)");
    setPort("mlx5_2", "1: DOWN", "10 Gb/sec (4X SDR)");
  }

  void setPort(const std::string& name, const std::string& state, const std::string& rate) const {
    root.write("sys/class/infiniband/" + name + "/ports/1/state", state + "\n");
    root.write("sys/class/infiniband/" + name + "/ports/1/rate", rate + "\n");
  }

  process::Result run(const ssh::Command& command) override {
    Words words = command.arguments;
    if (words[0] == "nvidia-smi") return contains(words[1], "query-gpu") ? gpus : processes;
    for (std::string& word : words) {
      if (word.starts_with('/')) word.insert(0, ".");
    }
    process::Result result = process::run({words, root.path()});
    Words lines = split(result.output, '\n');
    for (std::string& line : lines) line.erase(0, line.starts_with("./") ? 1 : 0);
    result.output = joined(lines, "\n");
    return result;
  }

  std::string address() const override { return ""; }
  std::filesystem::path workDirectory() const override { return ""; }
  void makeFolders(const Words& /*paths*/) override { FAIL("it made a folder"); }
  void writeFile(const std::string& /*path*/, std::string_view /*content*/) override {
    FAIL("it wrote a file");
  }
  void readFile(const std::string& /*path*/,
                const std::function<void(std::string_view)>& /*consume*/) override {}

  ScratchFolder root;
  process::Result gpus{.output = "GPU-b, NVIDIA GB300, 580.1\nGPU-a, NVIDIA GB300, 580.1\n"};
  process::Result processes;
};

}  // namespace

TEST_CASE("a host is described in a few words") {
  MadeUpTray tray;
  tray.processes.output = "4711, python3\n4711, python3\n9, a, b\n";
  const auto host = node::readHostThrough(tray);
  CHECK(host.gpus == 2);
  CHECK(host.gpuModel == "NVIDIA GB300");
  CHECK(host.gpuProcesses == Words{"4711 python3", "9 a, b"});
  CHECK(host.traits.at("image") == "Ubuntu 24.04, 7, kernel 6.14.0-nvidia");
  CHECK(host.traits.at("cabling") == "mlx5_0 mlx5_1 at 400 Gb/s");
  CHECK(host.traits.at("settings").starts_with("driver 580.1, kernel arguments "));
  CHECK(host.traits.at("gpus").starts_with("2 x NVIDIA GB300"));
}

TEST_CASE("each change to a host shows in one trait, and a mere reboot in none") {
  MadeUpTray tray;
  const Values before = node::readHostThrough(tray).traits;
  const auto changed = [&] {
    Words names;
    for (const auto& [name, value] : node::readHostThrough(tray).traits) {
      if (before.at(name) != value) names.push_back(name);
    }
    return joined(names, " ");
  };
  SUBCASE("a reboot") {
    tray.root.write("proc/cmdline", "BOOT_IMAGE=/b ro iommu=pt BOOTIF=01-bb\n");
    tray.gpus.output = "GPU-a, NVIDIA GB300, 580.1\nGPU-b, NVIDIA GB300, 580.1\n";
    CHECK(changed().empty());
  }
  SUBCASE("a kernel argument") {
    tray.root.write("proc/cmdline", "ro iommu=off\n");
    CHECK(changed() == "settings");
  }
  SUBCASE("a module option") {
    tray.root.write("proc/driver/nvidia/params", "CreateImexChannel0: 0\n");
    CHECK(changed() == "settings");
  }
  SUBCASE("another GPU") {
    tray.gpus.output = "GPU-a, NVIDIA GB300, 580.1\nGPU-c, NVIDIA GB300, 580.1\n";
    CHECK(changed() == "gpus");
  }
  SUBCASE("a slower port") {
    tray.setPort("mlx5_1", "4: ACTIVE", "200 Gb/sec (2X NDR)");
    CHECK(changed() == "cabling");
  }
}

TEST_CASE("a host may lack nvidia-smi and RDMA") {
  MadeUpTray tray;
  tray.gpus = {.code = 127, .errors = "sh: nvidia-smi: not found"};
  std::filesystem::remove_all(tray.root.path() / "sys");
  const auto host = node::readHostThrough(tray);
  CHECK(host.gpus == 0);
  CHECK(host.traits.at("gpus") == "none");
  CHECK(host.traits.at("cabling") == "none");
}

TEST_CASE("an nvidia-smi that fails never reads as idle") {
  const std::vector<process::Result> failures{
      {.code = 9, .output = "NVIDIA-SMI has failed"},
      {.code = 127, .errors = "error while loading shared libraries"},
      {.ending = process::Result::Ending::TimedOut},
      {.output = "Unable to determine the device handle\n"}};
  for (const process::Result& failure : failures) {
    for (const auto query : {&MadeUpTray::gpus, &MadeUpTray::processes}) {
      MadeUpTray tray;
      tray.*query = failure;
      CHECK(contains(unreachableFrom([&] { node::readHostThrough(tray); }).what(), "nvidia-smi"));
    }
  }
}

TEST_CASE("a real host is read over SSH, with no file left" * doctest::skip(lacksSshd())) {
  Lab lab;
  lab.startNode("n1");
  lab.install("n1", "nvidia-smi", "case $1 in --query-gpu=*) echo GPU-a, Stand-in, 1;; esac");
  const auto provider = lab.provider();
  const auto host = Providers({provider.get()}).capability<HostReader>("n1")->readHost("n1");
  utsname system{};
  ::uname(&system);
  CHECK(host.traits.at("image").ends_with(std::string(", kernel ") + system.release));
  CHECK(host.gpuModel == "Stand-in");
  CHECK(host.gpuProcesses.empty());
  CHECK(!std::filesystem::exists(lab.path("work")));
  provider->leave("n1");
  CHECK(eventually([&] { return lab.logged("n1", "Received disconnect") == 1; }));
}
