{{- $tuning := .Values.tuning }}
{{- if $tuning.enabled }}
{{- $this := list . "tuning" }}
{{- $tag := $tuning.imageTag | default (printf "%s-train" (.Values.image.tag | default .Chart.AppVersion)) }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "slotwise.metadata" $this | nindent 2 }}
spec:
  schedule: {{ $tuning.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 7200
      template:
        metadata: {{- include "slotwise.podMetadata" $this | nindent 10 }}
        spec:
          {{- include "slotwise.podSpec" $this | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: tuning
              image: {{ printf "%s:%s" .Values.image.repository $tag | quote }}
              {{- include "slotwise.container" . | nindent 14 }}
              command: [python, -c, {{ .Files.Get "files/tune.py" | quote }}]
              args: {{ concat (list (include "slotwise.gatewayUrl" .) (toString (int $tuning.minEdits))) $tuning.lists | toJson }}
              env:
                - {name: SLOTWISE_WEIGHTS_DIR, value: {{ include "slotwise.weightsDir" . }}}
                {{- include "slotwise.secretVar" (list "VIEWER_TOKEN" $tuning.existingSecret $tuning.tokenKey) | trim | nindent 16 }}
              resources: {{- toYaml $tuning.resources | nindent 16 }}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: weights, mountPath: {{ include "slotwise.weightsDir" . }}}
          volumes:
            - name: tmp
              emptyDir: {sizeLimit: 256Mi}
            - name: weights
              persistentVolumeClaim: {claimName: {{ include "slotwise.weightsClaim" . | quote }}}
{{- end }}
