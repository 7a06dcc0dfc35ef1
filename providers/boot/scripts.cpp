#include "providers/boot/scripts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::boot {
namespace {

/// The kernel's COMMAND_LINE_SIZE on both architectures, less room for the name that iPXE puts
/// first.
constexpr std::size_t kLongestCommandLine = 2048 - 32;

/// iPXE has no quoting: it splits a line at spaces, and joins the words again with one each.
void requireInert(const std::string& argument) {
  const auto isPlain = [](char c) { return c >= ' ' && c <= '~'; };
  const auto isSyntax = [](const std::string& word) {
    return word.empty() || word == ";" || word == "||" || word == "&&" || word.starts_with('#') ||
           word.ends_with('\\');
  };
  if (!std::ranges::all_of(argument, isPlain) || argument.find("${") != std::string::npos ||
      std::ranges::any_of(split(argument, ' '), isSyntax)) {
    throw Error("iPXE cannot pass on the kernel argument '" + printable(argument, 80) + "'");
  }
}

/// The MAC only tells the server whose progress this is.
std::string artifactUrl(const Order& order, const std::string& server, const std::string& digest,
                        const std::string& name) {
  return fmt::format("{}/v1/artifacts/{}/{}/{}", server, digest, hyphenated(order.mac), name);
}

std::string commandLineOf(const Order& order, const std::string& server, const std::string& token) {
  const std::string root = artifactUrl(order, server, order.root, order.rootName);
  std::vector<std::string> words{"initrd=initrd", "BOOTIF=01-" + hyphenated(order.mac),
                                 "ds=nocloud-net;s=" + seedUrl(order, server, token),
                                 // Or cloud-init would download what url= names, too.
                                 "cloud-config-url=/dev/null"};
  const auto setsAddress = [](const std::string& word) { return word.starts_with("ip="); };
  if (std::ranges::none_of(order.kernelArguments, setsAddress)) words.emplace_back("ip=dhcp");
  // The installer hands what follows the dashes on to the installed system.
  if (!order.stateless) words.insert(words.end(), {"url=" + root, "autoinstall", "---"});
  for (std::string argument : order.kernelArguments) {
    requireInert(argument);
    for (auto at = argument.find(NodeImage::kRootUrl); at != std::string::npos;
         at = argument.find(NodeImage::kRootUrl, at + root.size())) {
      argument.replace(at, NodeImage::kRootUrl.size(), root);
    }
    words.push_back(std::move(argument));
  }
  std::string line = joined(words, " ");
  if (line.size() > kLongestCommandLine) {
    throw Error(fmt::format("its kernel arguments come to {} bytes, and the kernel takes {}",
                            line.size(), kLongestCommandLine));
  }
  return line;
}

}  // namespace

std::string hyphenated(std::string mac) {
  std::ranges::replace(mac, ':', '-');
  return mac;
}

std::string seedUrl(const Order& order, const std::string& server, const std::string& token) {
  return fmt::format("{}/v1/seeds/{}/{}/", server, hyphenated(order.mac), token);
}

std::string firstScript(const std::string& server) {
  return "#!ipxe\nchain " + server +
         "/v1/nodes/${netX/mac:hexhyp}?uuid=${smbios/uuid}&serial=${smbios/serial:uristring}\n";
}

std::string leavingScript(std::string_view why) {
  // UEFI takes success for a system that has run, and may stop at its menu.
  return fmt::format("#!ipxe\necho rackform: {}\nexit 1\n", why);
}

std::string nodeScript(const Order& order, const std::string& server, const std::string& token) {
  return fmt::format(
      "#!ipxe\nkernel {} {}\ninitrd {}\nboot\n", artifactUrl(order, server, order.kernel, "kernel"),
      commandLineOf(order, server, token), artifactUrl(order, server, order.initrd, "initrd"));
}

}  // namespace rackform::boot
