# Three Kafka nodes and a user for Slotwise, to go with values-production.yaml.
# Strimzi makes the Secrets `slotwise` and `hospital-cluster-ca-cert`; the chart makes the topics.
# For Strimzi 0.49 or later.
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata:
  name: nodes
  labels: {strimzi.io/cluster: hospital}
spec:
  replicas: 3
  roles: [controller, broker]
  storage:
    type: persistent-claim
    size: 100Gi
    deleteClaim: false
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata:
  name: hospital
spec:
  kafka:
    listeners:
      - name: tls
        port: 9093
        type: internal
        tls: true
        authentication: {type: scram-sha-512}
    authorization: {type: simple}
    config:
      auto.create.topics.enable: false
      default.replication.factor: 3
      min.insync.replicas: 2
      offsets.topic.replication.factor: 3
      transaction.state.log.replication.factor: 3
      transaction.state.log.min.isr: 2
  entityOperator:
    userOperator: {}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: slotwise
  labels: {strimzi.io/cluster: hospital}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    # With a dataNamespace, one prefix rule for topics and one for groups replace these.
    acls:
      - resource: {type: group, name: slotwise-, patternType: prefix}
        operations: [Describe, Read]
      - resource: {type: topic, name: hospital.events}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: topic, name: schedule.inputs}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: topic, name: schedule.events}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: topic, name: explanations}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: topic, name: snapshots}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
      - resource: {type: topic, name: dead-letters}
        operations: [Create, Describe, DescribeConfigs, Read, Write]
---
# A hospital system that writes events straight to Kafka needs this, and no more.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: theatre-system
  labels: {strimzi.io/cluster: hospital}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: hospital.events}
        operations: [Describe, Write]
