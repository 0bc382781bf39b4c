{{/* Templates that need more than the root take a list: the root, then the component. */}}

{{/* Short enough that a CronJob's name, the strictest, stays within 52 characters. */}}
{{- define "slotwise.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-slotwise" .Release.Name) (contains "slotwise" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = printf "s%s" $name }}{{ end -}}
{{- if gt (len $name) 40 -}}
{{- printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{- define "slotwise.name" -}}
{{- printf "%s-%s" (include "slotwise.fullname" (first .)) (last .) -}}
{{- end -}}

{{- define "slotwise.host" -}}
{{- printf "%s.%s.svc" (include "slotwise.name" .) (first .).Release.Namespace -}}
{{- end -}}

{{- define "slotwise.releaseSelector" -}}
app.kubernetes.io/name: slotwise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "slotwise.selector" -}}
{{ include "slotwise.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "slotwise.labels" -}}
{{- $root := first . -}}
{{ include "slotwise.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* A resource's name, namespace and labels. The labels come last, so that more can follow. */}}
{{- define "slotwise.metadata" -}}
name: {{ include "slotwise.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "slotwise.labels" . | nindent 2 }}
{{- end -}}

{{- define "slotwise.image" -}}
{{- with .Values.image -}}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "slotwise.authSecret" -}}
{{- .Values.auth.existingSecret | default (include "slotwise.name" (list . "auth")) -}}
{{- end -}}

{{- define "slotwise.weightsClaim" -}}
{{- .Values.tuning.existingClaim | default (include "slotwise.name" (list . "weights")) -}}
{{- end -}}

{{- define "slotwise.weightsDir" -}}
/var/lib/slotwise/weights
{{- end -}}

{{- define "slotwise.kafkaBootstrap" -}}
{{- ternary (printf "%s:9092" (include "slotwise.host" (list . "kafka"))) .Values.kafka.bootstrap .Values.trial.enabled -}}
{{- end -}}

{{- define "slotwise.redisUrl" -}}
{{- ternary (printf "redis://%s:6379/0" (include "slotwise.host" (list . "redis"))) .Values.redis.url .Values.trial.enabled -}}
{{- end -}}

{{- define "slotwise.gatewayUrl" -}}
http://{{ include "slotwise.host" (list . "gateway") }}:{{ .Values.service.port }}
{{- end -}}

{{- define "slotwise.publicUrl" -}}
{{- .Values.publicUrl | default (ternary (printf "https://%s" .Values.ingress.host) "" (or .Values.ingress.enabled .Values.ingress.patients.enabled)) -}}
{{- end -}}

{{/* The `job` label, which tells this installation's metrics from another's. */}}
{{- define "slotwise.job" -}}
{{ .Release.Namespace }}/{{ include "slotwise.fullname" . }}
{{- end -}}

{{/* Takes a URL and the port that applies if it names none. */}}
{{- define "slotwise.portOf" -}}
{{- regexFind ":[0-9]+$" (urlParse (first .)).host | trimPrefix ":" | default (last .) -}}
{{- end -}}
