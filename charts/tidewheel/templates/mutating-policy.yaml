{{- $version := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (print . "/MutatingAdmissionPolicy") }}{{ $version = . }}{{ end }}
{{- end }}
{{- if and $version .Values.admissionPolicy.enabled .Values.admissionPolicy.fillNames }}
{{- $name := include "tidewheel.name" . }}
{{- $actions := include "tidewheel.actions" . | fromYaml }}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  # The names are optional, and the validating policy has the last word.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints: {{- include "tidewheel.writes" (dict "root" . "resource" "jobinstances") | nindent 4 }}
  matchConditions:
    - name: steered
      expression: >-
        false
        {{- range $flag, $action := $actions }}
        || has(object.spec.{{ $flag }}) || has(object.spec.{{ $action.by }}) || has(object.spec.{{ $action.note }})
        {{- end }}
  mutations:
    {{- range $flag, $action := $actions }}
    {{- $is := printf "object.spec.?%s.orValue(false)" $flag }}
    {{- $was := printf "(oldObject != null && oldObject.spec.?%s.orValue(false))" $flag }}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          {{ $is }} && !{{ $was }} && !has(object.spec.{{ $action.by }})
          ? [JSONPatch{op: 'add', path: '/spec/{{ $action.by }}', value: request.userInfo.username}]
          : !{{ $is }} && {{ $was }} && has(object.spec.{{ $action.by }})
          ? [JSONPatch{op: 'remove', path: '/spec/{{ $action.by }}'}]
          : []
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !{{ $is }} && {{ $was }} && has(object.spec.{{ $action.note }})
          ? [JSONPatch{op: 'remove', path: '/spec/{{ $action.note }}'}]
          : []
    {{- end }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}-backfills
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints: {{- include "tidewheel.writes" (dict "root" . "resource" "backfills") | nindent 4 }}
  matchConditions:
    - name: requested
      expression: >-
        {{- include "tidewheel.isNewRequest" . | nindent 8 }}
    # Whoever changes what a Backfill covers takes the place of whoever asked for it.
    - name: gives-no-name
      expression: >-
        !has(object.spec.requestedBy)
        || oldObject != null && object.spec.requestedBy == oldObject.spec.?requestedBy.orValue('')
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/requestedBy', value: request.userInfo.username}]"
{{- range list $name (print $name "-backfills") }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- include "tidewheel.labels" $ | nindent 4 }}
spec:
  policyName: {{ . }}
{{- end }}
{{- end }}
