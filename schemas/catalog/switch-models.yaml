# From NVIDIA's hardware manuals and DGX SuperPOD reference architectures.
apiVersion: rackform/v1
kind: SwitchModel
metadata: {name: qm9700}
spec: {medium: infiniband, cages: 32, cageGbps: 800, portGbps: [400], twoTierRacks: 8}
---
apiVersion: rackform/v1
kind: SwitchModel
metadata: {name: q3400}
spec: {medium: infiniband, cages: 72, cageGbps: 1600, portGbps: [800]}
---
apiVersion: rackform/v1
kind: SwitchModel
metadata: {name: sn5600}
spec: {medium: ethernet, cages: 64, cageGbps: 800, portGbps: [400, 200, 800]}
---
apiVersion: rackform/v1
kind: SwitchModel
metadata: {name: sn5610}
spec: {medium: ethernet, cages: 64, cageGbps: 800, portGbps: [400, 200, 800]}
