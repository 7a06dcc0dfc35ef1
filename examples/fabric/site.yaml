# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: Site
metadata: {name: fabric}
spec:
  bmc:
    password: {env: BMC_PASSWORD}
    factoryPassword: {env: BMC_FACTORY_PASSWORD}
  nvos:
    password: {env: NVOS_PASSWORD}
    factoryPassword: {env: NVOS_FACTORY_PASSWORD}
    sshPort: 18022
  ssh:
    key: {env: SSH_KEY}
---
apiVersion: rackform/v1
kind: Rack
metadata: {name: "r[001-002]"}
spec:
  model: gb200-nvl72
  compute:
    bmc: "https://127.20.{rack}.[1-18]:18443"
    host: "127.30.{rack}.[1-18]:18022"
    power: On
  switches:
    bmc: "https://127.21.{rack}.[1-9]:18443"
    host: "127.31.{rack}.[1-9]:18443"
    power: On
---
apiVersion: rackform/v1
kind: BurnIn
metadata: {name: acceptance}
spec:
  suite: standard
