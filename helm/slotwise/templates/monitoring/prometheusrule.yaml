{{- $rules := .Values.monitoring.rules }}
{{- if $rules.enabled }}
{{- $text := .Files.Get "files/alerts.yaml" }}
{{- range $rules.disabled }}
{{- if not (contains (printf "alert: %s\n" .) $text) }}{{ fail (printf "monitoring.rules.disabled names %s, which is no alert" .) }}{{ end }}
{{- end }}
{{- $text = replace `job="slotwise"` (printf "job=%q" (include "slotwise.job" .)) $text }}
{{- $text = replace "runbook_url: docs/monitoring.md" (printf "runbook_url: %s" $rules.runbookUrl) $text }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "slotwise.metadata" (list . "alerts") | nindent 2 }}
    {{- with $rules.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- range (fromYaml $text).groups }}
    {{- $kept := list }}
    {{- range .rules }}{{ if not (has .alert $rules.disabled) }}{{ $kept = append $kept . }}{{ end }}{{ end }}
    - name: {{ .name }}
      rules: {{- toYaml $kept | nindent 8 }}
    {{- end }}
{{- end }}
