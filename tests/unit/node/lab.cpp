#include "tests/unit/node/lab.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "engine/base/text.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kSshd = "/usr/sbin/sshd";

bool skipsWithout(const std::string& test, const char* message) {
  const char* required = std::getenv("RACKFORM_REQUIRE_TOOLS");
  if (required != nullptr && std::string(required) == "1") return false;
  if (process::run({{"sh", "-c", test}}).succeeded()) return false;
  std::puts(message);  // tests/run repeats the lines that start with "SKIP:".
  return true;
}

std::string textOrNothing(const std::filesystem::path& file) {
  try {
    return readFile(file, std::size_t{1} << 24U);
  } catch (const Error&) {
    return "";
  }
}

std::vector<pid_t> allProcesses() {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) != 0) found.push_back(std::stoi(name));
  }
  return found;
}

std::vector<pid_t> childrenOf(pid_t parent) {
  std::vector<pid_t> found = allProcesses();
  std::erase_if(found, [&](pid_t pid) {
    return !contains(textOrNothing(fmt::format("/proc/{}/status", pid)),
                     fmt::format("\nPPid:\t{}\n", parent));
  });
  return found;
}

}  // namespace

bool lacksSshd() {
  static const bool lacks =
      skipsWithout(fmt::format("test -x {} && command -v ssh-keygen ssh-agent", kSshd),
                   "SKIP: the real sshd: needs apt install openssh-server");
  return lacks;
}

bool lacksMpi() {
  static const bool lacks =
      skipsWithout("command -v mpirun && command -v mpicc",
                   "SKIP: the real Open MPI: needs apt install openmpi-bin libopenmpi-dev");
  return lacks || lacksSshd();
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string outputOf(const Words& arguments) {
  const process::Result result = process::run({arguments});
  if (!result.succeeded()) throw Error(arguments.front() + " failed: " + result.errors);
  return result.output;
}

int processesWith(const std::string& text) {
  return static_cast<int>(std::ranges::count_if(allProcesses(), [&](pid_t pid) {
    return contains(textOrNothing(fmt::format("/proc/{}/cmdline", pid)), text) ||
           contains(textOrNothing(fmt::format("/proc/{}/environ", pid)), text);
  }));
}

Daemon::Daemon(const Words& arguments, const std::filesystem::path& log) {
  std::vector<char*> pointers;
  for (const std::string& word : arguments) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  const Descriptor output = openFile(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  pid_ = ::fork();
  if (pid_ < 0) throw systemError("cannot fork");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(output.number(), STDOUT_FILENO);
  ::dup2(output.number(), STDERR_FILENO);
  ::execvp(pointers.front(), pointers.data());
  ::_exit(127);
}

Daemon::~Daemon() {
  dropConnections();
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Daemon::dropConnections() const {
  for (const pid_t connection : childrenOf(pid_)) {
    // For an ordinary user, a second process holds the socket.
    for (const pid_t inner : childrenOf(connection)) ::kill(inner, SIGKILL);
    ::kill(connection, SIGKILL);
  }
}

SilentPort::SilentPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket_.number(), generic, size) != 0 || ::listen(socket_.number(), 64) != 0 ||
      ::getsockname(socket_.number(), generic, &size) != 0) {
    throw systemError("cannot listen");
  }
  number_ = ntohs(address.sin_port);
}

Values MemoryNotes::notes(const std::string& device) {
  const std::scoped_lock lock(mutex_);
  return notes_[device];
}

void MemoryNotes::editNotes(const std::string& device, const std::function<void(Values&)>& edit) {
  const std::scoped_lock lock(mutex_);
  edit(notes_[device]);
}

Lab::Lab() {
  if (::geteuid() == 0) ::mkdir("/run/sshd", 0755);
  makeKey("host");
  makeKey("id");
  folder.write("authorized", read("id.pub"));
  access->username = access->jumpUsername = ::getpwuid(::geteuid())->pw_name;
  access->key = secretIn("id");
  access->workDirectory = path("work");
}

void Lab::makeKey(const std::string& name, const Words& options) const {
  Words arguments{"ssh-keygen", "-q", "-C", "test", "-f", path(name)};
  arguments.insert(arguments.end(), options.begin(), options.end());
  outputOf(arguments);
}

SecretRef Lab::secretIn(const std::string& name) const {
  return {.source = SecretRef::Source::File, .name = name, .directory = folder.path()};
}

std::string Lab::fingerprintOf(const std::string& key) const {
  return split(outputOf({"ssh-keygen", "-l", "-f", path(key + ".pub")}), ' ').at(1);
}

std::string Lab::read(const std::string& name) const {
  return textOrNothing(path(name));
}

void Lab::install(const std::string& node, const std::string& program,
                  const std::string& script) const {
  std::filesystem::create_directories(path(node + "/bin"));
  replaceFile(path(node + "/bin/" + program), "#!/bin/sh\n" + script + "\n", 0755);
}

void Lab::startNode(const std::string& node, const Words& options, const Words& hostKeys) {
  servers.erase(node);
  auto& host = site.machines[node].host;
  if (!host) host = HostIntent{{"127.0.0.1", SilentPort().number()}, access};

  Words arguments{kSshd, "-D", "-e", "-f", "/dev/null"};
  for (const std::string& key : hostKeys) arguments.insert(arguments.end(), {"-h", path(key)});
  Words settings = options;  // The first of two settings wins.
  settings.insert(
      settings.end(),
      {fmt::format("ListenAddress=127.0.0.1:{}", host->address.port),
       "AuthorizedKeysFile=" + path("authorized"), "StrictModes=no", "PidFile=none",
       "PermitUserRC=no", "LogLevel=VERBOSE", "Subsystem=sftp internal-sftp",
       fmt::format(R"(SetEnv="PATH={}:/usr/bin:/bin" HOME={})", path(node + "/bin"), path(""))});
  for (const std::string& setting : settings) arguments.insert(arguments.end(), {"-o", setting});
  servers[node] = std::make_unique<Daemon>(arguments, path(node + ".log"));
  if (!eventually([&] { return logged(node, "Server listening") > 0; })) {
    throw Error("sshd did not start: " + read(node + ".log"));
  }
}

void Lab::startNodes(const Words& nodes) {
  for (const std::string& node : nodes) startNode(node);
}

int Lab::logged(const std::string& node, const std::string& text) const {
  return static_cast<int>(
      std::ranges::count_if(split(read(node + ".log"), '\n'),
                            [&](const std::string& line) { return contains(line, text); }));
}

Unreachable unreachableFrom(const std::function<void()>& call) {
  try {
    call();
  } catch (const Unreachable& error) {
    return error;
  }
  throw Error("the host was reached");
}

}  // namespace rackform::testing
