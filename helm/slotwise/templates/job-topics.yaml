{{- define "slotwise.topicsPod" -}}
{{- $this := list . "topics" -}}
metadata: {{- include "slotwise.podMetadata" $this | nindent 2 }}
spec:
  {{- include "slotwise.podSpec" $this | nindent 2 }}
  restartPolicy: OnFailure
  containers:
    - name: topics
      image: {{ include "slotwise.image" . | quote }}
      {{- include "slotwise.container" . | nindent 6 }}
      command: [slotwise, topics, --wait, "300"]
      env: {{- include "slotwise.env" $this | nindent 8 }}
      resources: {{- include "slotwise.smallResources" . | nindent 8 }}
      volumeMounts: {{- include "slotwise.volumeMounts" $this | nindent 8 }}
  volumes: {{- include "slotwise.volumes" $this | nindent 4 }}
{{- end -}}

{{- /*
Not a hook: before the install the trial's Kafka is not there, and after it `--wait` would wait for
pods that wait for the topics. A Job cannot be changed, so each revision's has a name of its own.
*/ -}}
{{- if .Values.kafka.createTopics }}
{{- $pod := include "slotwise.topicsPod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "slotwise.name" (list . "topics") }}-{{ print .Release.Revision $pod | sha256sum | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "slotwise.labels" (list . "topics") | nindent 4 }}
spec:
  backoffLimit: 6
  template: {{- $pod | nindent 4 }}
{{- end }}
