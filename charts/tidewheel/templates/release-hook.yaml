{{- define "tidewheel.rules.release" -}}
- apiGroups: [tidewheel.dev]
  resources: [jobinstances]
  verbs: [get, list, patch]
- apiGroups: [tidewheel.dev]
  resources: [jobinstances/finalizers]
  verbs: [update]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, patch, delete, create]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [operator.tidewheel.dev]
  verbs: [list]
{{- if include "tidewheel.namespaceSelector" . }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list]
{{- end }}
{{- end }}

{{- /* The release's own account is gone by now, so the hook brings one, which lasts as long as it does. */}}
{{- if .Values.releaseOnUninstall }}
{{- $name := print (include "tidewheel.name" .) "-release" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $hook }}
{{- $to := dict "root" . "account" $name "annotations" $first }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
  annotations: {{- toYaml $first | nindent 4 }}
{{- include "tidewheel.grant" (merge (dict "name" $name "namespaces" .Values.namespaces "rules" (include "tidewheel.rules.release" .)) $to) }}
{{- include "tidewheel.grant" (merge (dict "name" (print (include "tidewheel.name" .) "-last-lease") "namespaces" (list .Release.Namespace) "rules" (include "tidewheel.rules.lease" .)) $to) }}
{{- if .Values.networkPolicy.enabled }}
{{- /* The release's policy is gone too, and the namespace may deny whatever no policy allows. */}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
  annotations: {{- toYaml $first | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tidewheel.hookSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress: {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- merge (include "tidewheel.hookSelector" . | fromYaml) (include "tidewheel.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "tidewheel.pod" . | nindent 6 }}
      containers:
        - name: release
          {{- include "tidewheel.container" . | nindent 10 }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          args:
            - release
            - --lease={{ .Release.Namespace }}/{{ include "tidewheel.name" . }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- else }}
            {{- with include "tidewheel.namespaceSelector" $ }}
            - {{ print "--namespace-selector=" . | quote }}
            {{- else }}
            - --all-namespaces
            {{- end }}
            {{- end }}
{{- end }}
