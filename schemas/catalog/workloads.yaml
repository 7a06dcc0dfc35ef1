# Shapes are those of pytorch/torchtitan's models; activeBillions is worked out from them.
# MLPerf's results are in mlcommons/training_results_v5.0 and _v5.1, and in a fork of _v6.0. Scores,
# median steps and tokens/s/GPU were recomputed from those logs, except where a comment or the
# source says otherwise. Megatron-Bridge's are from docs/performance-summary.md in its repository.
apiVersion: rackform/v1
kind: Workload
metadata: {name: llama31-8b}
spec:
  shape: {activeBillions: 7.505, layers: 32, heads: 32, headSize: 128, sequence: 8192}
  mlperf: {benchmark: llama31_8b, runs: 10}
  published:
    - source: MLPerf Training v5.1, NVIDIA
      gpu: gb200
      gpus: 72
      minutes: 15.02
      batch: 36
      stepSeconds: 0.1711
      tokensPerSecondPerGpu: 23940
    - source: MLPerf Training v5.1, NVIDIA
      gpu: gb300
      gpus: 72
      minutes: 12.98
      batch: 36
      stepSeconds: 0.1479
      tokensPerSecondPerGpu: 27690
    - source: MLPerf Training v6.0, CoreWeave, as the press reported it
      gpu: b200
      gpus: 64
      minutes: 16.54
---
apiVersion: rackform/v1
kind: Workload
metadata: {name: llama31-405b}
spec:
  shape: {activeBillions: 403.75, layers: 126, heads: 128, headSize: 128, sequence: 8192}
  mlperf: {benchmark: llama31_405b, runs: 3}
  published:
    - source: MLPerf Training v5.0, CoreWeave
      gpu: gb200
      gpus: 512
      minutes: 121.09
      batch: 896
      stepSeconds: 19.31
      tokensPerSecondPerGpu: 742
    - source: MLPerf Training v5.0, CoreWeave
      gpu: gb200
      gpus: 1536
      minutes: 42.46
      batch: 1152
      stepSeconds: 8.505
      tokensPerSecondPerGpu: 722
    - source: MLPerf Training v5.0, CoreWeave
      gpu: gb200
      gpus: 2496
      minutes: 27.33
      batch: 1248
      stepSeconds: 5.827
      tokensPerSecondPerGpu: 703
    - source: MLPerf Training v5.1, NVIDIA
      gpu: gb200
      gpus: 5120
      minutes: 10.00
      batch: 1280
      stepSeconds: 2.228
      tokensPerSecondPerGpu: 919
    - source: MLPerf Training v5.1, NVIDIA
      gpu: gb300
      gpus: 512
      minutes: 64.61
      batch: 1152
      stepSeconds: 13.15
      tokensPerSecondPerGpu: 1402
    - source: MLPerf Training v6.0, CoreWeave, as the press reported it
      gpu: gb300
      gpus: 4096
      minutes: 9.77
---
apiVersion: rackform/v1
kind: Workload
metadata: {name: deepseek-v3}
spec:
  shape:
    activeBillions: 36.6
    layers: 61
    heads: 128
    headSize: 192
    valueHeadSize: 128
    sequence: 4096
  mlperf: {benchmark: deepseekv3_671b, runs: 3}
  published:
    - source: NVIDIA's Megatron-Bridge performance summary, MXFP8
      gpu: gb200
      gpus: 256
      tokensPerSecondPerGpu: 4912
    - source: NVIDIA's Megatron-Bridge performance summary, MXFP8
      gpu: gb300
      gpus: 256
      tokensPerSecondPerGpu: 6288
    - source: MLPerf Training v6.0, CoreWeave
      gpu: gb300
      gpus: 2048
      minutes: 5.54  # As published. This step time and the next are approximate.
      batch: 16384
      stepSeconds: 6.2
      tokensPerSecondPerGpu: 5290
    - source: MLPerf Training v6.0, CoreWeave, as the press reported it
      gpu: gb300
      gpus: 4096
      minutes: 3.09
    - source: MLPerf Training v6.0, CoreWeave
      gpu: gb300
      gpus: 8192
      minutes: 2.02
      batch: 16384
      stepSeconds: 1.67
      tokensPerSecondPerGpu: 4900
---
apiVersion: rackform/v1
kind: Workload
metadata: {name: gpt-oss-20b}
spec:
  shape:
    activeBillions: 3.61
    layers: 24
    heads: 64
    headSize: 64
    sequence: 8192  # Unconfirmed. A log's own is used where it has one.
    windowedLayers: 12
    window: 128
  mlperf: {benchmark: gpt_oss_20b, runs: 10}
  published:
    - source: MLPerf Training v6.0, CoreWeave, as the press reported it
      gpu: b200
      gpus: 64
      minutes: 26.98
