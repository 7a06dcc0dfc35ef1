#pragma once

// What the commands for the floor are about to do, and what they did.

#include <string>
#include <vector>

#include "cli/options.hpp"
#include "engine/workflows/floor/leaks.hpp"

namespace rackform::cli {

/// Some devices, and what happens to them. A line with no device is not shown in text.
struct ErrandLine {
  const char* key;  // In JSON.
  std::string label;
  floor::Names devices;
};

using ErrandLines = std::vector<ErrandLine>;

/// In the order in which it happens.
ErrandLines powerLines(const floor::PowerChoice& choice, const floor::PowerRequest& request);

/// The text of a JSON run goes to standard error if somebody is about to be asked.
void printErrandPlan(const std::string& heading, const ErrandLines& lines, const Plan& plan,
                     const Options& options);
/// The devices in trouble are taken out of the first line.
void printErrandResult(ErrandLines lines, const RunResult& result, const Options& options);

void printLeaks(const floor::Leaks& leaks, const floor::LeakResponse& response,
                const Inventory& inventory, const Options& options);

/// "rackform power on SITE DEVICES --sim", ready to paste.
std::string errandCommand(const Options& options, const std::string& verb,
                          const floor::Names& devices);

}  // namespace rackform::cli
