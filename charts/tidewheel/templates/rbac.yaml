{{- define "tidewheel.rules.controller" -}}
- apiGroups: [tidewheel.dev]
  resources: [jobs, taskgroups, schedulingcalendars, backfills]
  verbs: [get, list, watch]
- apiGroups: [tidewheel.dev]
  resources: [backfills]
  verbs: [patch]
- apiGroups: [tidewheel.dev]
  resources: [jobinstances, jobhistories]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [tidewheel.dev]
  resources: [jobs/status, jobinstances/status, taskgroups/status, schedulingcalendars/status, backfills/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, watch, create, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [operator.tidewheel.dev]
  verbs: [get, patch]
{{- if not .Values.namespaces }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "tidewheel.rules.connections" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list]
{{- end }}

{{- $name := include "tidewheel.name" . }}
{{- $to := dict "root" . "account" $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "tidewheel.grant" (merge (dict "name" (print $name "-controller") "namespaces" .Values.namespaces "rules" (include "tidewheel.rules.controller" .)) $to) }}
{{- include "tidewheel.grant" (merge (dict "name" (print $name "-lease") "namespaces" (list .Release.Namespace) "rules" (include "tidewheel.rules.lease" .)) $to) }}
{{- range .Values.connectionNamespaces }}
{{- if and $.Values.namespaces (not (has . $.Values.namespaces)) }}
{{- fail (printf "connectionNamespaces: %s is not served; add it to namespaces" .) }}
{{- end }}
{{- include "tidewheel.grant" (merge (dict "name" (print $name "-connections") "namespaces" (list .) "rules" (include "tidewheel.rules.connections" $)) $to) }}
{{- end }}
