#include "providers/sim/tools/program.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/base/text.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

std::string baseNameOf(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

bool Invocation::anyHas(Trap trap) const {
  return std::ranges::any_of(trays, [&](const Tray& one) { return one.has(trap); });
}

bool Invocation::given(std::string_view word) const {
  return std::ranges::find(words, word) != words.end();
}

std::optional<std::string> Invocation::option(std::string_view name) const {
  std::optional<std::string> value;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at] == name && at + 1 < words.size()) value = words[at + 1];
    if (words[at].starts_with(std::string(name) + '=')) value = words[at].substr(name.size() + 1);
  }
  return value;
}

double Invocation::number(std::string_view name, double otherwise, double least,
                          double most) const {
  const std::string text = lowercase(option(name).value_or(""));
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value)) return otherwise;
  const auto power = std::string_view("kmg").find(*end);
  if (power != std::string_view::npos) value = std::ldexp(value, 10 * static_cast<int>(power + 1));
  return std::clamp(value, least, most);
}

std::string_view Invocation::variable(const std::string& name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

double Invocation::noise(std::uint64_t draw, double sigma) const {
  return 1 + sigma * seededNoise(seed, draw);
}

std::string programName(const Words& words, const Variables& aliases) {
  if (words.empty()) return {};
  const auto alias = aliases.find(words[0]);
  std::string name = alias == aliases.end() ? baseNameOf(words[0]) : alias->second;
  if (name.ends_with("_perf_mpi")) name.resize(name.rfind('_'));
  if (!name.starts_with("python")) return name;
  const auto script = std::find_if(words.begin() + 1, words.end(),
                                   [](const std::string& word) { return !word.starts_with('-'); });
  return script == words.end() ? name : baseNameOf(*script);
}

const Program* programNamed(const std::string& name) {
  static const std::map<std::string, Program> programs{
      {"nvidia-smi", nvidiaSmiProgram()},
      {"ibstat", ibstatProgram()},
      {"dmesg", dmesgProgram()},
      {"journalctl", dmesgProgram()},
      {"dcgmi", dcgmiProgram()},
      {"nvbandwidth", nvbandwidthProgram()},
      {"fio", fioProgram()},
      {"all_reduce_perf", ncclTestsProgram()},
      {"all_gather_perf", ncclTestsProgram()},
      {"reduce_scatter_perf", ncclTestsProgram()},
      {"alltoall_perf", ncclTestsProgram()},
      {"rdma_pair.py", rdmaPairProgram()},
      {"rackform_train", trainingProgram()},
  };
  const auto found = programs.find(name);
  return found == programs.end() ? nullptr : &found->second;
}

const Program& unknownProgram() {
  static const Program program{.run = [](const Invocation& call, Transcript& out) {
    out.add({}, printable(call.words.front()) + " was not simulated: nothing ran.\n");
    return Forecast{std::chrono::seconds(5)};
  }};
  return program;
}

}  // namespace rackform::sim
