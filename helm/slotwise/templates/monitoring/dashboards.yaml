{{- $dashboards := .Values.monitoring.dashboards }}
{{- if $dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slotwise.metadata" (list . "dashboards") | nindent 2 }}
    {{- with $dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with $dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data: {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
