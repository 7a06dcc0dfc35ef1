# The first four settings of each fabric are those of Oracle's GB200 and GB300 quick starts
# (oracle-quickstart/oci-gpu-quickstarts). Device names, GID indexes and network plugins differ from
# site to site, and are left to a BurnIn's `nccl`.
apiVersion: rackform/v1
kind: NcclProfile
metadata: {name: infiniband}
spec:
  environment:
    NCCL_MNNVL_ENABLE: 1
    NCCL_NVLS_ENABLE: 1
    NCCL_CUMEM_ENABLE: 1
    NCCL_NET_GDR_C2C: 1
---
apiVersion: rackform/v1
kind: NcclProfile
metadata: {name: roce}
spec:
  environment:
    NCCL_MNNVL_ENABLE: 1
    NCCL_NVLS_ENABLE: 1
    NCCL_CUMEM_ENABLE: 1
    NCCL_NET_GDR_C2C: 1
    NCCL_IB_QPS_PER_CONNECTION: 4 # Several flows, for switches that pick a path by hash.
---
apiVersion: rackform/v1
kind: NcclProfile
metadata: {name: spectrum-x}
spec:
  environment:
    NCCL_MNNVL_ENABLE: 1
    NCCL_NVLS_ENABLE: 1
    NCCL_CUMEM_ENABLE: 1
    NCCL_NET_GDR_C2C: 1
    # As in the Spectrum-X jobs of coreweave/nccl-tests.
    NCCL_IB_ADAPTIVE_ROUTING: 1
    NCCL_IB_TC: 96
---
apiVersion: rackform/v1
kind: NcclProfile
metadata: {name: none}
spec:
  environment:
    NCCL_MNNVL_ENABLE: 1
    NCCL_NVLS_ENABLE: 1
    NCCL_CUMEM_ENABLE: 1
