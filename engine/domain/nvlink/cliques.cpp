#include "engine/domain/nvlink/cliques.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::nvlink {
namespace {

constexpr const char* kCheckLinks =
    "reseat the tray, check the switch trays and the cable cartridges, and restart it";
constexpr const char* kCheckMembers =
    "compare its GPUs with 'nv show sdn partition' on the leader, and restart it";

std::string shownValue(std::string_view field) {
  const std::string text = printable(trimmed(field), 80);
  return text == "N/A" || text.starts_with('[') ? "" : text;
}

/// Empty if it is a tie.
std::string commonest(const std::vector<std::string>& values) {
  std::string best;
  std::ptrdiff_t most = 0;
  for (const auto& value : std::set(values.begin(), values.end())) {
    const auto count = std::ranges::count(values, value);
    if (count >= most) best = count == most ? "" : value;
    most = std::max(most, count);
  }
  return best;
}

std::optional<Misfit> misfitAlone(const Member& member) {
  const auto& gpus = member.gpus;
  if (gpus.empty() || gpus.size() < member.expectedGpus) {
    return Misfit{fmt::format("it shows {} of {} GPUs", gpus.size(), member.expectedGpus),
                  "look for an Xid in its kernel log"};
  }
  if (std::ranges::count(gpus, Guid{0}, &Gpu::guid) > 0) {
    return Misfit{"a GPU shows no fabric GUID", "check its driver and its GPUs' firmware"};
  }
  for (std::size_t at = 0; at < gpus.size(); ++at) {
    const Gpu& gpu = gpus[at];
    const auto wrong = [&](const char* field, const std::string& value, const char* wanted) {
      return Misfit{fmt::format("the fabric {} of GPU {} is '{}', not '{}'", field, at,
                                value.empty() ? "N/A" : value, wanted),
                    kCheckLinks, true};
    };
    if (gpu.state != "Completed") return wrong("state", gpu.state, "Completed");
    if (gpu.status != "Success" && gpu.status != "NVML_SUCCESS") {
      return wrong("status", gpu.status, "Success");
    }
    if (gpu.cluster.empty() || gpu.clique.empty()) {
      return Misfit{fmt::format("GPU {} is in no NVLink domain", at), kCheckLinks, true};
    }
    if (gpu.cluster != gpus[0].cluster || gpu.clique != gpus[0].clique) {
      return Misfit{fmt::format("GPU {} is in clique {} of {}, and GPU 0 in clique {} of {}", at,
                                gpu.clique, gpu.cluster, gpus[0].clique, gpus[0].cluster),
                    kCheckMembers, true};
    }
  }
  return std::nullopt;
}

bool showsOwnId(const Member& member) {
  return member.id && member.gpus[0].clique == std::to_string(*member.id);
}

/// A clique that equals the partition's ID outranks a majority, which may be the stale part.
std::string cliqueOf(const std::string& partition, const std::vector<const Member*>& sound) {
  std::vector<std::string> cliques;
  for (const Member* member : sound) {
    if (member->partition != partition) continue;
    if (showsOwnId(*member)) return member->gpus[0].clique;
    cliques.push_back(member->gpus[0].clique);
  }
  return commonest(cliques);
}

std::string findingAmong(const Member& member, const std::vector<const Member*>& sound) {
  const std::string& clique = member.gpus[0].clique;
  if (const auto usual = cliqueOf(member.partition, sound); clique != usual) {
    return fmt::format("its GPUs are in clique {}, and others of partition '{}' in {}", clique,
                       member.partition, usual.empty() ? "another" : "clique " + usual);
  }
  if (showsOwnId(member)) return {};
  for (const Member* other : sound) {
    if (other->partition != member.partition && cliqueOf(other->partition, sound) == clique) {
      return fmt::format("its GPUs belong in partition '{}', and share clique {} with '{}'",
                         member.partition, clique, other->partition);
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> gpuQuery() {
  // The status comes last, since it is free text.
  return {"nvidia-smi",
          "--query-gpu=platform.gpu_fabric_guid,fabric.clusterUuid,fabric.cliqueId,fabric.state,"
          "fabric.status",
          "--format=csv,noheader"};
}

std::optional<Guid> parseGuid(std::string_view text) {
  const bool hex = text.starts_with("0x");
  if (hex) text.remove_prefix(2);
  Guid guid = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), guid, hex ? 16 : 10);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return guid;
}

std::vector<Gpu> parseGpus(std::string_view output) {
  constexpr std::size_t kFields = 5;
  std::vector<Gpu> gpus;
  for (const auto& line : split(output, '\n')) {
    if (trimmed(line).empty()) continue;
    const auto fields = split(line, ',');
    if (fields.size() < kFields) {
      throw Error("nvidia-smi answered '" + printable(trimmed(line), 200) + "'");
    }
    Gpu gpu{.guid = parseGuid(trimmed(fields[0])).value_or(0),
            .state = shownValue(fields[3]),
            .status = shownValue(joined({fields.begin() + kFields - 1, fields.end()}, ",")),
            .cluster = lowercase(shownValue(fields[1])),
            .clique = shownValue(fields[2])};
    if (gpu.cluster.find_first_not_of("0-") == std::string::npos) gpu.cluster.clear();
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

std::string clusterOf(const std::vector<Member>& rack) {
  std::vector<std::string> clusters;
  for (const Member& member : rack) {
    if (!misfitAlone(member)) clusters.push_back(member.gpus[0].cluster);
  }
  return commonest(clusters);
}

std::map<std::string, Misfit> findMisfits(const std::vector<Member>& rack) {
  std::map<std::string, Misfit> misfits;
  const std::string cluster = clusterOf(rack);
  std::vector<const Member*> sound;
  for (const Member& member : rack) {
    if (auto alone = misfitAlone(member)) {
      misfits[member.tray] = std::move(*alone);
    } else if (member.gpus[0].cluster != cluster) {
      misfits[member.tray] = {
          fmt::format("its GPUs are in cluster {}, and others of its rack in {}",
                      member.gpus[0].cluster, cluster.empty() ? "another" : cluster),
          "check that its host address belongs to this rack, and that only one switch tray runs "
          "a controller"};
    } else if (member.id != kDefaultId && !member.partition.empty() &&
               member.gpus[0].clique == std::to_string(kDefaultId)) {
      misfits[member.tray] = {
          fmt::format("its GPUs belong in partition '{}', and show the default partition's clique",
                      member.partition),
          kCheckMembers, true};
    } else if (!member.partition.empty()) {
      sound.push_back(&member);
    }
  }
  for (const Member* member : sound) {
    if (auto finding = findingAmong(*member, sound); !finding.empty()) {
      misfits[member->tray] = {std::move(finding), kCheckMembers, true};
    }
  }
  return misfits;
}

}  // namespace rackform::nvlink
