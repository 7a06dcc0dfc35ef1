#include "providers/sim/ssh/keys.hpp"

#include <libssh/libssh.h>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/simulator.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMaxKeyBytes = 64 << 10;

std::string takeExported(int result, char*& text) {
  if (result != SSH_OK) throw Error("cannot write out the simulator's SSH key");
  std::string copy = text;
  ssh_string_free_char(text);
  return copy;
}

/// libssh writes a key on one line, and libssh2 reads only short ones.
std::string folded(const std::string& text) {
  constexpr std::size_t kColumns = 70;
  std::string lines;
  for (const auto& line : split(text, '\n')) {
    for (std::size_t at = 0; at < line.size(); at += kColumns)
      lines += line.substr(at, kColumns) + '\n';
  }
  return lines;
}

}  // namespace

std::string newPrivateKey() {
  ssh_key made = nullptr;
  if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &made) != SSH_OK) {
    throw Error("cannot make the simulator's SSH key");
  }
  const OwnedSshKey key(made, ssh_key_free);
  char* text = nullptr;
  return folded(
      takeExported(ssh_pki_export_privkey_base64(made, nullptr, nullptr, nullptr, &text), text));
}

OwnedSshKey ensureKey(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) replaceFile(file, newPrivateKey(), 0600);
  const std::string text = readFile(file, kMaxKeyBytes);
  ssh_key key = nullptr;
  if (ssh_pki_import_privkey_base64(text.c_str(), "", nullptr, nullptr, &key) != SSH_OK) {
    throw Error(file.string() + " is damaged; delete it to have a new key made");
  }
  return {key, ssh_key_free};
}

std::string publicKeyText(const OwnedSshKey& key) {
  char* text = nullptr;
  return std::string(ssh_key_type_to_char(ssh_key_type(key.get()))) + ' ' +
         takeExported(ssh_pki_export_pubkey_base64(key.get(), &text), text);
}

}  // namespace rackform::sim
