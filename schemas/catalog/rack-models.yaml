# Slots are numbered as the cable cartridge reports them. Real trays have shown slots 1, 24, 25
# and 27; the others are inferred from those.
apiVersion: rackform/v1
kind: RackModel
metadata: {name: gb200-nvl72}
spec:
  nvlinkTopology: gb200_nvl72r1_c2g4_topology
  compute:
    count: 18
    slots: [1, 2, 3, 4, 5, 6, 7, 8, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
    gpusPerTray: 4
    gpu: gb200
    builder: nvidia-gb200
  switches:
    count: 9
    slots: [9, 10, 11, 12, 13, 14, 15, 16, 17]
  powerShelves:
    count: 8
  dpus:
    count: 36
---
apiVersion: rackform/v1
kind: RackModel
metadata: {name: gb300-nvl72}
spec:
  nvlinkTopology: gb300_nvl72r1_c2g4_topology
  compute:
    count: 18
    slots: [1, 2, 3, 4, 5, 6, 7, 8, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]
    gpusPerTray: 4
    gpu: gb300
    builder: supermicro-gb300
  switches:
    count: 9
    slots: [9, 10, 11, 12, 13, 14, 15, 16, 17]
  powerShelves:
    count: 8
  dpus:
    count: 18
