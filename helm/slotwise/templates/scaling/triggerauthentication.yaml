{{- $sasl := .Values.kafka.sasl }}
{{- $tls := .Values.kafka.tls }}
{{- if and .Values.autoscaling.enabled (or $sasl.existingSecret $tls.caSecret $tls.clientSecret) }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "slotwise.metadata" (list . "scaler") | nindent 2 }}
spec:
  secretTargetRef:
    {{- with $sasl.existingSecret }}
    - {parameter: username, name: {{ include "slotwise.name" (list $ "scaler") }}, key: username}
    - {parameter: password, name: {{ . | quote }}, key: {{ $sasl.passwordKey | quote }}}
    {{- end }}
    {{- with $tls.caSecret }}
    - {parameter: ca, name: {{ . | quote }}, key: {{ $tls.caKey | quote }}}
    {{- end }}
    {{- with $tls.clientSecret }}
    - {parameter: cert, name: {{ . | quote }}, key: {{ $tls.certKey | quote }}}
    - {parameter: key, name: {{ . | quote }}, key: {{ $tls.keyKey | quote }}}
    {{- end }}
{{- end }}
