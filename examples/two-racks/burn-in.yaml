# yaml-language-server: $schema=../../schemas/rackform.json
apiVersion: rackform/v1
kind: BurnIn
metadata: {name: acceptance}
spec:
  suite: standard # Or quick, or soak.
  network: {fabric: infiniband}
  minimumTrays: 16 # Of each rack's 18.
