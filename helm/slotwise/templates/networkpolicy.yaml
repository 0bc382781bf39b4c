{{- /* Takes the root, then components: this release's pods of those. */ -}}
{{- define "slotwise.peers" -}}
- podSelector:
    matchLabels: {{- include "slotwise.releaseSelector" (first .) | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: {{ rest . | toJson }}}
{{- end -}}

{{- /* Takes `from` or `to`, the peers as YAML, and the ports. No peers means anywhere. */ -}}
{{- define "slotwise.rule" -}}
- ports:
    {{- range last . | uniq }}
    - port: {{ int . }}
    {{- end }}
  {{- with index . 1 | fromYamlArray }}
  {{ first $ }}: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $trial := .Values.trial.enabled }}
{{- $services := keys .Values.services | sortAlpha }}
{{- $components := concat $services (list "topics" "test") }}
{{- if .Values.tuning.enabled }}{{ $components = append $components "tuning" }}{{ end }}
{{- if $trial }}{{ $components = concat $components (list "kafka" "redis") }}{{ end }}

{{- $kafkaTo := ternary (include "slotwise.peers" (list . "kafka")) (toYaml $policy.kafkaTo) $trial }}
{{- $redisTo := ternary (include "slotwise.peers" (list . "redis")) (toYaml $policy.redisTo) $trial }}
{{- $kafkaPorts := $policy.kafkaPorts }}
{{- if or $trial (not $kafkaPorts) }}
{{- range splitList "," (include "slotwise.kafkaBootstrap" .) }}
{{- $kafkaPorts = append $kafkaPorts (splitList ":" . | last | trim) }}
{{- end }}
{{- end }}
{{- $redisPort := include "slotwise.portOf" (list (include "slotwise.redisUrl" .) 6379) }}

{{- range $name := $components }}
{{- $isService := has $name $services }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "slotwise.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "slotwise.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if $isService }}
  ingress:
    {{- include "slotwise.rule" (list "from" (toYaml $policy.metricsFrom) (list 8000)) | nindent 4 }}
    {{- include "slotwise.rule" (list "from" (include "slotwise.peers" (list $ "test" "tuning")) (list 8000)) | nindent 4 }}
    {{- if eq $name "gateway" }}
    {{- include "slotwise.rule" (list "from" (toYaml $policy.gatewayFrom) (list 8000)) | nindent 4 }}
    {{- with $.Values.mllp.ports }}
    {{- include "slotwise.rule" (list "from" (toYaml $policy.mllpFrom) (values . | sortAlpha)) | nindent 4 }}
    {{- end }}
    {{- end }}
  {{- else if eq $name "kafka" }}
  ingress:
    {{- include "slotwise.rule" (list "from" (include "slotwise.peers" (concat (list $ "kafka" "topics") $services)) (list 9092)) | nindent 4 }}
    {{- if $.Values.autoscaling.enabled }}
    - ports: [{port: 9092}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Values.autoscaling.kedaNamespace | quote }}}
    {{- end }}
  {{- else if eq $name "redis" }}
  ingress:
    {{- include "slotwise.rule" (list "from" (include "slotwise.peers" (prepend $services $)) (list 6379)) | nindent 4 }}
  {{- end }}
  egress:
    # To any address, as a node's own DNS cache is no pod. OpenShift's answers on 5353.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
    {{- if or $isService (has $name (list "topics" "kafka")) }}
    {{- include "slotwise.rule" (list "to" $kafkaTo $kafkaPorts) | nindent 4 }}
    {{- end }}
    {{- if $isService }}
    {{- include "slotwise.rule" (list "to" $redisTo (list $redisPort)) | nindent 4 }}
    {{- end }}
    {{- $assists := and (eq $name "gateway") (or $.Values.llm.questions $.Values.llm.narratives) }}
    {{- if and (or $assists (eq $name "explanation")) (ne $.Values.llm.provider "none") }}
    {{- $url := $.Values.llm.url }}
    {{- $port := include "slotwise.portOf" (list $url (ternary 80 443 (hasPrefix "http://" $url))) }}
    {{- include "slotwise.rule" (list "to" (toYaml $policy.llmTo) (list $port)) | nindent 4 }}
    {{- end }}
    {{- if eq $name "gateway" }}
    {{- with $policy.gatewayEgress }}{{ toYaml . | nindent 4 }}{{ end }}
    {{- else if eq $name "test" }}
    {{- include "slotwise.rule" (list "to" (include "slotwise.peers" (prepend $services $)) (list 8000)) | nindent 4 }}
    {{- else if eq $name "tuning" }}
    {{- include "slotwise.rule" (list "to" (include "slotwise.peers" (list $ "gateway")) (list 8000)) | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
