{{- /* Roles for people. None may write a status, a JobHistory, a pod or a batch Job, and only editor may write a Job, which can run pods as any service account of its namespace. */}}

{{- define "tidewheel.rules.viewer" -}}
- apiGroups: [tidewheel.dev]
  resources: [jobs, jobinstances, taskgroups, schedulingcalendars, backfills, jobhistories]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods, events]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [operator.tidewheel.dev]
  verbs: [get]
{{- end }}

{{- define "tidewheel.rules.operator" -}}
{{ include "tidewheel.rules.viewer" . }}
- apiGroups: [tidewheel.dev]
  resources: [jobinstances, backfills]
  verbs: [create, update, patch, delete]
{{- end }}

{{- /* Forcing a period that has been pruned creates its instance again. */}}
{{- define "tidewheel.rules.approver" -}}
{{ include "tidewheel.rules.viewer" . }}
- apiGroups: [tidewheel.dev]
  resources: [jobinstances]
  verbs: [create, update, patch, confirm]
{{- end }}

{{- define "tidewheel.rules.editor" -}}
{{ include "tidewheel.rules.operator" . }}
- apiGroups: [tidewheel.dev]
  resources: [jobs, taskgroups, schedulingcalendars]
  verbs: [create, update, patch, delete]
- apiGroups: [tidewheel.dev]
  resources: [jobhistories]
  verbs: [delete]
{{- end }}

{{- if .Values.roles.create }}
{{- $joins := dict "viewer" (list "view") "operator" (list) "approver" (list) "editor" (list "edit" "admin") }}
{{- range $role, $builtIn := $joins }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tidewheel.name" $ }}-{{ $role }}
  labels:
    {{- include "tidewheel.labels" $ | nindent 4 }}
    {{- if $.Values.roles.aggregate }}
    {{- range $builtIn }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
    {{- end }}
rules: {{- include (print "tidewheel.rules." $role) $ | nindent 2 }}
{{- end }}
{{- end }}
