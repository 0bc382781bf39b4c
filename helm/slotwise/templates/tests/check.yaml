{{- $this := list . "test" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "slotwise.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "slotwise.podSpec" $this | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      image: {{ include "slotwise.image" . | quote }}
      {{- include "slotwise.container" . | nindent 6 }}
      command: [python, -c, {{ .Files.Get "files/check.py" | quote }}]
      args:
        - {{ include "slotwise.gatewayUrl" . }}
        {{- range $name, $_ := omit .Values.services "gateway" }}
        - http://{{ include "slotwise.host" (list $ $name) }}:8000
        {{- end }}
      env: {{- include "slotwise.adminTokenEnv" . | trim | nindent 8 }}
      resources: {{- include "slotwise.smallResources" . | nindent 8 }}
