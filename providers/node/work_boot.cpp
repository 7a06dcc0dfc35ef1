#include <algorithm>
#include <cstdlib>

#include "engine/base/text.hpp"
#include "providers/node/work.hpp"

namespace rackform::node {
namespace {

using namespace std::chrono_literals;
using ArgumentsByKey = std::map<std::string, std::vector<std::string>>;

/// A key may be given many times, as `console` and `hugepages` are.
ArgumentsByKey byKey(const on_host::Arguments& arguments) {
  ArgumentsByKey values;
  for (const auto& argument : arguments) {
    const auto equals = argument.find('=');
    values[argument.substr(0, equals)].push_back(
        equals == std::string::npos ? "set" : argument.substr(equals + 1));
  }
  return values;
}

ArgumentsByKey argumentsIn(const std::string& dropIn) {
  const auto parts = split(dropIn, '"');
  on_host::Arguments words = wordsIn(parts.size() > 1 ? parts[1] : "");
  std::erase_if(words, [](const std::string& word) { return word.starts_with('$'); });
  return byKey(words);
}

Values optionsIn(const std::string& dropIn) {
  Values options;
  for (const auto& line : split(dropIn, '\n')) {
    const auto words = wordsIn(line);
    if (words.size() != 3 || words[0] != "options") continue;
    const auto equals = words[2].find('=');
    options[words[1] + "." + words[2].substr(0, equals)] = words[2].substr(equals + 1);
  }
  return options;
}

/// The kernel shows a truth value as Y or N, and a number in decimal, perhaps without its sign.
std::string canonicalOption(std::string_view text) {
  std::string value(trimmed(text));
  std::erase(value, '"');
  const std::string word = lowercase(value);
  if (word == "y" || word == "on") return "1";
  if (word == "n" || word == "off") return "0";
  char* end = nullptr;
  const long long number = std::strtoll(value.c_str(), &end, 0);
  if (value.empty() || *end != '\0') return value;
  return std::to_string(number < 0 ? number + (1LL << 32U) : number);
}

/// Empty if the module is not loaded or hides it. NVIDIA's driver has a list of its own.
std::optional<std::string> liveOption(const HostState& state, const std::string& option) {
  if (const auto file = kernel::optionFile(option); state.has(file)) {
    return std::string(trimmed(state.text(file)));
  }
  constexpr std::string_view kNvidia = "nvidia.NVreg_";
  if (!option.starts_with(kNvidia)) return std::nullopt;
  const std::string label = option.substr(kNvidia.size()) + ":";
  for (const auto& line : split(state.text(kernel::kDriverOptions), '\n')) {
    if (line.starts_with(label)) return std::string(trimmed(line.substr(label.size())));
  }
  return std::nullopt;
}

/// One drop-in that only a boot reads, and the program that hands it to the boot loader.
struct BootFile {
  const char* key;
  const char* path;
  const char* bootedPath;
  const char* staleMark;
  std::string wanted;
  on_host::Arguments update;
  Duration updateTakes;
};

class BootComparer {
 public:
  BootComparer(const ManagedNode& node, const HostState& state, Work& work, BootFile file)
      : node_(node), state_(state), work_(work), file_(std::move(file)) {}

  void compareArguments() {
    ArgumentsByKey live = byKey(wordsIn(state_.text(kernel::kCommandLine)));
    ArgumentsByKey wanted = byKey(node_.settings->kernelArguments);
    ArgumentsByKey written = argumentsIn(this->written());
    ArgumentsByKey booted = argumentsIn(this->booted());
    for (const auto* others : {&written, &booted}) {
      for (const auto& entry : *others) wanted[entry.first];
    }
    for (const auto& [key, values] : wanted) {
      const auto& now = live[key];
      // Ours come last, where they win; and one that we no longer ask for must have gone.
      const bool active =
          now.size() >= values.size() && std::equal(values.rbegin(), values.rend(), now.rbegin()) &&
          std::ranges::none_of(booted[key], [&](const std::string& value) {
            return std::ranges::count(values, value) == 0 && std::ranges::count(now, value) > 0;
          });
      note(key, now.empty() ? "unset" : joined(now, " "), joined(values, " "), active,
           written[key] == values);
    }
    finish();
  }

  void compareOptions() {
    Values wanted = node_.settings->moduleOptions;
    const Values written = optionsIn(this->written());
    const Values booted = optionsIn(this->booted());
    for (const auto* others : {&written, &booted}) {
      for (const auto& entry : *others) wanted[entry.first];
    }
    for (const auto& [option, value] : wanted) {
      const auto live = value.empty() ? std::nullopt : liveOption(state_, option);
      const std::string atBoot = valueOf(booted, option);
      // A module that is not loaded will read the drop-in when it is.
      const bool unloaded = !value.empty() && !node_.stateless && !state_.assumed &&
                            !state_.has(kernel::moduleStateFile(option));
      const bool active =
          live ? canonicalOption(*live) == canonicalOption(value) : unloaded || atBoot == value;
      note(option, live.value_or(atBoot.empty() ? "unset" : atBoot), value, active,
           valueOf(written, option) == value);
    }
    finish();
  }

 private:
  std::string written() const { return node_.stateless ? file_.wanted : state_.text(file_.path); }

  std::string booted() const {
    if (node_.stateless || state_.has(file_.bootedPath)) return state_.text(file_.bootedPath);
    return state_.has(file_.staleMark) ? "" : state_.text(file_.path);
  }

  void note(const std::string& key, const std::string& from, const std::string& to, bool active,
            bool written) {
    if (active && written) return;
    noted_ = true;
    work_.fields.push_back({file_.key + ("." + key),
                            active && from == to ? from + ", until a boot" : from,
                            to.empty() ? "removed" : to});
    if (!active) work_.activation = Activation::Reboot;
  }

  void finish() {
    if (node_.stateless || (written() == file_.wanted && !state_.has(file_.staleMark))) return;
    if (!noted_) work_.fields.push_back({file_.key, "edited or half written", "as declared"});
    work_.write({.path = file_.bootedPath, .content = booted().empty() ? "#\n" : booted()}, true);
    work_.mark(file_.staleMark);
    work_.writeDropIn(file_.path, file_.wanted);
    work_.run(file_.update, file_.updateTakes);
    work_.remove(file_.staleMark);
  }

  const ManagedNode& node_;
  const HostState& state_;
  Work& work_;
  BootFile file_;
  bool noted_ = false;
};

}  // namespace

void compareBoot(const ManagedNode& node, const HostState& state, Work& work) {
  BootComparer(node, state, work,
               {"kernelArguments",
                on_host::kGrubDropIn,
                on_host::kBootedGrub,
                marks::kStaleGrub,
                on_host::grubDropIn(*node.settings),
                {"update-grub"},
                10s})
      .compareArguments();
  // A module that the initramfs loads takes its options from there.
  BootComparer(node, state, work,
               {"moduleOptions",
                on_host::kModprobeDropIn,
                on_host::kBootedModprobe,
                marks::kStaleInitramfs,
                on_host::modprobeDropIn(*node.settings),
                {"update-initramfs", "-u"},
                40s})
      .compareOptions();
}

}  // namespace rackform::node
