# Everything in one namespace, on a cluster with 2 cores and 4 GB to spare. Not for real patients.
trial:
  enabled: true

kafka:
  partitions: 4

services:
  gateway: {replicas: 1}
  patient: {replicas: 1}
  policy: {replicas: 1}
  consent: {replicas: 1}
  explanation: {replicas: 1}

monitoring:
  dashboards:
    enabled: true
