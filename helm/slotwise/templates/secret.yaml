{{- if not .Values.auth.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "slotwise.authSecret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "slotwise.metadata" (list . "auth") | nindent 2 }}
  annotations:
    # The data in Kafka outlives the release, and needs the same key.
    helm.sh/resource-policy: keep
data:
  {{- range list .Values.auth.adminTokenKey .Values.auth.secretKeyKey }}
  {{ . | quote }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
