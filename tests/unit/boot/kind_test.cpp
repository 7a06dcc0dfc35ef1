#include "engine/contract/node_image.hpp"
#include "tests/unit/boot/boot_lab.hpp"

namespace rackform::testing {
namespace {

std::string fileOf(char digit) {
  return "{file: f, sha256: '" + std::string(64, digit) + "'}";
}

std::string imageWith(const std::string& fields, const std::string& name = "a", char ipxe = '1') {
  return document("NodeImage", name,
                  "{architecture: arm64, ipxe: " + fileOf(ipxe) + ", kernel: " + fileOf('2') +
                      ", initrd: " + fileOf('3') + ", " + fields + "}");
}

std::string installOf(char iso, const std::string& disk = "{size: smallest}") {
  return "install: {iso: " + fileOf(iso) + ", disk: " + disk + "}";
}

Site siteOfImages(const std::string& images) {
  return loadBesideSite(images + document("Server", "s", "{bmc: 127.0.0.1}"));
}

std::string mistakeInImages(const std::string& images) {
  try {
    siteOfImages(images);
  } catch (const InvalidInput& invalid) {
    REQUIRE(invalid.diagnostics().size() == 1);
    return invalid.diagnostics()[0].message;
  }
  return "none";
}

std::string digestWith(const std::string& fields, const std::string& name = "a") {
  return siteOfImages(imageWith(fields, name)).images.at(name)->digest;
}

TEST_CASE("an image's digest changes only with what is worth a reinstall or a reboot") {
  const std::string digest = digestWith(installOf('4'));
  // Another value would ask to erase every node of every site.
  CHECK(digest == sha256("NodeImage 1\n7:install5:arm6464:" + std::string(64, '4') + "0:\n"));
  CHECK(digest == digestWith(installOf('4', "{model: M}") + ", kernelArguments: [quiet]", "b"));
  CHECK(digest != digestWith(installOf('5')));
  CHECK(digestWith("stateless: true") == digestWith("stateless: true, timeout: 5m, boot: pxe"));
  CHECK(digestWith("stateless: true") != digestWith("stateless: true, kernelArguments: [quiet]"));
}

TEST_CASE("a mistake in an image is named") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"timeout: 5m", "either 'install' or 'stateless: true'"},
      {"stateless: true, " + installOf('4'), "touches no disk"},
      {installOf('4', "{}"), "'disk' is empty"},
      {installOf('4', "{size: largest}"), "smallest"},
      {installOf('4') + ", rootfs: " + fileOf('5'), "'rootfs' is for a stateless image"},
      {"stateless: true, rootfs: " + fileOf('5'), "no kernel argument tells the initrd"},
      {"stateless: true, kernelArguments: ['root={rootfs}']", "{rootfs} needs"},
      {"stateless: true, kernelArguments: [autoinstall]", "sets the kernel argument 'autoinstall'"},
      {"stateless: true, kernelArguments: ['a || shell']", "one kernel argument"},
      {"stateless: true, kernelArguments: ['a=${mac}']", "one kernel argument"},
      {"stateless: true, authorizedKeys: ['-----BEGIN OPENSSH']", "must be a public key"},
      {installOf('4') + ", kernelArguments: ['a=1;b']", "GRUB would take"},
      {"stateless: true, timeout: 0s", "longer than zero"}};
  for (const auto& [fields, words] : cases) {
    const std::string message = mistakeInImages(imageWith(fields));
    CHECK_MESSAGE(has(message, words), message);
  }
  CHECK(has(mistakeInImages(imageWith("stateless: true") + imageWith("stateless: true", "b", '9')),
            "share one 'ipxe'"));
}

}  // namespace
}  // namespace rackform::testing
