{{- /* Values that are each valid, and wrong together. values.schema.json checks the rest. */ -}}
{{- $kafka := .Values.kafka -}}
{{- $usesSasl := hasPrefix "SASL" $kafka.securityProtocol -}}
{{- if and $usesSasl (not (and $kafka.sasl.username $kafka.sasl.existingSecret)) -}}
{{- fail (printf "kafka.securityProtocol %s needs kafka.sasl.username and kafka.sasl.existingSecret" $kafka.securityProtocol) -}}
{{- end -}}
{{- if and (not $usesSasl) (or $kafka.sasl.username $kafka.sasl.existingSecret) -}}
{{- fail "kafka.sasl is set, which needs kafka.securityProtocol SASL_SSL" -}}
{{- end -}}
{{- if and (not (hasSuffix "SSL" $kafka.securityProtocol)) (or $kafka.tls.caSecret $kafka.tls.clientSecret) -}}
{{- fail "kafka.tls is set, which needs kafka.securityProtocol SSL or SASL_SSL" -}}
{{- end -}}

{{- $redis := .Values.redis -}}
{{- if and (not (hasPrefix "rediss://" $redis.url)) (or $redis.tls.caSecret $redis.tls.clientSecret) -}}
{{- fail "redis.tls is set, which needs a redis.url that begins with rediss://" -}}
{{- end -}}
{{- if regexMatch "://[^/]*:[^/]*@" $redis.url -}}
{{- fail "redis.url holds a password; put it in redis.existingSecret" -}}
{{- end -}}

{{- if .Values.trial.enabled -}}
{{- if or (ne $kafka.securityProtocol "PLAINTEXT") $redis.existingSecret $redis.tls.caSecret $redis.tls.clientSecret -}}
{{- fail "the trial's Kafka and Redis have neither TLS nor passwords; set trial.enabled to false to use your own" -}}
{{- end -}}
{{- if gt (int $kafka.replication) 1 -}}
{{- fail "the trial has one Kafka node, so kafka.replication cannot be above 1" -}}
{{- end -}}
{{- end -}}

{{- range $name, $service := omit .Values.services "gateway" -}}
{{- if gt (int $service.replicas) (int $kafka.partitions) -}}
{{- fail (printf "services.%s.replicas is above kafka.partitions (%d), and the extra pods would have no work" $name (int $kafka.partitions)) -}}
{{- end -}}
{{- if and $.Values.autoscaling.enabled (gt (int $service.replicas) (int $.Values.autoscaling.maxReplicas)) -}}
{{- fail (printf "services.%s.replicas is above autoscaling.maxReplicas" $name) -}}
{{- end -}}
{{- end -}}

{{- with .Values.ingress -}}
{{- if and (or .enabled .patients.enabled) (not .host) }}{{ fail "an ingress needs ingress.host" }}{{ end -}}
{{- end -}}

{{- with .Values.oidc -}}
{{- if and (or .issuer .clientId .roles) (not (and .issuer .clientId .roles (include "slotwise.publicUrl" $))) -}}
{{- fail "OIDC needs oidc.issuer, oidc.clientId, oidc.roles, and publicUrl or an ingress" -}}
{{- end -}}
{{- end -}}

{{- with .Values.mllp -}}
{{- if and .ports (not (or .tlsSecret .insecure)) -}}
{{- fail "MLLP has no passwords, so it needs mllp.tlsSecret, or mllp.insecure on a private network" -}}
{{- end -}}
{{- if and .ports (not .tlsSecret) $.Values.networkPolicy.enabled (not $.Values.networkPolicy.mllpFrom) -}}
{{- fail "mllp.insecure needs networkPolicy.mllpFrom, or any pod could send messages" -}}
{{- end -}}
{{- if ne (len .ports) (values .ports | uniq | len) }}{{ fail "each list in mllp.ports needs a port of its own" }}{{ end -}}
{{- end -}}

{{- with .Values.llm -}}
{{- if and (ne .provider "none") (not (or .url .existingSecret)) -}}
{{- fail "llm.provider needs llm.existingSecret, or llm.url for a server of your own" -}}
{{- end -}}
{{- if and (eq .provider "openai") (not (or .url .model)) }}{{ fail "llm.provider openai needs llm.model" }}{{ end -}}
{{- end -}}

{{- with .Values.tuning -}}
{{- if and .enabled (not (and .lists .existingSecret)) }}{{ fail "tuning needs tuning.lists and tuning.existingSecret" }}{{ end -}}
{{- end -}}

{{- /* The first release sets aside what a later one writes. Every release since waits at it. */ -}}
{{- $first := list -}}
{{- range $name, $_ := .Values.services -}}
{{- $live := lookup "apps/v1" "Deployment" $.Release.Namespace (include "slotwise.name" (list $ $name)) -}}
{{- if and $live (not (dig "metadata" "annotations" "slotwise/rolling-upgrades" "" $live)) -}}
{{- $first = append $first $live.metadata.name -}}
{{- end -}}
{{- end -}}
{{- with $first -}}
{{- fail (printf "the running release must not share Kafka with this one, so stop it first (its data stays): kubectl delete deployment -n %s --cascade=foreground %s" $.Release.Namespace (join " " .)) -}}
{{- end -}}
