{{- if .Values.mllp.ports }}
apiVersion: v1
kind: Service
metadata:
  {{- include "slotwise.metadata" (list . "mllp") | nindent 2 }}
  {{- with .Values.mllp.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.mllp.service.type }}
  {{- if ne .Values.mllp.service.type "ClusterIP" }}
  # Keeps the sender's address, for the network policy and the audit trail.
  externalTrafficPolicy: Local
  {{- end }}
  ports:
    {{- range .Values.mllp.ports }}
    - {name: mllp-{{ . }}, port: {{ . }}, targetPort: mllp-{{ . }}}
    {{- end }}
  selector: {{- include "slotwise.selector" (list . "gateway") | nindent 4 }}
{{- end }}
