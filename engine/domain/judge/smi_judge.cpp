#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/smi_health.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr std::size_t kLargestSmiXml = std::size_t{2} << 20U;  // Eight GPUs take a tenth of it.
constexpr std::size_t kMostNamedGpus = 32;

class NvidiaSmiJudge final : public ToolJudge {
 public:
  NvidiaSmiJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::NvidiaSmi, Reads::Lines, catalog, expected) {}

 private:
  struct Shared {
    Finding finding;
    std::vector<std::string> gpus;
  };

  void readLine(std::string_view line, bool whole) override {
    if (xml_) return readXml(line, whole);
    if (has(line, "<nvidia_smi_log>")) {
      endListing();
      xml_.emplace();
      readXml(line.substr(line.find("<nvidia_smi_log>")), whole);
    } else if (has(line, "==NVSMI LOG==")) {
      endListing();
      text_.emplace();
    } else if (readComplaint(line)) {
      listed_ = true;
    } else if (line.starts_with("GPU ") && has(line, " (UUID: ")) {
      if (!links_) endListing();
      endLinks(false);
      links_ = {.label = printable(before(line.substr(4), ":"), 8),
                .name = excerpt(before(after(line, ": "), " (UUID"))};
    } else if (text_) {
      text_->read(line, whole, sink_);
    } else if (links_) {
      if (!whole && !has(line, "GB/s") && !has(line, "inactive") && !trimmed(line).empty()) {
        links_->unreadable = true;
      }
      links_->read(line);
    } else if (csv_) {
      csv_->read(line, whole, sink_);
    } else if (SmiCsv::isHeader(line)) {
      csv_.emplace(line);
    }
  }

  void readXml(std::string_view line, bool whole) {
    const bool last = has(line, "</nvidia_smi_log>");
    if ((whole || last) && xml_->size() < kLargestSmiXml) xml_->append(trimmed(line));
    if (last) endListing();
  }

  /// What nvidia-smi says in place of a listing.
  bool readComplaint(std::string_view line) {
    if (line.empty() || line.front() < 'F' || line.front() > 'U') return false;
    if (has(line, "Unable to determine the device handle")) {
      prove(excerpt(line), "restart the host; if it recurs, return the tray");
    } else if (hasAny(line, {"NVIDIA-SMI has failed", "Failed to initialize NVML"})) {
      report(Grade::Configuration, excerpt(line), "install or reload the driver");
    } else if (has(line, "No devices were found")) {
      report(expected().gpusPerNode > 0 ? Grade::Hardware : Grade::Unmeasured, "no GPU was found",
             "look for the cause in the kernel log");
    } else {
      return false;
    }
    return true;
  }

  void takeGpu(const SmiReading& gpu) {
    const GpuModel* const model = checkModel(gpu.label, gpu[SmiField::Name]);
    share(gpu.label, examineGpu(gpu, model, expected(), tally()));
    if (temperatures_.size() < kMostNamedGpus && !gpu[SmiField::Temperature].empty()) {
      temperatures_.emplace_back(firstWord(gpu[SmiField::Temperature]));
    }
    const auto& uuid = gpu[SmiField::ClusterUuid];
    // Nothing is declared for a file, but a GPU that is built for a rack belongs in its fabric.
    if (node().empty() && !expected().nvlinkDomain && model != nullptr &&
        !model->traySlots.empty() && gpu[SmiField::FabricState] == "Completed" && !uuid.empty()) {
      if (uuid.find_first_not_of("0-") == std::string::npos) {
        share(gpu.label, {{Grade::Configuration, "in no NVLink domain: the cluster UUID is zero"}});
      } else if (trayDomains_.size() < kMostNamedGpus) {
        trayDomains_.insert(fmt::format("cluster {}, clique {}", uuid, gpu[SmiField::Clique]));
      }
    }
    if (gpu[SmiField::FabricState] != "Completed" ||
        uuid.find_first_not_of("0-") == std::string::npos ||
        domains_.size() >= Tally::kMostEntries) {
      return;
    }
    auto& members = domains_[fmt::format("cluster {}, clique {}", uuid, gpu[SmiField::Clique])];
    if (members.empty() || members.back() != node()) members.push_back(node());
  }

  /// Null if the GPU is not in the catalog. Early drivers gave no name, so the expected one stands.
  const GpuModel* checkModel(const std::string& label, const std::string& name) {
    tally().fact("gpu", name);
    const GpuModel* const wanted = catalog().findGpu(expected().gpuModel);
    if (name.empty() || name == "NVIDIA Graphics Device") return wanted;
    const GpuModel* const shown = catalog().findGpu(name);
    if (wanted != nullptr && shown != wanted) {
      share(label, {{Grade::Configuration,
                     fmt::format("{}, not the declared {}", name, wanted->name),
                     {},
                     "correct the rack's model, or the host's address"}});
    }
    return shown;
  }

  void share(const std::string& gpu, std::vector<Finding> findings) {
    for (auto& finding : findings) {
      auto same = std::ranges::find_if(
          shared_, [&](const Shared& known) { return known.finding.text == finding.text; });
      if (same == shared_.end()) {
        if (shared_.size() == Tally::kMostFindings) reportShared();
        same = shared_.insert(shared_.end(), {std::move(finding)});
      }
      if (same->gpus.size() < kMostNamedGpus && std::ranges::count(same->gpus, gpu) == 0) {
        same->gpus.push_back(gpu);
      }
    }
  }

  void reportShared() {
    for (auto& [finding, gpus] : shared_) {
      finding.text =
          fmt::format("GPU{} {}: {}", gpus.size() > 1 ? "s" : "", joined(gpus, ","), finding.text);
      finding.node = node();
      tally().add(std::move(finding));
    }
    shared_.clear();
  }

  /// False if the output may have been cut off within that GPU.
  bool endLinks(bool last) {
    if (!links_) return true;
    const auto gpu = *std::exchange(links_, std::nullopt);
    auto findings = examineNvlinks(gpu, checkModel(gpu.label, gpu.name), last, tally());
    const bool whole = std::ranges::count(findings, Grade::Unmeasured, &Finding::grade) == 0;
    share(gpu.label, std::move(findings));
    if (linkedGpus_.size() < Tally::kMostEntries) linkedGpus_.insert(gpu.label);
    return whole;
  }

  void endListing() {
    if (xml_) judgeListing(readSmiXml(std::move(*xml_), sink_));
    if (text_) judgeListing(text_->end(sink_));
    if (csv_) judgeListing(csv_->end());
    if (links_) {
      const bool whole = endLinks(true);
      judgeListing({.listed = static_cast<int>(linkedGpus_.size()), .cutOff = !whole});
    }
    xml_.reset();
    text_.reset();
    csv_.reset();
    linkedGpus_.clear();
  }

  void judgeListing(const SmiListing& listing) {
    listed_ = true;
    reportShared();
    tally().fact("driver", listing.driver);
    tally().fact("temperatures", joined(std::exchange(temperatures_, {}), ","));
    // Only a header shows that the GPUs are those of one tray.
    if (const auto domains = std::exchange(trayDomains_, {});
        domains.size() > 1 && listing.attached) {
      report(Grade::Configuration,
             fmt::format("the GPUs' NVLink domains differ: {}", fmt::join(domains, "; ")),
             "check the NVLink partitions");
    }
    const int count = listing.attached.value_or(listing.listed);
    if (listing.listed < count) {
      return report(Grade::Unmeasured, fmt::format("the header says {}, but the output stops at {}",
                                                   counted(count, "GPU"), listing.listed));
    }
    if (listing.cutOff) return report(Grade::Unmeasured, "the output is cut off or damaged");
    if (listing.listed == 0 && !listing.attached) {
      return report(Grade::Unmeasured, "the output lists no GPU");
    }
    const int wanted = expected().gpusPerNode;
    Metric gpus{"gpus", 1.0 * count};
    if (wanted > 0) gpus.floor = wanted;
    if (wanted == 0) tally().notTested("that no GPU is missing: their number is not declared");
    tally().lowest(std::move(gpus));
    const auto text = fmt::format("{} where {} are expected", counted(count, "GPU"), wanted);
    if (count < wanted) {
      report(Grade::Hardware, text, "look for the cause in the kernel log");
    } else if (count == 0) {
      report(Grade::Unmeasured, "the output lists no GPU");
    } else if (wanted > 0 && count > wanted) {
      report(Grade::Configuration, text, "correct the rack's model");
    }
  }

  void endNode() override {
    endListing();
    if (!std::exchange(listed_, false)) reportNothing("listing of GPUs");
  }

  /// Those outside the largest domain are the odd ones. If two are as large, none can be named.
  void conclude() override {
    if (!expected().nvlinkDomain || domains_.size() < 2) return;
    const auto size = [](const auto& domain) { return domain.second.size(); };
    const auto usual = std::ranges::max_element(domains_, {}, size);
    const char* const action =
        "check the NVLink partitions, and that the hosts' addresses are right";
    if (nodes().size() > 1 && std::ranges::count(domains_, size(*usual), size) > 1) {
      std::vector<std::string> parts;
      parts.reserve(domains_.size());
      for (const auto& [domain, members] : domains_) {
        parts.push_back(fmt::format("{} in {}", joined(members, ","), domain));
      }
      return tally().add({Grade::Configuration,
                          "the NVLink domains differ: " + printable(joined(parts, "; "), 1000),
                          {},
                          action});
    }
    for (const auto& [domain, members] : domains_) {
      if (domain == usual->first) continue;
      for (const auto& member : members) {
        tally().add(
            {Grade::Configuration,
             fmt::format("GPUs are in {}, apart from the others in {}", domain, usual->first),
             member, action});
      }
    }
  }

  const SmiSink sink_ = [this](const SmiReading& gpu) { takeGpu(gpu); };
  std::optional<std::string> xml_;
  std::optional<SmiText> text_;
  std::optional<SmiCsv> csv_;
  std::optional<NvlinkStatus> links_;
  std::set<std::string> linkedGpus_;
  std::set<std::string> trayDomains_;
  bool listed_ = false;
  std::vector<Shared> shared_;
  std::vector<std::string> temperatures_;
  std::map<std::string, std::vector<std::string>> domains_;
};

}  // namespace

std::unique_ptr<Judge> makeNvidiaSmiJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<NvidiaSmiJudge>(catalog, expected);
}

}  // namespace rackform::judging
