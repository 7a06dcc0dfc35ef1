# yaml-language-server: $schema=../../schemas/rackform.json
#
# The digests are placeholders and the files are not here: --sim needs neither. For real hardware,
# put the builder's bundles in firmware/ and take each digest from sha256sum.
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {name: gb200-2025-06}
spec:
  bundles:
    - role: hmc
      file: firmware/gb200-hmc.fwpkg
      sha256: a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1
      versions:
        HGX_FW_BMC_0: GB200Nvl-25.06-A
        HGX_FW_GPU_*: 97.00.B9.00.69
        HGX_FW_CPU_*: 02.04.12
    - role: bmc
      file: firmware/gb200-bmc.fwpkg
      sha256: a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2
      versions:
        FW_BMC_0: GB200Nvl-25.06-A
---
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {name: gb300-2025-08}
spec:
  bundles:
    - role: hmc
      file: firmware/gb300-hmc-nosbios.fwpkg
      sha256: b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1b1
      versions:
        HGX_FW_BMC_0: GB200Nvl-25.08-B
        HGX_FW_GPU_*: 97.10.4A.00.0C
    - role: bios
      file: firmware/gb300-bios.bin
      sha256: b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2b2
      versions:
        HGX_FW_CPU_*: "34"
    - role: bmc
      file: firmware/gb300-obmc.bin
      sha256: b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3b3
      versions:
        FW_BMC_0: 70.01.00.14
---
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {name: switches-2025-08}
spec:
  bundles:
    - role: nvos
      file: firmware/nvos.bin
      sha256: c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1c1
      versions:
        NVOS: 25.02.4317
    - role: switch-bmc
      file: firmware/switch-bmc.fwpkg
      sha256: c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2c2
      versions:
        BMC: 88.0002.1958
---
apiVersion: rackform/v1
kind: FirmwareBaseline
metadata: {name: shelves-2025-08}
spec:
  bundles:
    - role: delta-pmc
      file: firmware/delta-pmc.fwpkg
      sha256: d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1d1
      versions:
        FW_PMC_primary: 3.2.5
