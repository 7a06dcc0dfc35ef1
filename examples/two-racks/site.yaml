# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: Site
metadata: {name: two-racks}
spec:
  bmc:
    username: root
    password: {env: BMC_PASSWORD}
    factoryPassword: {env: BMC_FACTORY_PASSWORD} # What a new tray accepts; apply replaces it.
    ntp: [ntp1.example.com, ntp2.example.com]
    accounts:
      monitor:
        password: {env: BMC_PASSWORD} # On real hardware, give it a secret of its own.
        role: ReadOnly
  nvos:
    password: {env: BMC_PASSWORD} # This one too.
    factoryPassword: {env: NVOS_FACTORY_PASSWORD}
    sshPort: 18022
  ssh:
    key: {env: SSH_KEY} # The private key itself. Left out, the agent is asked.
---
apiVersion: rackform/v1
kind: Policy
metadata: {name: rollout}
spec:
  rollout:
    canary: 1 # One tray proves each new bundle,
    waves: [1, all] # then one rack, then the rest.
    failureLimit: 3
    powerOn: {batch: 3, interval: 5s}
    upload: {parallel: 18, bandwidth: 1Gbit/s}
