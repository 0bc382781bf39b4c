{{/* A variable, left out if it is empty. `$$` keeps Kubernetes from expanding `$(…)` in it. */}}
{{- define "slotwise.var" -}}
{{- with last . }}
- {name: {{ first $ }}, value: {{ toString . | replace "$" "$$" | quote }}}
{{- end }}
{{- end -}}

{{/* Takes the variable, the Secret and its key. It is left out if no Secret is named. */}}
{{- define "slotwise.secretVar" -}}
{{- with index . 1 }}
- name: {{ first $ }}
  valueFrom:
    secretKeyRef: {name: {{ . | quote }}, key: {{ last $ | quote }}}
{{- end }}
{{- end -}}

{{/* Takes `kafka` or `redis`, and its `tls` values. */}}
{{- define "slotwise.tlsEnv" -}}
{{- $server := first . -}}
{{- if (last .).caSecret }}
- {name: SLOTWISE_{{ upper $server }}_CA_FILE, value: /etc/slotwise/{{ $server }}-ca/ca.crt}
{{- end }}
{{- if (last .).clientSecret }}
- {name: SLOTWISE_{{ upper $server }}_CERT_FILE, value: /etc/slotwise/{{ $server }}-client/tls.crt}
- {name: SLOTWISE_{{ upper $server }}_KEY_FILE, value: /etc/slotwise/{{ $server }}-client/tls.key}
{{- end }}
{{- end -}}

{{- define "slotwise.kafkaEnv" -}}
{{- $kafka := .Values.kafka -}}
{{- include "slotwise.var" (list "SLOTWISE_NAMESPACE" .Values.dataNamespace) }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_BOOTSTRAP" (include "slotwise.kafkaBootstrap" .)) }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_SECURITY_PROTOCOL" $kafka.securityProtocol) }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_PARTITIONS" $kafka.partitions) }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_REPLICATION" (int $kafka.replication)) }}
{{- include "slotwise.var" (list "SLOTWISE_RETENTION_DAYS" $kafka.retentionDays) }}
{{- if hasPrefix "SASL" $kafka.securityProtocol }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_SASL_MECHANISM" $kafka.sasl.mechanism) }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_USERNAME" $kafka.sasl.username) }}
{{- include "slotwise.secretVar" (list "SLOTWISE_KAFKA_PASSWORD" $kafka.sasl.existingSecret $kafka.sasl.passwordKey) }}
{{- end }}
{{- include "slotwise.tlsEnv" (list "kafka" $kafka.tls) }}
{{- end -}}

{{- define "slotwise.commonEnv" -}}
{{- $redis := .Values.redis -}}
{{- include "slotwise.var" (list "SLOTWISE_HOST" .Values.listenAddress) }}
{{- include "slotwise.var" (list "SLOTWISE_HTTP_PORT" 8000) }}
{{- include "slotwise.var" (list "SLOTWISE_LOG_LEVEL" .Values.logLevel) }}
{{- include "slotwise.kafkaEnv" . }}
{{- include "slotwise.var" (list "SLOTWISE_KAFKA_CREATE_TOPICS" "false") }}
{{- include "slotwise.var" (list "SLOTWISE_REDIS_URL" (include "slotwise.redisUrl" .)) }}
{{- include "slotwise.secretVar" (list "SLOTWISE_REDIS_PASSWORD" $redis.existingSecret $redis.passwordKey) }}
{{- include "slotwise.tlsEnv" (list "redis" $redis.tls) }}
{{- end -}}

{{- define "slotwise.adminTokenEnv" -}}
{{- include "slotwise.secretVar" (list "SLOTWISE_ADMIN_TOKEN" (include "slotwise.authSecret" .) .Values.auth.adminTokenKey) }}
{{- end -}}

