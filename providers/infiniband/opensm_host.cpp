#include "providers/infiniband/opensm_host.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/host_ports.hpp"
#include "providers/infiniband/subnet_keys.hpp"

namespace rackform::infiniband {
namespace {

constexpr int kNoSuchProgram = 127;
constexpr std::size_t kLargestOutput = std::size_t{256} << 20U;
constexpr Duration kLongestCommand = std::chrono::minutes(5);

bool exitedWith(const process::Result& result, int code) {
  return result.ending == process::Result::Ending::Exited && result.code == code;
}

Error failureOf(const std::string& what, const process::Result& result) {
  std::string said(trimmed(result.errors));
  std::ranges::replace(said, '\n', ' ');
  return Error{fmt::format("{} {}{}{}", printable(what, 200), result.describeEnding(),
                           said.empty() ? "" : ": ", printable(said, 300))};
}

/// The hexadecimal number that follows `label` and any dots.
std::optional<std::uint64_t> numberAfter(std::string_view text, std::string_view label) {
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of('.', at + label.size()), text.size()));
  return parseKey(text.substr(0, text.find_first_of(", \n")));
}

}  // namespace

OpenSmHost::OpenSmHost(const Context& context)
    : device_(context.intent.device),
      opensm_(std::get<InfiniBandIntent::OpenSm>(context.intent.manager)),
      toolConfig_(beside(opensm_.optionsFile, "ibdiag")),
      ssh_(context.secrets, context.notes) {
  if (const auto& host = context.site.machines.at(device_).serviceHost)
    target_ = ssh::Target{device_, *host};
}

std::string OpenSmHost::beside(const std::string& path, std::string_view suffix) {
  const std::filesystem::path file = path;
  return file.parent_path() / fmt::format(".{}.{}", file.filename().string(), suffix);
}

process::Result OpenSmHost::runAsIs(std::vector<std::string> arguments) {
  sessions_.acquire();
  const std::unique_ptr<std::counting_semaphore<>, void (*)(std::counting_semaphore<>*)> session(
      &sessions_, [](auto* sessions) { sessions->release(); });
  if (target_) return ssh_.run(*target_, {std::move(arguments), kLongestCommand, kLargestOutput});
  arguments.insert(arguments.begin(), "/usr/bin/env");  // For its exit code of 127.
  return process::run({.arguments = std::move(arguments),
                       .timeout = kLongestCommand,
                       .maxOutputBytes = kLargestOutput});
}

/// Through sudo, unless the account is root or may write the partitions' folder itself.
process::Result OpenSmHost::run(std::vector<std::string> arguments) {
  if (sudo_ == Sudo::Unknown) {
    const auto folder = std::filesystem::path(opensm_.partitionsFile).parent_path().string();
    const bool root = target_ ? target_->host.access->username == "root" : ::geteuid() == 0;
    const bool needed = !root && !runAsIs({"test", "-w", folder}).succeeded();
    // Or its refusals would pass for missing files, and for ports that are down.
    if (const auto tried =
            needed ? runAsIs({"sudo", "-n", "--", "test", "-e", "/"}) : process::Result{};
        !tried.succeeded()) {
      throw failureOf("sudo", tried);
    }
    sudo_ = needed ? Sudo::Yes : Sudo::No;
  }
  if (sudo_ == Sudo::Yes) arguments.insert(arguments.begin(), {"sudo", "-n", "--"});
  return runAsIs(std::move(arguments));
}

void OpenSmHost::require(std::vector<std::string> arguments) {
  const std::string what = joined(arguments, " ");
  if (const auto result = run(std::move(arguments)); !result.succeeded())
    throw failureOf(what, result);
}

std::optional<std::string> OpenSmHost::read(const std::string& path) {
  auto result = run({"cat", "--", path});
  if (result.succeeded()) return std::move(result.output);
  if (exitedWith(run({"test", "-e", path}), 1)) return std::nullopt;
  throw failureOf("cat " + path, result);
}

