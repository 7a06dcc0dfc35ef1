# docs/checks.md says how these figures become floors, and where those without a source are from.
# The trainingMfuFloors are ours and have not been measured on a GPU, so they are low.
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: gb200}
x-sources:
  - &oracle Oracle's GB200 quickstart
  - &coreweave CoreWeave's nccl-tests README
  - &azure Azure's GB300 baseline
spec:
  peakTflops: {bf16: 2450, fp8: 4900, nvfp4: 9800}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 4
  portsPerTray: 4
  portGbps: 400
  traySlots: [1, 2, 3, 4, 5, 6, 7, 8, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
  memoryMiB: 189471
  nvlinks: 18
  nvlinkGBps: 50
  hostLinkGBps: 225
  copies:
    host: {GBps: 200, source: *oracle}
    peer: {GBps: 768, source: *oracle}
    local: {GBps: 3270, source: *oracle}
  collectives:
    - {collective: all-reduce, gpus: 4, racks: 1, GBps: 663, source: *oracle}
    - {collective: all-reduce, gpus: 64, maxGpus: 72, racks: 1, GBps: 840, source: *coreweave}
    - {collective: all-reduce, gpus: 128, maxGpus: 144, racks: 2, trayGbps: 1600, GBps: 800,
       source: *oracle}
    - {collective: all-reduce, gpus: 192, maxGpus: 216, racks: 3, trayGbps: 1600, GBps: 750,
       source: *oracle}
    - {collective: all-reduce, gpus: 1280, maxGpus: 1440, racks: 20, trayGbps: 1600, GBps: 405,
       source: *coreweave}
    - {collective: all-reduce, gpus: 8, maxGpus: 144, nvlinkAcrossNodes: false, trayGbps: 1600,
       GBps: 200, floor: 150, source: *azure}
    - {collective: all-to-all, gpus: 4, racks: 1, GBps: 615, source: *oracle}
    - {collective: all-to-all, gpus: 64, maxGpus: 72, racks: 1, GBps: 620, source: *oracle}
    # Healthy fabrics differ widely in these, so their floors are half.
    - {collective: all-to-all, gpus: 128, maxGpus: 144, racks: 2, trayGbps: 1600, GBps: 90,
       floor: 45, source: *oracle}
    - {collective: all-to-all, gpus: 192, maxGpus: 216, racks: 3, trayGbps: 1600, GBps: 62,
       floor: 31, source: *oracle}
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: gb300}
x-sources:
  - &oracle Oracle's GB300 quickstart
  - &azure Azure's GB300 baseline
spec:
  peakTflops: {bf16: 2450, fp8: 4900, nvfp4: 14700}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 4
  portsPerTray: 4
  portGbps: 800
  traySlots: [1, 2, 3, 4, 5, 6, 7, 8, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
  memoryMiB: 284208
  nvlinks: 18
  nvlinkGBps: 50
  hostLinkGBps: 225
  copies:
    host: {GBps: 210, source: *oracle}
    peer: {GBps: 769, source: *oracle}
    local: {GBps: 3310, source: *oracle}
  collectives:
    - {collective: all-reduce, gpus: 4, racks: 1, GBps: 685, source: *oracle}
    - {collective: all-reduce, gpus: 8, racks: 1, GBps: 840, source: *oracle}
    - {collective: all-reduce, gpus: 64, maxGpus: 68, racks: 1, GBps: 930, source: *oracle}
    - {collective: all-reduce, gpus: 72, racks: 1, GBps: 937, source: *azure}
    - {collective: all-reduce, gpus: 128, maxGpus: 144, racks: 2, trayGbps: 3200, GBps: 739,
       source: *oracle}
    - {collective: all-reduce, gpus: 8, maxGpus: 144, nvlinkAcrossNodes: false, trayGbps: 1600,
       GBps: 200, floor: 150, source: *azure}
    - {collective: all-to-all, gpus: 4, racks: 1, GBps: 615, source: *oracle}
    - {collective: all-to-all, gpus: 8, racks: 1, GBps: 660, source: *oracle}
    - {collective: all-to-all, gpus: 64, maxGpus: 72, racks: 1, GBps: 667, source: *oracle}
    - {collective: all-to-all, gpus: 128, maxGpus: 144, racks: 2, trayGbps: 3200, GBps: 48,
       source: *oracle}
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: b200}
spec:
  peakTflops: {bf16: 2250, fp8: 4500, nvfp4: 9000}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 8
  portsPerTray: 8
  portGbps: 400
  nvlinks: 18
  nvlinkGBps: 50
  hostLinkGBps: 63
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: b300}
spec:
  peakTflops: {bf16: 2250, fp8: 4500, nvfp4: 13500}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 8
  portsPerTray: 8
  portGbps: 800
  nvlinks: 18
  nvlinkGBps: 50
  hostLinkGBps: 63
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: h100}
spec:
  peakTflops: {bf16: 989, fp8: 1979}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 8
  portsPerTray: 8
  portGbps: 400
  nvlinks: 18
  nvlinkGBps: 25
  hostLinkGBps: 63
  collectives:
    # The figure needs NVLink SHARP, which a healthy host may lack, so the floor is two thirds.
    - {collective: all-reduce, gpus: 8, racks: 1, GBps: 480, floor: 320,
       source: NVIDIA's dgxc-benchmarking}
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: h200}
spec:
  peakTflops: {bf16: 989, fp8: 1979}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 8
  portsPerTray: 8
  portGbps: 400
  memoryMiB: 143771
  nvlinks: 18
  nvlinkGBps: 25
  hostLinkGBps: 63
---
apiVersion: rackform/v1
kind: GpuModel
metadata: {name: a100}
x-sources:
  - &superbench SuperBench's test data
spec:
  peakTflops: {bf16: 312}
  trainingMfuFloors: {dense: 0.10, moe: 0.02}
  gpusPerTray: 8
  portsPerTray: 8
  portGbps: 200
  nvlinks: 12
  nvlinkGBps: 25
  hostLinkGBps: 31.5
  collectives:
    - {collective: all-reduce, gpus: 8, racks: 1, GBps: 235, source: *superbench}
    - {collective: all-gather, gpus: 8, racks: 1, GBps: 223, source: *superbench}
    - {collective: all-to-all, gpus: 8, racks: 1, GBps: 224, source: *superbench}
