// The log of `python3 -m rackform_train`, as docs/training.md defines it.

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <set>

#include "engine/base/json.hpp"
#include "providers/sim/seeded.hpp"
#include "providers/sim/tools/bandwidth.hpp"
#include "providers/sim/tools/training_pace.hpp"

namespace rackform::sim {
namespace {

constexpr double kRanksMeetSeconds = 25;
constexpr double kCheckSteps = 0.3;  // What a check and a checkpoint cost, in steps.
constexpr double kCheckpointSteps = 4;
constexpr std::uint64_t kReportedMismatches = 16;

std::uint64_t windowEndAfter(std::uint64_t step) {
  return step + (step < 16 ? 1 : std::bit_floor(step) / 8);
}

/// One node's records.
class TrainingLog {
 public:
  TrainingLog(const Invocation& call, const TrainingPace& pace, Transcript& out)
      : call_(call),
        pace_(pace),
        out_(out),
        node_(json::serialize(json::string(call.tray().name))) {
    for (const Tray& tray : call.trays) corrupted_ |= tray.has(Trap::SilentCorruption);
  }

  double endOfStep(std::uint64_t step) const {
    const std::uint64_t checks = step / pace_.size.checkEvery;
    const std::uint64_t checkpoints = step / pace_.size.checkpointEvery;
    return kRanksMeetSeconds + pace_.seconds * static_cast<double>(step) +
           pace_.compute * (kCheckSteps * static_cast<double>(checks) +
                            kCheckpointSteps * static_cast<double>(checkpoints));
  }

  double length() const { return endOfStep(pace_.steps) + 2; }

  void writeLaunch() {
    record(0, "launch",
           fmt::format(R"("nodeRank":{},"nodes":{},"model":"{}","size":"{}")", call_.node,
                       call_.trays.size(), pace_.size.model, pace_.size.size));
  }

  void write() {
    writeLaunch();
    for (int gpu = 0; gpu < kTrayGpus; ++gpu) start(gpu);
    const std::set<std::uint64_t> checks = reportedChecks();
    const std::set<std::uint64_t> checkpoints = powersOfTwoTimes(pace_.size.checkpointEvery);
    std::set<std::uint64_t> windows{pace_.steps};
    for (std::uint64_t step = 1; step < pace_.steps; step = windowEndAfter(step))
      windows.insert(step);

    std::set<std::uint64_t> steps = windows;
    steps.insert(checks.begin(), checks.end());
    steps.insert(checkpoints.begin(), checkpoints.end());
    std::uint64_t from = 1;
    for (const std::uint64_t step : steps) {
      for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
        if (checks.contains(step)) check(gpu, step);
        if (checkpoints.contains(step)) checkpoint(gpu, step);
        if (windows.contains(step)) window(gpu, from, step);
      }
      if (windows.contains(step)) from = step + 1;
    }
    for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
      rankRecord(length(), "exit", gpu,
                 fmt::format(R"("step":{},"state":"done","code":0)", pace_.steps));
    }
    record(length(), "end", R"("result":"finished","restarts":0)");
  }