/// Only the account can read it.
std::string OpenSmHost::stage(const std::string& content) {
  const std::string name = ".rackform-opensm-" + randomHex(8);
  if (target_) {
    ssh_.writeFile(*target_, name, content);  // In the account's home.
    return "./" + name;
  }
  const auto file = std::filesystem::temp_directory_path() / name;
  replaceFile(file, content, 0600);
  return file;
}

bool OpenSmHost::replace(const std::string& path, const std::string& content, Readers readers,
                         const std::string* expected) {
  const std::string staged = stage(content);
  const std::string copy = beside(path, "new-" + randomHex(4));
  bool renamed = false;
  try {
    require({"install", "-m", readers == Readers::Owner ? "0600" : "0644", "--", staged, copy});
    if (read(copy) != content) throw Error(printable(copy) + " does not hold what was written");
    renamed = expected == nullptr || read(path).value_or("") == *expected;
    if (renamed) require({"mv", "-f", "--", copy, path});
  } catch (const Error&) {
    run({"rm", "-f", "--", staged, copy});
    throw;
  }
  run({"rm", "-f", "--", staged, copy});
  return renamed;
}

void OpenSmHost::reload() {
  require(opensm_.reload);
}

bool OpenSmHost::toolsHaveKeys(const std::string& options) {
  return read(toolConfig_).value_or("") == toolConfigFor(options);
}

void OpenSmHost::giveToolsKeys(const std::string& options) {
  if (!toolsHaveKeys(options)) replace(toolConfig_, toolConfigFor(options), Readers::Owner);
}

/// The tools pass over a configuration that is missing.
process::Result OpenSmHost::tool(const std::string& program,
                                 const std::vector<std::string>& arguments) {
  for (const bool inSbin : {toolsInSbin_.load(), true}) {  // An ordinary PATH lacks that folder.
    std::vector<std::string> words{inSbin ? "/usr/sbin/" + program : program, "-z", toolConfig_};
    words.insert(words.end(), arguments.begin(), arguments.end());
    auto result = run(std::move(words));
    if (exitedWith(result, kNoSuchProgram)) continue;
    if (result.ending != process::Result::Ending::Exited) throw failureOf(program, result);
    toolsInSbin_ = inSbin;
    return result;
  }
  throw Error(fmt::format("the host of {} lacks {}; install infiniband-diags", device_, program));
}

std::optional<Guid> OpenSmHost::masterPort() {
  const auto result = tool("sminfo", {});
  return result.succeeded() ? numberAfter(result.output, "sm guid ") : std::nullopt;
}

cabling::Seen OpenSmHost::discover() {
  const auto result = tool("ibnetdiscover", {});
  if (!result.succeeded()) throw failureOf("ibnetdiscover", result);
  return cabling::readDump(result.output, "ibnetdiscover on " + device_);
}

std::optional<std::vector<std::uint16_t>> OpenSmHost::keysOf(Guid port) {
  const auto result = tool("smpquery", {"-G", "pkeys", cabling::guidText(port)});
  if (!result.succeeded()) return std::nullopt;
  std::vector<std::uint16_t> keys;
  for (const auto& line : split(result.output, '\n')) {  // "   0: 0x8101 0x7fff 0x0000 ..."
    for (const auto& word : split(line, ' ')) {
      if (word.starts_with("0x"))
        keys.push_back(static_cast<std::uint16_t>(cabling::parseGuid(word)));
    }
  }
  if (keys.empty()) throw Error("smpquery printed no keys for " + cabling::guidText(port));
  return keys;
}

std::optional<std::uint64_t> OpenSmHost::managementKeyOf(Guid port) {
  const auto result = tool("smpquery", {"-K", "-G", "portinfo", cabling::guidText(port)});
  return result.succeeded() ? numberAfter(result.output, "Mkey:") : std::nullopt;
}

bool OpenSmHost::administratorAnswers() {
  return tool("saquery", {"-c"}).succeeded();
}

void OpenSmHost::leave() {
  if (target_) ssh_.disconnect(device_);
}

}  // namespace rackform::infiniband
