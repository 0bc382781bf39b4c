{{- define "slotwise.podMetadata" -}}
{{- $values := (first .).Values -}}
labels:
  {{- include "slotwise.selector" . | nindent 2 }}
  {{- with $values.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* What every pod's spec has. A service's own placement replaces the common one. */}}
{{- define "slotwise.podSpec" -}}
{{- $values := (first .).Values -}}
{{- $own := get $values.services (last .) | default dict -}}
serviceAccountName: {{ include "slotwise.fullname" (first .) }}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- with $values.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $own $key | default (get $values $key) }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "slotwise.container" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- end -}}

{{- define "slotwise.smallResources" -}}
requests: {cpu: 50m, memory: 128Mi}
limits: {memory: 256Mi}
{{- end -}}

{{/* By volume, the Secret with a component's certificates and the keys that it needs of it. */}}
{{- define "slotwise.certificates" -}}
{{- $values := (first .).Values -}}
{{- range $server := ternary (list "kafka") (list "kafka" "redis") (eq (last .) "topics") }}
{{- $tls := (get $values $server).tls }}
{{- with $tls.caSecret }}
{{ $server }}-ca: {secret: {{ . | quote }}, files: {ca.crt: {{ $tls.caKey | quote }}}}
{{- end }}
{{- with $tls.clientSecret }}
{{ $server }}-client: {secret: {{ . | quote }}, files: {tls.crt: {{ $tls.certKey | quote }}, tls.key: {{ $tls.keyKey | quote }}}}
{{- end }}
{{- end }}
{{- if and (eq (last .) "gateway") $values.mllp.ports $values.mllp.tlsSecret }}
mllp: {secret: {{ $values.mllp.tlsSecret | quote }}, files: {tls.crt: tls.crt, tls.key: tls.key, ca.crt: ca.crt}}
{{- end }}
{{- end -}}

{{- define "slotwise.volumes" -}}
- name: tmp
  emptyDir: {sizeLimit: 256Mi}
{{- range $name, $source := include "slotwise.certificates" . | fromYaml }}
- name: {{ $name }}
  secret:
    secretName: {{ $source.secret | quote }}
    defaultMode: 0440
    items:
      {{- range $path, $key := $source.files }}
      - {key: {{ $key | quote }}, path: {{ $path }}}
      {{- end }}
{{- end }}
{{- with (first .).Values.volumes }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "slotwise.volumeMounts" -}}
- {name: tmp, mountPath: /tmp}
{{- range $name, $_ := include "slotwise.certificates" . | fromYaml }}
- {name: {{ $name }}, mountPath: /etc/slotwise/{{ $name }}, readOnly: true}
{{- end }}
{{- with (first .).Values.volumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end -}}
