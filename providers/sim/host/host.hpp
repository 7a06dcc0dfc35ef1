#pragma once

#include <filesystem>
#include <string>

#include "providers/sim/bmc/boot_loader.hpp"
#include "providers/sim/host/jobs.hpp"
#include "providers/sim/host/system.hpp"
#include "providers/sim/ssh/shell.hpp"

namespace rackform::sim {

/// The operating system of a compute tray or a server.
class Host final : public Shell, public Installable {
 public:
  /// Its files go below `folders`, under its name. All the arguments outlive it.
  Host(Machine& machine, Jobs& jobs, const Description& site, const std::filesystem::path& folders)
      : machine_(machine),
        jobs_(jobs),
        site_(site),
        folders_(folders),
        system_(machine, folders / (machine.description().name + ".json")) {}

  std::optional<Time> boot() override;
  const std::string& username() const override { return machine_.description().hostUsername; }
  Completed run(const std::string& commandLine) override;
  std::string absolute(const std::string& path) const override;
  std::filesystem::path stored(const std::string& path) override;
  void install(const std::string& kernelArguments, std::string_view cloudConfig) override;

 private:
  const std::string& name() const { return machine_.description().name; }
  Completed answer(const Words& words);
  Completed listGpuProcesses();
  Completed runAtOnce(const std::string& program, const Words& words);

  Machine& machine_;
  Jobs& jobs_;
  const Description& site_;
  const std::filesystem::path& folders_;
  System system_;
};

}  // namespace rackform::sim
