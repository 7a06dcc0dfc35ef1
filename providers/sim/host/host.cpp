#include "providers/sim/host/host.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/host/command_line.hpp"
#include "providers/sim/host/supervisor.hpp"
#include "providers/sim/host/system_files.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {

std::optional<Time> Host::boot() {
  machine_.catchUp();
  machine_.save();
  return machine_.hostUp() ? std::optional(machine_.state().host.bootStart) : std::nullopt;
}

Completed Host::run(const std::string& commandLine) {
  const auto words = splitCommandLine(commandLine);
  if (!words) return {2, "", "sh: only plain and quoted words are simulated\n"};
  machine_.catchUp();
  system_.catchUp();
  Completed result = answer(bareCommand(*words));
  machine_.save();
  return result;
}

Completed Host::answer(const Words& words) {
  if (words.empty()) return {};
  const std::string program = programName(words, site_.programs);

  if (program == "supervise.py" && words.size() >= 3) {
    const std::string& script = *(words.end() - 2);
    return supervise(jobs_, system_, name(), stored(script), absolute(script), words.back());
  }
  if (program == "ls")
    return listSystemFiles(systemFiles(jobs_.tray(name()), system_, site_), words);
  if (program == "grep" || program == "cat") {
    return printSystemFiles(systemFiles(jobs_.tray(name()), system_, site_), system_, words);
  }
  if (program == "uname") {
    return {0, fmt::format("Linux {} {} aarch64 GNU/Linux\n", name(), kKernelRelease)};
  }
  if (auto answered = system_.query(words)) return std::move(*answered);
  const bool missing = (program == "dcgmi" && machine_.has(Trap::MissingTool)) ||
                       (program == "nvidia-smi" && !machine_.profile().computeTray);
  if (programNamed(program) == nullptr || missing) {
    return {127, "", fmt::format("sh: {}: command not found\n", words.front())};
  }
  if (program == "nvidia-smi" && words.size() > 1 &&
      words[1] == "--query-compute-apps=pid,process_name") {
    return listGpuProcesses();
  }
  return runAtOnce(program, words);
}

void Host::install(const std::string& kernelArguments, std::string_view cloudConfig) {
  std::filesystem::remove_all(folders_ / name());
  system_.install(kernelArguments, cloudConfig);
}

std::string Host::absolute(const std::string& path) const {
  const std::filesystem::path home = username() == "root" ? "/root" : "/home/" + username();
  std::string normal = (home / path).lexically_normal();
  normal.erase(0, normal.find_first_not_of('/'));
  if (normal.ends_with('/')) normal.pop_back();
  return '/' + normal;
}

std::filesystem::path Host::stored(const std::string& path) {
  const std::string root = folders_ / name();
  if (!std::filesystem::exists(root)) {
    for (const char* folder : {".", "/tmp", "/var/tmp", "/var/lib", "/opt", "/mnt"}) {
      std::filesystem::create_directories(root + absolute(folder));
    }
  }
  std::filesystem::path file = root + absolute(path);
  if (file.filename() == "log") writeLog(jobs_, file);
  return file;
}

Completed Host::listGpuProcesses() {
  Words programs = jobs_.gpuPrograms(name());
  if (machine_.has(Trap::GpuBusy)) programs.emplace_back("/usr/bin/inference-server");
  Completed result;
  for (const auto& program : programs) {
    result.output += fmt::format("{}, {}\n", 2000 + seeded(name(), program) % 30000, program);
  }
  return result;
}

/// Virtual time stands still while a client waits for an answer, so this takes none.
Completed Host::runAtOnce(const std::string& program, const Words& words) {
  Tray tray = jobs_.tray(name());
  tray.driver = system_.driver();
  const Variables environment;
  Transcript transcript(Duration::max());
  const Forecast forecast = programNamed(program)->run({.program = program,
                                                        .words = words,
                                                        .environment = environment,
                                                        .network = site_.network,
                                                        .trays = {&tray, 1},
                                                        .seed = seeded(name()),
                                                        .moment = jobs_.moment(name())},
                                                       transcript);
  return {forecast.code, transcript.text()};
}

}  // namespace rackform::sim
