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
