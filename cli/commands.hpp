#pragma once

// Each returns the exit code, or throws what main() prints as an error.

#include "cli/options.hpp"

namespace rackform::cli {

int runInit(const Options& options);
int runValidate(const Options& options);
int runDiscover(const Options& options);
int runPlan(const Options& options);
int runApply(const Options& options);
int runStatus(const Options& options);
int runExplain(const Options& options);
int runGraph(const Options& options);
int runHold(const Options& options);
int runRelease(const Options& options);
int runAccept(const Options& options);
int runBurnIn(const Options& options);
int runQuarantine(const Options& options);
int runJudge(const Options& options);
int runReport(const Options& options);
int runImport(const Options& options);
int runFirmware(const Options& options);
int runServe(const Options& options);
int runPowerOn(const Options& options);
int runPowerOff(const Options& options);
int runPowerCycle(const Options& options);
int runBmcReset(const Options& options);
int runLocate(const Options& options);
int runConsole(const Options& options);
int runRetry(const Options& options);
int runLogs(const Options& options);
int runSim(const Options& options);

}  // namespace rackform::cli
