#include "providers/dhcp/dnsmasq_host.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::dhcp {
namespace {

constexpr int kNoProgram = 127;
constexpr std::size_t kLargestConfig = std::size_t{64} << 20U;

bool exited(const process::Result& result, int code) {
  return result.ending == process::Result::Ending::Exited && result.code == code;
}

Error failure(const std::string& what, const process::Result& result) {
  std::string said(trimmed(result.errors.empty() ? result.output : result.errors));
  std::ranges::replace(said, '\n', ' ');
  return Error{fmt::format("{} {}{}{}", what, result.describeEnding(), said.empty() ? "" : ": ",
                           printable(said, 300))};
}

}  // namespace

DnsmasqHost::DnsmasqHost(const AddressService& service, Secrets& secrets, Notes& notes)
    : service_(service), ssh_(secrets, notes) {
  if (service.host) target_ = ssh::Target{service.device, *service.host};
}

process::Result DnsmasqHost::run(std::vector<std::string> arguments) {
  constexpr Duration kPatience = std::chrono::minutes(1);
  if (target_) return ssh_.run(*target_, {std::move(arguments), kPatience, kLargestConfig});
  arguments.insert(arguments.begin(), "/usr/bin/env");  // For its exit code of 127.
  return process::run({.arguments = std::move(arguments), .maxOutputBytes = kLargestConfig});
}

/// Through sudo, unless the account is root or may write the configuration's folder itself.
void DnsmasqHost::change(std::vector<std::string> arguments) {
  const std::string what = joined(arguments, " ");
  const auto folder = std::filesystem::path(service_.configFile).parent_path().string();
  const bool root = target_ ? target_->host.access->username == "root" : ::geteuid() == 0;
  if (!root && !run({"test", "-w", folder}).succeeded())
    arguments.insert(arguments.begin(), {"sudo", "-n", "--"});
  if (const auto result = run(std::move(arguments)); !result.succeeded())
    throw failure(printable(what, 200), result);
}

std::string DnsmasqHost::version() {
  // An ordinary account's PATH lacks the second.
  for (const char* program : {"dnsmasq", "/usr/sbin/dnsmasq"}) {
    const auto result = run({program, "--version"});
    if (exited(result, kNoProgram)) continue;
    if (!result.succeeded()) throw failure("dnsmasq --version", result);
    program_ = program;
    const auto words = split(result.output, ' ');  // "Dnsmasq version 2.90  Copyright"
    return words.size() > 2 ? printable(trimmed(words[2]), 40) : "unknown";
  }
  return {};
}

std::optional<std::string> DnsmasqHost::read(const std::string& path) {
  auto result = run({"cat", "--", path});
  if (result.succeeded()) return std::move(result.output);
  if (exited(run({"test", "-e", path}), 1)) return std::nullopt;
  throw failure("cat " + printable(path), result);
}

bool DnsmasqHost::listens() {
  const auto lines = split(read("/proc/net/udp").value_or(""), '\n');
  // "  12: 00000000:0043 00000000:0000 07 ...", with the local port in hexadecimal.
  return std::ranges::any_of(lines, [](const std::string& line) {
    return line.find(":0043 00000000:0000") != std::string::npos;
  });
}

/// dnsmasq passes over the files of a folder whose names start with a dot.
std::string DnsmasqHost::hidden(const char* suffix) const {
  const std::filesystem::path file = service_.configFile;
  return file.parent_path() / ("." + file.filename().string() + suffix);
}

std::string DnsmasqHost::loadedFile() const {
  return hidden(".loaded");
}

std::string DnsmasqHost::stage(const std::string& config) {
  const std::string name = ".rackform-dnsmasq-" + randomHex(8);
  if (target_) {
    ssh_.writeFile(*target_, name, config);  // In the account's home.
    return "./" + name;
  }
  const auto file = std::filesystem::temp_directory_path() / name;
  replaceFile(file, config, 0600);
  return file;
}

void DnsmasqHost::install(const std::string& config) {
  const std::string staged = stage(config);
  try {
    const auto test = run({program_, "--test", "--conf-file=" + staged});
    if (!test.succeeded()) throw failure("dnsmasq --test", test);
    change({"install", "-m", "0644", "--", staged, hidden(".new")});
    change({"mv", "-f", "--", hidden(".new"), service_.configFile});
  } catch (const Error&) {
    run({"rm", "-f", "--", staged});
    throw;
  }
  run({"rm", "-f", "--", staged});
}

void DnsmasqHost::removeConfig() {
  change({"rm", "-f", "--", service_.configFile});
}

void DnsmasqHost::reload() {
  change(service_.reload);
}

void DnsmasqHost::markLoaded() {
  change({"install", "-m", "0644", "--", service_.configFile, loadedFile()});
}

void DnsmasqHost::unmarkLoaded() {
  change({"rm", "-f", "--", loadedFile()});
}

void DnsmasqHost::leave() {
  if (target_) ssh_.disconnect(target_->device);
}

}  // namespace rackform::dhcp
