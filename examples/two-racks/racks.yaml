# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: Rack
metadata:
  name: r001
  labels: {row: a}
spec:
  model: gb200-nvl72
  compute: # Trays r001-c01 to r001-c18.
    bmc: "https://127.20.{rack}.[1-18]:18443"
    host: "127.30.{rack}.[1-18]:18022"
    power: On
    bios:
      EmbeddedUefiShell: Disabled
      TPM: Enabled
    bootOrder: [pxe, disk]
    firmware: gb200-2025-06
---
apiVersion: rackform/v1
kind: Rack
metadata:
  name: r002
  labels: {row: a}
spec:
  model: gb300-nvl72
  compute:
    bmc: "https://127.20.{rack}.[1-18]:18443"
    host: "127.30.{rack}.[1-18]:18022"
    power: On
    bios:
      SR_IOVSupport: Enabled
    bootOrder: [pxe, disk]
    firmware: gb300-2025-08
