{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "slotwise.metadata" (list . "metrics") | nindent 2 }}
    {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "slotwise.releaseSelector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval }}
      # The alerts and dashboards rely on these two labels.
      relabelings:
        - action: replace
          targetLabel: job
          replacement: {{ include "slotwise.job" . }}
        - action: replace
          targetLabel: component
          sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
{{- end }}
