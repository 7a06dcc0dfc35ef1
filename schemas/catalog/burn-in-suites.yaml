# Evidence is kept for each stage, so a name has one definition in all of these suites.
apiVersion: rackform/v1
kind: BurnInSuite
metadata: {name: quick} # About 10 minutes.
spec:
  stages:
    - {name: nvidia-smi, check: nvidia-smi}
    - {name: nvlink, check: nvlink}
    - {name: ibstat, check: ibstat}
    - {name: dcgm-1, check: dcgm, level: 1}
    - {name: tray-all-reduce, check: nccl, collective: all-reduce}
    - {name: tray-training, check: training, model: dense, size: tray, duration: 3m}
    - {name: rack-nvidia-smi, check: nvidia-smi, scope: rack}
    - {name: rack-all-reduce, check: nccl, scope: rack, collective: all-reduce}
    - {name: fabric-all-reduce, check: nccl, scope: fabric, collective: all-reduce}
    - {name: closing-xid, check: xid}
---
apiVersion: rackform/v1
kind: BurnInSuite
metadata: {name: standard} # About an hour and a half.
spec:
  stages:
    - {name: nvidia-smi, check: nvidia-smi}
    - {name: nvlink, check: nvlink}
    - {name: ibstat, check: ibstat}
    - {name: dcgm-1, check: dcgm, level: 1}
    - {name: dcgm-3, check: dcgm, level: 3}
    - {name: nvbandwidth, check: nvbandwidth}
    - {name: fio, check: fio, duration: 1m}
    - {name: tray-all-reduce, check: nccl, collective: all-reduce}
    - {name: tray-training, check: training, model: dense, size: tray, duration: 3m}
    - {name: rack-nvidia-smi, check: nvidia-smi, scope: rack}
    - {name: rack-all-reduce, check: nccl, scope: rack, collective: all-reduce}
    - {name: rack-all-to-all, check: nccl, scope: rack, collective: all-to-all}
    - {name: rack-training, check: training, scope: rack, model: moe, size: rack, duration: 20m}
    - {name: ib-write-bw, check: ib-write-bw, scope: fabric, duration: 10s}
    - {name: fabric-all-reduce, check: nccl, scope: fabric, collective: all-reduce}
    - {name: fabric-all-to-all, check: nccl, scope: fabric, collective: all-to-all}
    - {name: site-all-reduce, check: nccl, scope: site, collective: all-reduce}
    - {name: site-training, check: training, scope: site, model: dense, size: tray, duration: 30m}
    - {name: closing-nvidia-smi, check: nvidia-smi}
    - {name: closing-xid, check: xid}
---
apiVersion: rackform/v1
kind: BurnInSuite
metadata: {name: soak} # About a day.
spec:
  stages:
    - {name: nvidia-smi, check: nvidia-smi}
    - {name: nvlink, check: nvlink}
    - {name: ibstat, check: ibstat}
    - {name: dcgm-1, check: dcgm, level: 1}
    - {name: dcgm-3, check: dcgm, level: 3}
    - {name: nvbandwidth, check: nvbandwidth}
    - {name: fio, check: fio, duration: 1m}
    - {name: tray-all-reduce, check: nccl, collective: all-reduce}
    - {name: tray-training, check: training, model: dense, size: tray, duration: 3m}
    - {name: rack-nvidia-smi, check: nvidia-smi, scope: rack}
    - {name: rack-all-reduce, check: nccl, scope: rack, collective: all-reduce}
    - {name: rack-all-to-all, check: nccl, scope: rack, collective: all-to-all}
    - {name: rack-training, check: training, scope: rack, model: moe, size: rack, duration: 20m}
    - {name: ib-write-bw, check: ib-write-bw, scope: fabric, duration: 10s}
    - {name: fabric-all-reduce, check: nccl, scope: fabric, collective: all-reduce}
    - {name: fabric-all-to-all, check: nccl, scope: fabric, collective: all-to-all}
    - {name: site-all-reduce, check: nccl, scope: site, collective: all-reduce}
    - {name: site-training, check: training, scope: site, model: dense, size: tray, duration: 30m}
    - {name: rack-soak, check: training, scope: rack, model: moe, size: rack, duration: 8h}
    - {name: site-soak, check: training, scope: site, model: dense, size: tray, duration: 12h}
    - {name: closing-nvidia-smi, check: nvidia-smi}
    - {name: closing-xid, check: xid}
