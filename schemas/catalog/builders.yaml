apiVersion: rackform/v1
kind: Builder
metadata: {name: nvidia-gb200}
spec:
  matches:
    - {vendor: NVIDIA, product: GB200 NVL}
    - {vendor: NVIDIA, product: GB NVL}
    - {vendor: WIWYNN, product: "*"}
  chassis:
    serial: PDB_0
    slot: CBC_0
    leak: Chassis_0
    auxPower: BMC_0
    rootOfTrust: "*ERoT*"
  recipe: # One auxiliary power cycle activates both.
    - role: hmc
      targets: [/redfish/v1/Chassis/HGX_Chassis_0]
      activation: auxCycle
    - role: bmc
      activation: auxCycle
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: supermicro-gb300}
spec:
  matches:
    - {vendor: Supermicro, product: GB NVL}
  chassis:
    serial: PDB_0
    slot: CBC_0
    leak: Chassis_0
    auxPower: BMC_0
    rootOfTrust: "*ERoT*"
  recipe:
    - role: hmc # The package without a system BIOS.
      targets: [/redfish/v1/Chassis/HGX_Chassis_0]
      activation: auxCycle
    - role: bios
      targets:
        - /redfish/v1/UpdateService/FirmwareInventory/HGX_FW_CPU_0
        - /redfish/v1/UpdateService/FirmwareInventory/HGX_FW_CPU_1
      afterActivation: true
      activation: auxCycle
    - role: bmc
      targets: [/redfish/v1/UpdateService/FirmwareInventory/FW_BMC_0]
      afterActivation: true
      activation: none
      restartsBmc: true
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: lenovo-gb300}
spec:
  matches:
    - {vendor: Lenovo, product: HG634N*} # Its system's: the service root names only AMI.
  chassis:
    serial: Chassis_0
    slot: CBC_0
    leak: Chassis_0
    auxPower: BMC_0
    rootOfTrust: "*ERoT*"
  recipe: # One auxiliary power cycle activates both.
    - role: hmc
      oemParameters: {ImageType: PLDM, Platform: HGX}
      activation: auxCycle
    - role: bmc
      targets: [/redfish/v1/UpdateService/FirmwareInventory/BMC]
      oemParameters: {ImageType: BMC}
      activation: auxCycle
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: dell-gb200}
spec:
  # No `matches`: how its AMI BMC names the tray is not known, so a site must name this builder.
  chassis:
    serial: Chassis_0
    slot: CBC_0
    leak: Chassis_0
    auxPower: BMC_0
    rootOfTrust: "*ERoT*"
  recipe:
    - role: bmc # The .ima image.
      oemParameters: {ImageType: BMC}
      activation: auxCycle
    - role: hmc # The package without a system BIOS.
      oemParameters: {ImageType: PLDM, Platform: HGX}
      afterActivation: true
      activation: auxCycle
    - role: bios # It shares the HMC's cycle.
      targets:
        - /redfish/v1/UpdateService/FirmwareInventory/HGX_FW_CPU_0
        - /redfish/v1/UpdateService/FirmwareInventory/HGX_FW_CPU_1
      oemParameters: {ImageType: PLDM, Platform: HGX}
      activation: auxCycle
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: delta}
spec:
  device: power-shelf
  matches:
    - {vendor: Delta*}
  chassis:
    serial: PowerShelf_0
  recipe:
    - role: delta-pmc
      push: raw
      activation: none
      restartsBmc: true
      flashTime: 10m
    - role: delta-psu
      push: raw
      afterActivation: true
      activation: none
      flashTime: 30m
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: liteon}
spec:
  device: power-shelf
  matches:
    - {vendor: LITE*ON*} # Its chassis's: the service root names no vendor.
  chassis:
    serial: powershelf
  recipe:
    - role: liteon-pmc # The controller does not answer until this has ended.
      push: rawToService
      activation: none
      restartsBmc: true
      flashTime: 20m
    - role: liteon-psu # One supply at a time, where the shelf has LiteOn's PowerUnits.
      push: rawToService
      afterActivation: true
      activation: none
      flashTime: 30m
---
apiVersion: rackform/v1
kind: Builder
metadata: {name: bluefield-3}
spec:
  device: dpu
  matches:
    - {vendor: Nvidia, product: Nvidia-BMCMezz}
    - {vendor: Nvidia, product: BlueField-3*}
  chassis:
    serial: Card1
    rootOfTrust: "*ERoT*"
  recipe:
    - role: dpu-bmc
      activation: bmcRestart
      flashTime: 15m
