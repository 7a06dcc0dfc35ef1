# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: Fabric
metadata: {name: ib}
spec:
  type: infiniband # The GPUs' four rails.
  switch: qm9700
  capacity: 8 # Racks. Adding r003 moves no cable.
  infiniband:
    ufm:
      address: 127.24.0.1:18443
      token: {env: UFM_TOKEN}
    defaultMembership: limited
    partitions:
      training: {pkey: 0x101, members: role=compute}
---
apiVersion: rackform/v1
kind: Fabric
metadata: {name: nvlink}
spec:
  type: nvlink # A controller in each rack, with all 72 GPUs in one domain.
---
apiVersion: rackform/v1
kind: Fabric
metadata: {name: front}
spec:
  type: ethernet # Users and storage.
  switch: sn5600
  capacity: 6
  hostPorts: [ens6f0]
  ethernet:
    switches:
      front-leaf-01-[01-02]: 127.25.1.[1-2]:18765
      front-spine-[01-02]: 127.25.9.[1-2]:18765
    access: {password: {env: SWITCH_PASSWORD}}
    vlans:
      hosts: {id: 100, members: role=compute, gateway: 10.50.0.1/20}
      storage: {id: 200, members: role=compute, tagged: true}
