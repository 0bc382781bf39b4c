{{- $ingress := .Values.ingress }}
{{- range $name, $each := dict "gateway" $ingress "patients" $ingress.patients }}
{{- if $each.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "slotwise.metadata" (list $ $name) | nindent 2 }}
  {{- with $each.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $each.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ $ingress.host | quote }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ . | quote }}
      {{- end }}
  rules:
    - host: {{ $ingress.host | quote }}
      http:
        paths:
          {{- /* ingress-nginx refuses a dot in a path of any other type. */}}
          {{- $paths := ternary (dict "/" "Prefix") (dict "/p" "Prefix" "/pages.css" "ImplementationSpecific") (eq $name "gateway") }}
          {{- range $path, $type := $paths }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service:
                name: {{ include "slotwise.name" (list $ "gateway") }}
                port: {name: http}
          {{- end }}
{{- end }}
{{- end }}
