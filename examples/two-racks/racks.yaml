# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: Rack
metadata:
  name: r001
  labels: {row: a}
spec:
  model: gb200-nvl72
  cooling: [cdu01]
  compute: # Trays r001-c01 to r001-c18.
    bmc: "https://127.20.{rack}.[1-18]:18443"
    host: "127.30.{rack}.[1-18]:18022"
    power: On
    bios:
      EmbeddedUefiShell: Disabled
      TPM: Enabled
    bootOrder: [pxe, disk]
    firmware: gb200-2025-06
    powerOffOnLeak: true
  switches: # r001-s01 to r001-s09.
    bmc: "https://127.21.{rack}.[1-9]:18443"
    host: "127.31.{rack}.[1-9]:18443"
    power: On
    firmware: switches-2025-08
  powerShelves: # r001-p01 to r001-p08.
    bmc: "https://127.22.{rack}.[1-8]:18443"
    power: On
    firmware: shelves-2025-08
---
apiVersion: rackform/v1
kind: Rack
metadata:
  name: r002
  labels: {row: a}
spec:
  model: gb300-nvl72
  cooling: [cdu01]
  compute:
    bmc: "https://127.20.{rack}.[1-18]:18443"
    host: "127.30.{rack}.[1-18]:18022"
    power: On
    bios:
      SR_IOVSupport: Enabled
    bootOrder: [pxe, disk]
    firmware: gb300-2025-08
    powerOffOnLeak: true
  switches:
    bmc: "https://127.21.{rack}.[1-9]:18443"
    host: "127.31.{rack}.[1-9]:18443"
    power: On
    firmware: switches-2025-08
  powerShelves:
    bmc: "https://127.22.{rack}.[1-8]:18443"
    power: On
    firmware: shelves-2025-08
---
apiVersion: rackform/v1
kind: CoolingUnit
metadata: {name: cdu01}
spec:
  bmc: https://127.23.0.1:18443
  power: On
