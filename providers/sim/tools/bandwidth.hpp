#pragma once

// How fast a group of trays moves data. A group runs at its slowest member's pace.

#include <cstdint>

#include "providers/sim/tools/program.hpp"

namespace rackform::sim {

inline constexpr int kNvlinksPerGpu = 18;
inline constexpr int kDeadNvlinks = 6;
inline constexpr double kDeadNvlinkShare = 1 - 1.0 * kDeadNvlinks / kNvlinksPerGpu;

enum class Collective : std::uint8_t { AllReduce, AllGather, ReduceScatter, AllToAll };

/// True if the trays are in several racks, or were told not to use the NVLinks between them.
bool usesNetwork(const Invocation& call);

/// Whether NCCL finds no RDMA device that it may use on a tray, or on any tray of a job that needs
/// one.
bool usesSockets(const Invocation& call, const Tray& tray);
bool fallsBackToTcp(const Invocation& call);

/// The share of a sound fabric's bandwidth that NCCL gets. 0 if a port that it uses is up and
/// cannot reach its peers, which ends the job.
double fabricShare(const Invocation& call);

/// In GB/s, for the largest messages, without noise.
double busBandwidth(const Invocation& call, Collective collective);

/// How many times longer a GPU takes to compute than a healthy one.
double computeSlowdown(const Tray& tray, int gpu);

}  // namespace rackform::sim
