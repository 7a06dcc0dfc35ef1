#include "providers/boot/shelf.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "providers/clients/artifacts.hpp"

namespace rackform::boot {
namespace {

/// It changes whenever the content may have.
std::string stampOf(const struct stat& file) {
  return fmt::format("{}.{}.{}.{}.{}", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

std::string stampAt(const std::filesystem::path& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 ? stampOf(file) : "";
}

std::vector<const Artifact*> artifactsOf(const NodeImage& image) {
  std::vector artifacts{&image.ipxe, &image.kernel, &image.initrd};
  if (image.root) artifacts.push_back(&*image.root);
  return artifacts;
}

}  // namespace

std::vector<Diagnostic> damageOf(const Artifact& artifact) {
  try {
    if (!artifact.file.empty() && locate(artifact)) obtain(artifact);
  } catch (const InvalidInput& invalid) {
    return invalid.diagnostics();
  }
  return {};
}

std::vector<Diagnostic> damageOf(const NodeImage& image) {
  std::vector<Diagnostic> damage;
  for (const Artifact* artifact : artifactsOf(image))
    std::ranges::move(damageOf(*artifact), std::back_inserter(damage));
  return damage;
}

void Shelf::put(const Artifact& artifact) {
  const auto path = obtain(artifact);
  ledger_.share("file." + artifact.sha256, path.string());
  ledger_.share("stamp." + artifact.sha256, stampAt(path));
}

void Shelf::stock(const NodeImage& image) {
  for (const Artifact* artifact : artifactsOf(image)) put(*artifact);
  const bool arm = image.architecture == NodeImage::Architecture::Arm64;
  ledger_.share(std::string("path.") + (arm ? boot_paths::kIpxeArm64 : boot_paths::kIpxeX86),
                image.ipxe.sha256);
}

Reply Shelf::open(const std::string& digest) {
  const std::string path = ledger_.shared("file." + digest);
  if (path.empty()) return {404, "no artifact has this digest\n"};
  auto file = std::make_shared<const Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (::fstat(file->number(), &status) != 0) return {503, "its file cannot be read\n"};
  if (const auto stamp = stampOf(status); stamp != ledger_.shared("stamp." + digest)) {
    const std::scoped_lock lock(mutex_);
    const std::string key = digest + stamp;
    if (!verdicts_.contains(key)) {
      verdicts_.emplace(key, sha256OfFile(path) == digest && stampAt(path) == stamp);
    }
    if (!verdicts_.at(key)) return {503, "its file no longer has the declared digest\n"};
  }
  return {.file = std::move(file),
          .fileBytes = static_cast<std::uint64_t>(status.st_size),
          .contentType = "application/octet-stream"};
}

Reply Shelf::openIpxe(const std::string& path) {
  Reply reply = open(ledger_.shared("path." + path));
  if (reply.file) reply.contentType = "application/efi";
  return reply;
}

}  // namespace rackform::boot
