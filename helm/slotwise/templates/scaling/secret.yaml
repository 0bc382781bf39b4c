{{- if and .Values.autoscaling.enabled .Values.kafka.sasl.username }}
# KEDA takes the user's name only from a Secret, and Strimzi's does not hold it.
apiVersion: v1
kind: Secret
metadata: {{- include "slotwise.metadata" (list . "scaler") | nindent 2 }}
data:
  username: {{ .Values.kafka.sasl.username | b64enc | quote }}
{{- end }}
