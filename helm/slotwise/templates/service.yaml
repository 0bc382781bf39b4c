{{- range $name, $_ := .Values.services }}
{{- $this := list $ $name }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "slotwise.metadata" $this | nindent 2 }}
{{- if eq $name "gateway" }}
  {{- with $.Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $.Values.service.type }}
  ports:
    - {name: http, port: {{ $.Values.service.port }}, targetPort: http}
{{- else }}
spec:
  # Workers take no requests. This is for Prometheus and the chart's test to find them.
  clusterIP: None
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- end }}
  selector: {{- include "slotwise.selector" $this | nindent 4 }}
{{- end }}
