#include "engine/domain/training/step_lines.hpp"

#include <string>

#include "engine/domain/training/log_text.hpp"

namespace rackform::training::logs {
namespace {

/// The 100 of "iteration 25/ 100".
std::optional<int> lastIterationOf(std::string_view line) {
  const auto at = line.find("iteration ");
  return at == std::string_view::npos ? std::nullopt : countAfter(line.substr(at, 40), "/");
}

std::optional<StepLine> megatronStep(std::string_view line) {
  if (mentions(line, "MODEL_TFLOP/s/GPU") && mentions(line, "Step Time :")) {
    return StepLine{.seconds = numberAfter(line, "Step Time :"),
                    .tflops = numberAfter(line, "GPU utilization:")};
  }
  constexpr std::string_view kElapsed = "elapsed time per iteration (ms):";
  if (!mentions(line, kElapsed)) return std::nullopt;
  StepLine step{.step = countAfter(line, "iteration "),
                .lastStep = lastIterationOf(line),
                .seconds = numberAfter(line, kElapsed),
                .loss = numberAfter(line, "lm loss:"),
                .nanCounted = countAfter(line, "number of nan iterations:") > 0,
                .tflops = numberAfter(line, "(TFLOP/s/GPU):"),
                .batch = countAfter(line, "global batch size:"),
                .sequence = countAfter(line, "actual seqlen:"),
                .timestamp = timestampIn(line)};
  if (step.seconds) *step.seconds /= 1000;
  if (!step.tflops) step.tflops = numberAfter(line, "TFLOPs:");
  return step;
}

// Python writes NaN into its JSON, which no JSON parser takes, so DLLogger's is read as text.
std::optional<StepLine> nemoStep(std::string_view line) {
  if (mentions(line, "\"train_step_timing in s\":")) {
    return StepLine{.step = countAfter(line, "\"step\":"),
                    .seconds = numberAfter(line, "\"train_step_timing in s\":"),
                    .loss = numberAfter(line, "\"reduced_train_loss\":"),
                    .timestamp = numberAfter(line, "\"timestamp\":")};
  }
  if (!mentions(line, "| train_step_timing in s:")) return std::nullopt;
  StepLine step{.step = countAfter(line, "global_step:"),
                .seconds = numberAfter(line, "train_step_timing in s:"),
                .loss = numberAfter(line, "reduced_train_loss:"),
                .tokensPerGpu = numberAfter(line, "tokens_per_sec_per_gpu:"),
                .tflops = numberAfter(line, "TFLOPS_per_GPU:"),
                .batch = countAfter(line, "global_batch_size:"),
                .timestamp = timestampIn(line)};
  // An iteration counts from the start of its epoch.
  if (step.step == countAfter(line, "iteration ")) step.lastStep = lastIterationOf(line);
  return step;
}

std::optional<StepLine> torchtitanStep(std::string_view coloured) {
  if (!mentions(coloured, "tps:") || !mentions(coloured, "step:") || !mentions(coloured, "loss:")) {
    return std::nullopt;
  }
  const auto line = withoutColours(coloured);
  if (mentions(line, "validate step:")) return std::nullopt;
  return StepLine{.step = countAfter(line, "step:"),
                  .loss = numberAfter(line, "loss:"),
                  .tokensPerGpu = numberAfter(line, "tps:"),
                  .tflops = numberAfter(line, "tflops:"),
                  .mfuPercent = numberAfter(line, "mfu:"),
                  .timestamp = timestampIn(line)};
}

}  // namespace

std::optional<StepLine> stepLineOf(Tool tool, std::string_view line) {
  if (tool == Tool::Megatron) return megatronStep(line);
  return tool == Tool::Nemo ? nemoStep(line) : torchtitanStep(line);
}

void readPreamble(Tool tool, std::string_view line, Preamble& preamble, RunRecord& run) {
  const auto take = [&](int& field, std::string_view label) {
    const auto count = countAfter(line, label);
    field = count.value_or(field);
    preamble.seen = preamble.seen || count;
  };
  if (tool == Tool::Megatron && mentions(line, " ....")) {
    take(run.gpus, " world_size ");
    take(run.sequence, " seq_length ");
    take(run.layers, " num_layers ");
    if (mentions(line, " fp8 ..") && !mentions(line, "None")) run.precision = "fp8";
  } else if (tool == Tool::Nemo && mentions(line, "\"PARAMETER\"")) {
    take(run.batch, "\"cfg/global_batch_size\":");
    take(run.sequence, "\"cfg/encoder_seq_length\":");
    take(run.layers, "\"cfg/num_layers\":");
    if (mentions(line, "\"cfg/fp8\": true")) run.precision = "fp8";
  } else if (tool == Tool::Torchtitan && mentions(line, "Trainer is initialized with")) {
    take(run.batch, "global batch size");
    take(run.sequence, "sequence length");
    preamble.lastStep = countAfter(line, "total steps");
  }
}

}  // namespace rackform::training::logs