  /// Every rank dies at `seconds`: the weak GPU's of an error, and the others for want of it.
  void writeDeath(double seconds, bool ownGpu) {
    std::uint64_t step = 0;
    for (std::uint64_t stride = std::bit_floor(pace_.steps); stride > 0; stride /= 2) {
      if (endOfStep(step + stride) <= seconds) step += stride;
    }
    for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
      const bool own = ownGpu && gpu == weakGpuOf(call_.tray().name);
      rankRecord(
          seconds, "error", gpu,
          own ? R"("kind":"device","message":"CUDA error: uncorrectable ECC error encountered")"
              : R"("kind":"peer","message":"NCCL error: remote process exited")");
      rankRecord(
          seconds, "exit", gpu,
          fmt::format(R"("step":{},"state":"{}","code":1)", step, own ? "computing" : "waiting"));
    }
    record(seconds, "end", R"("result":"failed","restarts":0)");
  }

 private:
  std::set<std::uint64_t> powersOfTwoTimes(std::uint64_t interval) const {
    std::set<std::uint64_t> steps;
    for (std::uint64_t step = interval; step <= pace_.steps; step *= 2) steps.insert(step);
    return steps;
  }

  std::set<std::uint64_t> reportedChecks() const {
    const std::uint64_t every = pace_.size.checkEvery;
    std::set<std::uint64_t> steps = powersOfTwoTimes(every);
    steps.insert(pace_.steps);
    for (std::uint64_t count = 1; corrupted_ && count <= kReportedMismatches; ++count) {
      steps.insert(std::min(count * every, pace_.steps));
    }
    return steps;
  }

  std::uint64_t rankOf(int gpu) const { return call_.node * kTrayGpus + gpu; }

  void start(int gpu) {
    const TrainingSize& size = pace_.size;
    rankRecord(kRanksMeetSeconds, "start", gpu,
               fmt::format(R"("pid":{},"ranks":{},"device":"cuda","gpu":"{}","precision":"bf16",)"
                           R"("software":"simulated","parameters":{},"flopsPerToken":{},)"
                           R"("tokensPerStep":{},"step":0)",
                           4000 + gpu, call_.trays.size() * kTrayGpus, call_.tray().gpu().name,
                           size.parameters, size.flopsPerToken, size.tokensPerStep));
  }

  void window(int gpu, std::uint64_t from, std::uint64_t to) {
    const double jitter = call_.noise(to, 0.002);
    const double seconds = pace_.seconds * jitter;
    const double compute = pace_.compute * computeSlowdown(call_.tray(), gpu) * jitter *
                           call_.noise((rankOf(gpu) + 1) << 32U, 0.004);
    const std::uint64_t checks = to / pace_.size.checkEvery - (from - 1) / pace_.size.checkEvery;
    const double loss = 2.5 + 8.4 / std::sqrt(1 + static_cast<double>(from + to - 2) / 60);
    rankRecord(endOfStep(to), "steps", gpu,
               fmt::format(R"("from":{},"to":{},"seconds":{:.6f},"compute":{:.6f},"wait":{:.6f},)"
                           R"("loss":{:.4f},"checkSeconds":{:.4f})",
                           from, to, seconds, compute, seconds - compute, loss * jitter,
                           pace_.compute * kCheckSteps * static_cast<double>(checks)));
  }

  void check(int gpu, std::uint64_t step) {
    const std::string subject = std::to_string(step);
    const bool wrong = call_.tray().has(Trap::SilentCorruption, gpu);
    rankRecord(
        endOfStep(step), "check", gpu,
        fmt::format(R"("step":{},"gradients":"{:016x}","weights":"{:016x}","transfers":true)", step,
                    seeded(subject, wrong ? call_.tray().name : ""),
                    seeded(subject, "the weights")));
  }

  void checkpoint(int gpu, std::uint64_t step) {
    rankRecord(
        endOfStep(step), "checkpoint", gpu,
        fmt::format(R"("step":{},"seconds":{:.4f})", step, pace_.compute * kCheckpointSteps));
  }

  void rankRecord(double seconds, const char* type, int gpu, const std::string& members) {
    record(seconds, type, fmt::format(R"("rank":{},"attempt":0,{})", rankOf(gpu), members));
  }

  void record(double seconds, const char* type, const std::string& members) {
    out_.add(durationOf(seconds),
             fmt::format(R"(RACKFORM-TRAIN {{"v":1,"type":"{}","node":{},"t":{:.3f},{}}})"
                         "\n",
                         type, node_, seconds, members));
  }

  const Invocation& call_;
  const TrainingPace& pace_;
  Transcript& out_;
  std::string node_;
  bool corrupted_ = false;
};

Forecast runTraining(const Invocation& call, Transcript& out) {
  const auto pace = trainingPace(call);
  if (!pace) {
    out.add({}, "rackform_train: error: there is no such model or size\n");
    return {{}, 2};
  }
  TrainingLog log(call, *pace, out);
  if (fabricShare(call) == 0) {
    log.writeLaunch();
    log.writeDeath(kRanksMeetSeconds, false);
    return {durationOf(kRanksMeetSeconds), 1};
  }
  if (out.reaches({})) log.write();
  return {durationOf(log.length())};
}

Traps trainingExposes(const Invocation& call) {
  Traps traps{Trap::SlowGpu, Trap::SilentCorruption};
  if (usesNetwork(call)) traps.insert(Trap::TcpFallback);
  return traps;
}

std::string trainingLastWords(const Invocation& call, const Death& death) {
  const auto pace = trainingPace(call);
  if (!pace) return {};
  Transcript out(Duration::max());
  TrainingLog(call, *pace, out)
      .writeDeath(std::chrono::duration<double>(death.elapsed).count(),
                  death.xid && death.node == call.node);
  return out.text();
}

}  // namespace

Program trainingProgram() {
  return {.loadsGpus = alwaysLoads,
          .spansNodes = true,
          .exposes = trainingExposes,
          .run = runTraining,
          .lastWords = trainingLastWords};
}

}  // namespace rackform::sim
