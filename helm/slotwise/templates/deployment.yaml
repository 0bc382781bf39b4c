{{- range $name, $service := .Values.services }}
{{- $this := list $ $name }}
{{- $readsWeights := and (eq $name "policy") $.Values.tuning.enabled }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "slotwise.metadata" $this | nindent 2 }}
  annotations:
    slotwise/rolling-upgrades: safe
spec:
  {{- if or (eq $name "gateway") (not $.Values.autoscaling.enabled) (not (int $service.replicas)) }}
  replicas: {{ $service.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "slotwise.selector" $this | nindent 6 }}
  template:
    metadata: {{- include "slotwise.podMetadata" $this | nindent 6 }}
    spec:
      {{- include "slotwise.podSpec" $this | nindent 6 }}
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "slotwise.selector" $this | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ include "slotwise.image" $ | quote }}
          {{- include "slotwise.container" $ | nindent 10 }}
          command: [slotwise, run, {{ $name }}]
          env: {{- include "slotwise.env" $this | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
            {{- if eq $name "gateway" }}
            {{- range $.Values.mllp.ports }}
            - {name: mllp-{{ . }}, containerPort: {{ . }}}
            {{- end }}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # It does not look at Kafka or Redis: a restart would not bring them back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 4
          {{- if eq $name "gateway" }}
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources: {{- toYaml $service.resources | nindent 12 }}
          volumeMounts:
            {{- include "slotwise.volumeMounts" $this | nindent 12 }}
            {{- if $readsWeights }}
            - {name: weights, mountPath: {{ include "slotwise.weightsDir" $ }}, readOnly: true}
            {{- end }}
      volumes:
        {{- include "slotwise.volumes" $this | nindent 8 }}
        {{- if $readsWeights }}
        - name: weights
          persistentVolumeClaim: {claimName: {{ include "slotwise.weightsClaim" $ | quote }}}
        {{- end }}
{{- end }}
