#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rackform {

/// A bandwidth that others measured on healthy hardware.
struct PublishedBandwidth {
  double gigabytesPerSecond = 0;
  std::optional<double> floor;  // Left out, a fixed share of the figure.
  std::string source;
};

/// The bus bandwidth of a collective at 8 GiB or more, and the shapes that it speaks for.
struct CollectiveFigure {
  std::string collective;
  int minGpus = 0;
  int maxGpus = 0;
  int racks = 0;  // 0 for any number.
  bool nvlinkAcrossNodes = true;
  double trayGbps = 0;  // All of a tray's ports together; 0 if no traffic used them.
  PublishedBandwidth bandwidth;
};

/// What a healthy GPU of one model shows. A figure of 0 is not known.
struct GpuModel {
  std::string name;                          // "gb200"
  std::string digest;                        // Changes when a threshold does.
  std::map<std::string, double> peakTflops;  // Dense, by precision: "bf16", "fp8", "nvfp4".
  /// By the model of rackform's own training job, "dense" or "moe": the least BF16 MFU, from 0
  /// to 1.
  std::map<std::string, double> trainingMfuFloors;

  int gpusPerTray = 0;
  int portsPerTray = 0;  // The usual scale-out ports of a tray.
  double portGbps = 0;
  /// The slot of each tray that shares NVLink, by tray index. Empty if NVLink ends at the tray.
  std::vector<int> traySlots;

  int memoryMiB = 0;
  int nvlinks = 0;
  double nvlinkGBps = 0;    // Of one link, one way.
  double hostLinkGBps = 0;  // One way.
  /// By "host", "peer" and "local": a copy to or from the host, to another GPU, and within one.
  std::map<std::string, PublishedBandwidth> copies;
  std::vector<CollectiveFigure> collectives;
};

}  // namespace rackform
