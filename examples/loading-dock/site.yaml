# yaml-language-server: $schema=../../schemas/rackform.json
#
# A site whose racks arrive with a spreadsheet, no addresses and no operating system. In a copy:
#   rackform import . delivery-1.csv
#   rackform apply . --sim --allow-erase r001
apiVersion: rackform/v1
kind: Site
metadata: {name: loading-dock}
spec:
  bmc: {password: {env: BMC_PASSWORD}}
  nvos: {password: {env: NVOS_PASSWORD}}
  ssh: {key: {env: SSH_KEY}}
---
apiVersion: rackform/v1
kind: Network
metadata: {name: management}
spec:
  domain: dock.example.com
  subnets:
    bmc: {cidr: 192.0.2.0/24, gateway: 192.0.2.1, holds: [bmc]}
    hosts: {cidr: 198.51.100.0/24, gateway: 198.51.100.1, holds: [host]}
  dhcp: {interfaces: [eno1]}
  bootServer: {address: 198.51.100.2}
---
apiVersion: rackform/v1
kind: CoolingUnit
metadata: {name: cdu01}
spec: {bmc: 192.0.2.2, power: On}
---
apiVersion: rackform/v1
kind: Rack
metadata: {name: "r[001-004]"} # A rack has no devices until a sheet delivers them.
spec:
  model: gb300-nvl72
  cooling: [cdu01]
  compute:
    power: On
    firmware: gb300-2025-08
    image: ubuntu-2404
    settings: gpu-node
    gpuPowerCap: 1200
    powerOffOnLeak: true
  switches: {power: On, firmware: gb300-2025-08}
  powerShelves: {power: On, firmware: gb300-2025-08}
  dpus: {firmware: gb300-2025-08}
---
apiVersion: rackform/v1
kind: Policy
metadata: {name: rollout}
spec:
  rollout: {waves: [1, all]}
