#include "providers/clients/site_secrets.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>
#include <tuple>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/config/secret_table.hpp"
#include "providers/clients/masking.hpp"
#include "providers/clients/process.hpp"

namespace rackform {
namespace {

constexpr std::size_t kMaxSecretBytes = 65536;

/// Long enough to type a passphrase or touch a hardware key.
constexpr Duration kSecretCommandTimeout = std::chrono::minutes(2);

constexpr int kSopsHasNoKey = 128;

process::Result runForSecret(std::vector<std::string> arguments, const SecretRef& reference) {
  return process::run({.arguments = std::move(arguments),
                       .directory = reference.directory,
                       .timeout = kSecretCommandTimeout,
                       .maxOutputBytes = kMaxSecretBytes,
                       .sharesTerminal = ::isatty(STDIN_FILENO) != 0});
}

std::string readFromEnvironment(const SecretRef& reference) {
  const char* value = std::getenv(reference.name.c_str());
  if (value == nullptr) throw Error("the variable is not set");
  return value;
}

std::string readFromSops(const SecretRef& reference) {
  // sops splits its path at every '[' and has no escapes; all else between the quotes is literal.
  if (reference.key.find('[') != std::string::npos) {
    throw Error("sops cannot extract a key that has a '['");
  }
  const std::filesystem::path file = absolute(reference.directory / reference.name);
  openFile(file, O_RDONLY | O_NONBLOCK);  // For a plainer error than an exit code.
  const std::string path = "[\"" + reference.key + "\"]";
  process::Result result = runForSecret({"sops", "decrypt", "--extract", path, file}, reference);
  if (result.succeeded()) return std::move(result.output);
  if (result.code == kSopsHasNoKey) {
    throw Error("sops has no key that decrypts the file; for age, set SOPS_AGE_KEY_FILE");
  }
  throw Error("sops " + result.describeEnding() + "; to see why, run: sops decrypt --extract " +
              shellWord(path) + " " + shellWord(file.native()));
}

std::string readFromCommand(const SecretRef& reference) {
  process::Result result = runForSecret(reference.command, reference);
  if (result.succeeded()) return std::move(result.output);
  throw Error("the command " + result.describeEnding() +
              " (its output is not shown, as it may hold the secret)");
}

std::string readFromSource(const SecretRef& reference) {
  switch (reference.source) {
    case SecretRef::Source::File:
      return readFile(reference.directory / reference.name, kMaxSecretBytes);
    case SecretRef::Source::Sops:
      return readFromSops(reference);
    case SecretRef::Source::Exec:
      return readFromCommand(reference);
    case SecretRef::Source::Env:
      break;
  }
  return readFromEnvironment(reference);
}

std::string readSecret(const SecretRef& reference) {
  std::string value = readFromSource(reference);
  if (value.ends_with('\n')) value.resize(value.size() - (value.ends_with("\r\n") ? 2 : 1));
  if (value.empty()) throw Error("it is empty");
  return value;
}

class SiteSecrets final : public Secrets {
 public:
  std::string reveal(const SecretRef& reference) override {
    Entry& entry = entryFor(reference);
    const std::scoped_lock lock(entry.reading);
    if (entry.value.empty() && entry.failure.empty()) {
      try {
        const bool keyed = reference.source == SecretRef::Source::File && !reference.key.empty();
        entry.value = keyed ? readFromTable(reference) : readSecret(reference);
        remember(entry.value);
      } catch (const Error& error) {
        entry.failure = error.what();
      }
    }
    if (entry.failure.empty()) return entry.value;
    throw Error(reference.origin.text() + ": cannot read the secret " + reference.describe() +
                ": " + entry.failure);
  }

  std::string scrub(std::string text) const override {
    const std::shared_lock lock(mutex_);
    return masked(text, revealed_);
  }

 private:
  /// Has a lock of its own, so that a slow source holds up only those who wait for it.
  struct Entry {
    std::mutex reading;
    std::string value;
    std::string failure;
  };

  /// All of a reference but its position.
  using Key = std::tuple<SecretRef::Source, std::string, std::string, std::vector<std::string>,
                         std::string>;

  Entry& entryFor(const SecretRef& reference) {
    const std::scoped_lock lock(mutex_);
    return entries_[{reference.source, reference.name, reference.key, reference.command,
                     reference.directory.native()}];
  }

  /// A table is read once, however many devices it serves.
  std::string readFromTable(const SecretRef& reference) {
    const std::scoped_lock lock(readingTable_);
    const auto file = reference.directory / reference.name;
    auto table = tables_.find(file);
    if (table == tables_.end()) {
      auto read = config::parseSecretTable(readFile(file, config::kMaxSecretTableBytes));
      table = tables_.emplace(file, std::move(read)).first;
    }
    const auto found = table->second.find(reference.key);
    if (found == table->second.end()) throw Error("the file has no such key");
    if (found->second.empty()) throw Error("it is empty");
    return found->second;
  }

  void remember(const std::string& value) {
    const std::scoped_lock lock(mutex_);
    if (known_.insert(value).second) revealed_.push_back(value);
  }

  mutable std::shared_mutex mutex_;
  std::map<Key, Entry> entries_;
  std::vector<std::string> revealed_;
  std::set<std::string> known_;  // The same, for looking up.
  std::mutex readingTable_;
  std::map<std::filesystem::path, config::SecretTable> tables_;
};

}  // namespace

std::unique_ptr<Secrets> openSiteSecrets() {
  return std::make_unique<SiteSecrets>();
}

}  // namespace rackform
