{{- if .Values.trial.enabled }}
{{- $this := list . "kafka" }}
{{- $kafka := .Values.trial.kafka }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "slotwise.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ include "slotwise.name" $this }}
  replicas: 1
  selector:
    matchLabels: {{- include "slotwise.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "slotwise.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "slotwise.podSpec" $this | nindent 6 }}
      # Java is started directly, as the image's own scripts write to its root file system.
      initContainers:
        - name: format
          image: {{ $kafka.image | quote }}
          {{- include "slotwise.container" . | nindent 10 }}
          command: [java, -XX:TieredStopAtLevel=1, -cp, "/opt/kafka/libs/*", kafka.tools.StorageTool]
          args: [format, --ignore-formatted, --cluster-id=c2xvdHdpc2UtdHJpYWwtMQ, --config=/etc/trial/server.properties]
          resources: {{- toYaml $kafka.resources | nindent 12 }}
          volumeMounts: &mounts
            - {name: config, mountPath: /etc/trial, readOnly: true}
            - {name: data, mountPath: /var/lib/kafka/data}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: kafka
          image: {{ $kafka.image | quote }}
          {{- include "slotwise.container" . | nindent 10 }}
          command: [java, -Xmx512m, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -Dlog4j2.level=WARN, -cp, "/opt/kafka/libs/*", kafka.Kafka]
          args: [/etc/trial/server.properties]
          ports:
            - {name: kafka, containerPort: 9092}
            - {name: controller, containerPort: 9093}
          readinessProbe:
            tcpSocket: {port: kafka}
            periodSeconds: 5
          resources: {{- toYaml $kafka.resources | nindent 12 }}
          volumeMounts: *mounts
      volumes:
        - name: config
          configMap: {name: {{ include "slotwise.name" $this }}}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $kafka.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ $kafka.storage }}}
{{- end }}
