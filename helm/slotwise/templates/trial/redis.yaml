{{- if .Values.trial.enabled }}
{{- $this := list . "redis" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "slotwise.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  # Two at once would each take some of the writes.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "slotwise.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "slotwise.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "slotwise.podSpec" $this | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.trial.redis.image | quote }}
          {{- include "slotwise.container" . | nindent 10 }}
          # It saves nothing: the services rebuild an empty Redis from Kafka.
          command: [redis-server, --save, "", --maxmemory-policy, noeviction, --protected-mode, "no"]
          args: [--bind, {{ .Values.listenAddress | quote }}, --port, "6379"]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 5
          resources: {{- toYaml .Values.trial.redis.resources | nindent 12 }}
{{- end }}
