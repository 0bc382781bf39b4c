# It has no role: Slotwise never calls the Kubernetes API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "slotwise.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "slotwise.labels" (list . "account") | nindent 4 }}
automountServiceAccountToken: false
