{{/* Short enough for the longest suffix. */}}
{{- define "tidewheel.name" -}}
{{- ternary .Release.Name (printf "%s-tidewheel" .Release.Name) (contains "tidewheel" .Release.Name) | trunc 51 | trimSuffix "-" -}}
{{- end }}

{{- define "tidewheel.selector" -}}
app.kubernetes.io/name: tidewheel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: controller
{{- end }}

{{- define "tidewheel.labels" -}}
app.kubernetes.io/name: tidewheel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tidewheel.hookSelector" -}}
app.kubernetes.io/name: tidewheel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: release
{{- end }}

{{/* Helm removes a null only where the chart has a default for it, so this removes the others. */}}
{{- define "tidewheel.withoutNulls" -}}
{{- $kept := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $kept $key $value }}{{ end }}
{{- end }}
{{- toJson $kept }}
{{- end }}

{{/* What the operator's pods and the uninstall hook's have in common. */}}
{{- define "tidewheel.pod" -}}
enableServiceLinks: false
securityContext: {{ include "tidewheel.withoutNulls" .Values.podSecurityContext }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tidewheel.container" -}}
{{- $repository := required "set image.repository to where you pushed the image built from the Dockerfile" .Values.image.repository -}}
{{- if .Values.image.digest -}}
image: {{ printf "%s@%s" $repository .Values.image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson .Values.resources }}
securityContext: {{ include "tidewheel.withoutNulls" .Values.containerSecurityContext }}
{{- with .Values.extraEnvFrom }}
envFrom: {{ toJson . }}
{{- end }}
{{- end }}

{{/*
Grants `rules` to the service account `account`, under `name`, in each of `namespaces` or, with none, in the whole cluster.
`annotations` is optional.
*/}}
{{- define "tidewheel.grant" -}}
{{- range $namespace := .namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $.name "labels" (include "tidewheel.labels" $.root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- $.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account }}, namespace: {{ quote $.root.Release.Namespace }}}
{{- end }}
{{- end }}

{{- define "tidewheel.rules.lease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "tidewheel.name" . }}]
  verbs: [get, patch]
{{- end }}

{{/* Writes of `resource` in the namespaces served. */}}
{{- define "tidewheel.writes" -}}
resourceRules:
  - apiGroups: [tidewheel.dev]
    apiVersions: ["*"]
    resources: [{{ .resource }}]
    operations: [CREATE, UPDATE]
{{- with .root.Values.namespaces }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
{{- end }}
{{- if include "tidewheel.namespaceSelector" .root }}
namespaceSelector: {{ include "tidewheel.withoutNulls" .root.Values.namespaceSelector }}
{{- end }}
{{- end }}

{{/* `namespaceSelector` as kubectl writes a selector, or nothing. */}}
{{- define "tidewheel.namespaceSelector" -}}
{{- $terms := list }}
{{- $selector := .Values.namespaceSelector | default dict }}
{{- range $key, $value := $selector.matchLabels }}
{{- $terms = append $terms (printf "%s=%s" $key $value) }}
{{- end }}
{{- range $selector.matchExpressions }}
{{- if has .operator (list "In" "NotIn") }}
{{- $terms = append $terms (printf "%s %s (%s)" .key (lower .operator) (join "," .values)) }}
{{- else }}
{{- $terms = append $terms (print (ternary "" "!" (eq .operator "Exists")) .key) }}
{{- end }}
{{- end }}
{{- if and $terms .Values.namespaces }}
{{- fail "set namespaces or namespaceSelector, not both" }}
{{- end }}
{{- join "," $terms }}
{{- end }}

{{/* What a person can ask of an instance, by its flag: the fields for the name and the note, and whether it needs `confirm`. */}}
{{- define "tidewheel.actions" -}}
confirmed: {by: confirmedBy, note: confirmNote, needsVerb: true}
forceSuccess: {by: forcedBy, note: forceNote, needsVerb: true}
rerun: {by: rerunBy, note: rerunNote}
cancel: {by: canceledBy, note: cancelNote}
{{- end }}

{{/* CEL: the Backfill is new, or its periods or what it does with them have changed. */}}
{{- define "tidewheel.isNewRequest" -}}
oldObject == null
|| object.spec.jobs != oldObject.spec.jobs
|| object.spec.ranges != oldObject.spec.ranges
|| object.spec.?existing.orValue('') != oldObject.spec.?existing.orValue('')
|| object.spec.?downstream.orValue(false) != oldObject.spec.?downstream.orValue(false)
|| object.spec.?forceSuccess.orValue(false) != oldObject.spec.?forceSuccess.orValue(false)
{{- end }}

{{/* CEL: an authorizer for the JobInstances of the request's namespace, whatever kind is being written. */}}
{{- define "tidewheel.onInstances" -}}
authorizer.group('tidewheel.dev').resource('jobinstances').namespace(request.namespace)
{{- end }}
