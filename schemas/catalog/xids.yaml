# The immediate actions in NVIDIA's Xid catalogue of 2025-10-29. docs/checks.md says what each means.
apiVersion: rackform/v1
kind: XidRules
metadata: {name: nvidia}
spec:
  actions:
    ignore: [37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161]
    restartJob:
      [8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85,
       86, 88, 89, 94, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 126, 127, 128, 129, 130, 131,
       132, 133, 134, 135, 139]
    restartFabricManager: [45]
    followRecoveryAction: [154]
    decodeNvlink: [144, 145, 146, 147, 148, 149, 150]
    updateSoftware: [78]
    checkUvm: [159]
    contactSupport: [142]
    checkPowerCabling: [54]
    checkNvlink: [74]
    restartVm: [151]
    resetGpu: [46, 48, 62, 64, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158]
    restartHost: [79]
  nvlink:
    - {code: 145, fatal: false, unitBeforeR575: 0x082, unitFromR575: 0x04, statusBits: 0x3f,
       action: followRecoveryAction}  # RLW_REMAP
    - {code: 145, fatal: false, unitBeforeR575: 0x0e2, unitFromR575: 0x07, statusBits: 0x0c,
       action: followRecoveryAction}  # RLW_SRC_TRACK
    - {code: 149, fatal: true, unitBeforeR575: 0x1c6, unitFromR575: 0x11, reasons: [38, 40],
       action: ignore}  # NETIR_LINK_EVT