{{- define "slotwise.gatewayEnv" -}}
{{- include "slotwise.adminTokenEnv" . }}
{{- include "slotwise.secretVar" (list "SLOTWISE_SECRET_KEY" (include "slotwise.authSecret" .) .Values.auth.secretKeyKey) }}
{{- include "slotwise.var" (list "SLOTWISE_PUBLIC_URL" (include "slotwise.publicUrl" .)) }}
{{- include "slotwise.var" (list "SLOTWISE_HOSPITAL_NAME" .Values.hospital.name) }}
{{- include "slotwise.var" (list "SLOTWISE_HOSPITAL_PHONE" .Values.hospital.phone) }}
{{- include "slotwise.var" (list "SLOTWISE_METRICS_VIA_PROXY" "false") }}
{{- include "slotwise.var" (list "FORWARDED_ALLOW_IPS" (join "," .Values.trustedProxies)) }}
{{- /* This also stops it from serving what a model wrote before. */}}
{{- if eq .Values.llm.provider "none" }}{{ include "slotwise.var" (list "SLOTWISE_LLM_PROVIDER" "none") }}{{ end }}
{{- if or .Values.llm.questions .Values.llm.narratives }}
{{- include "slotwise.llmEnv" . }}
{{- if .Values.llm.questions }}{{ include "slotwise.var" (list "SLOTWISE_LLM_QUESTIONS" "true") }}{{ end }}
{{- if .Values.llm.narratives }}{{ include "slotwise.var" (list "SLOTWISE_LLM_NARRATIVES" "true") }}{{ end }}
{{- end }}
{{- with .Values.oidc }}
{{- if .issuer }}
{{- include "slotwise.var" (list "SLOTWISE_OIDC_ISSUER" .issuer) }}
{{- include "slotwise.var" (list "SLOTWISE_OIDC_CLIENT_ID" .clientId) }}
{{- include "slotwise.secretVar" (list "SLOTWISE_OIDC_CLIENT_SECRET" .existingSecret .clientSecretKey) }}
{{- include "slotwise.var" (list "SLOTWISE_OIDC_ROLES_CLAIM" .rolesClaim) }}
{{- include "slotwise.var" (list "SLOTWISE_OIDC_ROLES" (toJson .roles)) }}
{{- end }}
{{- end }}
{{- with .Values.mllp }}
{{- if .ports }}
{{- $pairs := list }}
{{- range $list, $port := .ports }}{{ $pairs = append $pairs (printf "%s=%d" $list (int $port)) }}{{ end }}
{{- include "slotwise.var" (list "SLOTWISE_MLLP_PORTS" (join "," $pairs)) }}
{{- include "slotwise.var" (list "SLOTWISE_MLLP_HOST" $.Values.listenAddress) }}
{{- include "slotwise.var" (list "SLOTWISE_MLLP_INSECURE" .insecure) }}
{{- if .tlsSecret }}
- {name: SLOTWISE_MLLP_CERT, value: /etc/slotwise/mllp/tls.crt}
- {name: SLOTWISE_MLLP_KEY, value: /etc/slotwise/mllp/tls.key}
- {name: SLOTWISE_MLLP_CLIENT_CA, value: /etc/slotwise/mllp/ca.crt}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "slotwise.llmEnv" -}}
{{- $llm := .Values.llm -}}
{{- if ne $llm.provider "none" }}
{{- include "slotwise.var" (list "SLOTWISE_LLM_PROVIDER" $llm.provider) }}
{{- include "slotwise.var" (list "SLOTWISE_LLM_URL" $llm.url) }}
{{- include "slotwise.var" (list "SLOTWISE_LLM_MODEL" $llm.model) }}
{{- include "slotwise.secretVar" (list "SLOTWISE_LLM_API_KEY" $llm.existingSecret $llm.apiKeyKey) }}
{{- end }}
{{- end -}}

{{/* A container's variables. One that is given twice keeps its last value, and appears once. */}}
{{- define "slotwise.env" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $text := include (ternary "slotwise.kafkaEnv" "slotwise.commonEnv" (eq $component "topics")) $root -}}
{{- if eq $component "gateway" }}{{ $text = print $text (include "slotwise.gatewayEnv" $root) }}{{ end -}}
{{- if eq $component "explanation" }}{{ $text = print $text (include "slotwise.llmEnv" $root) }}{{ end -}}
{{- if and (eq $component "policy") $root.Values.tuning.enabled -}}
{{- $text = print $text (include "slotwise.var" (list "SLOTWISE_WEIGHTS_DIR" (include "slotwise.weightsDir" $root))) -}}
{{- end -}}
{{- $own := (get $root.Values.services $component | default dict).env | default list -}}
{{- $seen := dict -}}
{{- $kept := list -}}
{{- range reverse (concat (fromYamlArray $text) $root.Values.env $own) -}}
{{- if not (hasKey $seen .name) }}{{ $kept = prepend $kept . }}{{ $_ := set $seen .name true }}{{ end -}}
{{- end -}}
{{- toYaml $kept -}}
{{- end -}}
