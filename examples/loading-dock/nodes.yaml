# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: NodeImage
metadata: {name: ubuntu-2404}
spec:
  architecture: arm64
  ipxe:
    file: images/snp.efi
    sha256: f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1
  kernel:
    file: images/vmlinuz
    sha256: f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2f2
  initrd:
    file: images/initrd
    sha256: f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3
  install:
    iso:
      file: images/ubuntu-24.04-live-server-arm64.iso
      sha256: f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4f4
    disk: {size: smallest} # The M.2, not a cache drive.
---
apiVersion: rackform/v1
kind: NodeSettings
metadata: {name: gpu-node}
spec:
  driver: {package: nvidia-open, version: 580.173.02}
  packages: {nvidia-imex: 580.173.02-*}
  kernelArguments: [iommu.passthrough=1, numa_balancing=disable]
  moduleOptions:
    nvidia: {NVreg_CreateImexChannel0: 1}
  imexPeers: rack
