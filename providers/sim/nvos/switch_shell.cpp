#include "providers/sim/nvos/switch_shell.hpp"

#include <fmt/format.h>

#include <utility>

#include "engine/base/digest.hpp"
#include "providers/sim/host/command_line.hpp"
#include "providers/sim/nvos/cluster_api.hpp"

namespace rackform::sim {
namespace {

/// Only the digest is kept, and the text of a small file in /tmp. That of a copy that broke off is
/// another, as it would be on a disk.
class SwitchUpload final : public IncomingFile {
 public:
  SwitchUpload(SwitchSystem& system, std::string path) : system_(system), path_(std::move(path)) {
    system_.noteWrite("SFTP", path_, 0);
  }
  ~SwitchUpload() override {
    try {
      system_.edit().files[path_] = digest_.finish();
      if (isKept()) system_.edit().texts[path_] = text_;
      system_.machine().note("nvos-upload", {{"path", path_}, {"bytes", bytes_}});
      system_.save();
    } catch (const std::exception&) {
      // The file is lost, as on a full disk.
    }
  }

  void append(std::string_view piece) override {
    digest_.add(piece);
    bytes_ += piece.size();
    if (isKept()) text_ += piece;
  }

 private:
  bool isKept() const { return path_.starts_with("/tmp/") && bytes_ < (1U << 20U); }

  SwitchSystem& system_;
  std::string path_;
  std::string text_;
  Sha256 digest_;
  std::uint64_t bytes_ = 0;
};

class SwitchTerminal final : public Conversation {
 public:
  explicit SwitchTerminal(SwitchSystem& system) : system_(system) {}

  Said hear(std::string_view typed) override {
    system_.up();
    Said said;
    if (typed.empty()) {
      said.text = system_.passwordExpired() ? "You are required to change your password "
                                              "immediately (administrator enforced).\r\n"
                                              "New password: "
                                            : prompt();
    }
    for (const char c : typed) {
      if (c != '\r' && c != '\n') {
        line_ += c;
        if (!system_.passwordExpired()) said.text += c;
        continue;
      }
      const std::string line = std::exchange(line_, {});
      const Said answer = system_.passwordExpired() ? choosePassword(line) : obey(line);
      said = {said.text + "\r\n" + answer.text, answer.hangsUp};
      if (said.hangsUp) break;
    }
    return said;
  }

 private:
  std::string prompt() {
    const DeviceDescription& device = system_.machine().description();
    return fmt::format("{}@{}:~$ ", device.hostUsername, device.name);
  }

  Said obey(const std::string& line) {
    if (line == "exit") return {"logout\r\n", true};
    if (system_.hasPassword(line)) system_.machine().violation("a password typed at a shell");
    return {(line.empty() ? "" : "-bash: command not found\r\n") + prompt()};
  }

  Said choosePassword(const std::string& line) {
    if (!chosen_) {
      if (const auto objection = system_.objectionTo(line); !objection.empty()) {
        return {"BAD PASSWORD: " + objection + "\r\nNew password: "};
      }
      chosen_ = line;
      return {"Retype new password: "};
    }
    if (line != *chosen_) {
      return {"Sorry, passwords do not match.\r\npasswd: password unchanged\r\n", true};
    }
    SwitchOsState& state = system_.edit();
    state.password = state.savedPassword = system_.machine().passwordDigest(line);
    system_.save();
    system_.noteWrite("SSH", "passwd", 0);
    system_.machine().note("nvos-password", {{"by", "terminal"}});
    return {"passwd: password updated successfully\r\n", true};
  }

  SwitchSystem& system_;
  std::string line_;
  std::optional<std::string> chosen_;
};

class SwitchShell final : public Shell {
 public:
  explicit SwitchShell(std::shared_ptr<SwitchSystem> system) : system_(std::move(system)) {}

  std::optional<Time> boot() override {
    if (!system_->up()) return std::nullopt;
    return system_->machine().state().host.bootStart;
  }
  const std::string& username() const override {
    return system_->machine().description().hostUsername;
  }
  bool takesKeys() const override { return false; }
  bool takesPassword(const std::string& password) override {
    const bool admitted = system_->up() && system_->admits(password);
    system_->save();
    return admitted;
  }
  std::unique_ptr<Conversation> converse() override {
    return std::make_unique<SwitchTerminal>(*system_);
  }

  Completed run(const std::string& commandLine) override {
    if (system_->passwordExpired()) {
      return {1, "",
              "WARNING: Your password has expired.\n"
              "Password change required but no TTY available.\n"};
    }
    const auto words = splitCommandLine(commandLine);
    if (!words || words->empty()) return {2, "", "simulator: that is more than one command\n"};
    const std::string& program = words->front();
    if (program == "true") return {};
    if (*words == std::vector<std::string>{"cat", "/proc/sys/kernel/random/boot_id"}) {
      return {0, system_->bootId() + '\n'};
    }
    if (program == "cat" && words->back().starts_with(kFmConfigFolder)) {
      const auto& files = system_->state().cluster.files;
      const auto file = files.find(words->back().substr(kFmConfigFolder.size()));
      return file == files.end() ? Completed{1, "", "cat: No such file or directory\n"}
                                 : Completed{0, file->second};
    }
    if (program != "ls" && program != "sha256sum" && program != "rm") {
      return {127, "", fmt::format("bash: {}: command not found\n", program)};
    }
    return runOnFiles(*words);
  }

  std::string absolute(const std::string& path) const override {
    return (std::filesystem::path("/home") / username() / path).lexically_normal();
  }
  /// Nothing is stored: every path leads to one that cannot be opened or made.
  std::filesystem::path stored(const std::string& /*path*/) override {
    return system_->folder() / "no-files" / "file";
  }
  std::unique_ptr<IncomingFile> receive(const std::string& path) override {
    if (system_->passwordExpired()) return nullptr;
    return std::make_unique<SwitchUpload>(*system_, absolute(path));
  }

 private:
  Completed runOnFiles(const std::vector<std::string>& words) {
    const std::string& program = words.front();
    Completed result;
    bool forced = false;
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
      const std::string path = absolute(*word);
      const auto file = system_->state().files.find(path);
      if (program == "rm" && *word == "-f") {
        forced = true;
      } else if (file == system_->state().files.end()) {
        if (forced) continue;
        result.status = 1;
        result.errors += fmt::format("{}: {}: No such file or directory\n", program, *word);
      } else if (program == "rm") {
        system_->edit().files.erase(path);
        system_->noteWrite("SSH", "rm " + path, 0);
      } else {
        result.output += (program == "ls" ? "" : file->second + "  ") + *word + '\n';
      }
    }
    system_->save();
    return result;
  }

  std::shared_ptr<SwitchSystem> system_;
};

}  // namespace

std::unique_ptr<Shell> makeSwitchShell(std::shared_ptr<SwitchSystem> system) {
  return std::make_unique<SwitchShell>(std::move(system));
}

}  // namespace rackform::sim
