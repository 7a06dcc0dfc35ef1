#pragma once

// The steps that the engine owns, and what their arguments mean.

#include <optional>
#include <string>
#include <vector>

#include "engine/contract/change.hpp"

namespace rackform {

Step engineStep(const char* verb, std::string id, std::string summary);

/// Passes when enough of the devices have come through. Equal needs give equal IDs.
Step gateStep(const Need& need);
/// Empty for a gate that only waits, such as a wave's.
Need needOf(const Step& gate);

/// Such a gate goes by the steps that report its devices running, in whichever survey those come.
bool isSupplyGate(const Step& gate);
Step suppliesStep(const std::string& device);

/// For a visit whose devices each have an inner one, which is where canaries are counted.
void setHasTurns(Step& open);
bool hasTurns(const Step& open);

/// For a visit that rolls out only an image or settings. A node may fail to boot for many reasons
/// of its own, so the next takes a failed canary's place, up to the failure limit.
void setSparesCanary(Step& open);
bool sparesCanary(const Step& open);

/// The devices that a step erases, or that a survey's yields may.
std::vector<std::string> erasedBy(const Step& step);
void setErased(Step& survey, const std::vector<std::string>& devices);
/// Keeps one gate of each ID, and makes it wait for those of `steps` that change its devices.
void wireGates(std::vector<Step>& steps);

/// The devices that a survey reads. Its other targets are only drained and released.
void setMembers(Step& survey, const std::vector<std::string>& devices);
std::vector<std::string> membersOf(const Step& survey);
/// How many more may follow one another, as a device comes up layer by layer.
int surveysLeftAfter(const Step& survey);

std::string waveId(int wave);
/// A survey hands its wave on to the visit that it yields. -1 is none.
void setWave(Step& survey, int wave);
int waveOf(const Step& survey);

Step obstacleStep(const std::string& device, const Verdict& verdict);
Verdict verdictOf(const Step& obstacle);

}  // namespace rackform
