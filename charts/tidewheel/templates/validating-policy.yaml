{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "tidewheel.name" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints: {{- include "tidewheel.writes" (dict "root" . "resource" "jobinstances") | nindent 4 }}
  # A variable is evaluated when first used, so most writes never ask the authorizer.
  variables:
    - name: created
      expression: oldObject == null
    - name: mayConfirm
      expression: authorizer.requestResource.check('confirm').allowed()
    # The operator, and whoever else could rewrite an instance's result anyway.
    - name: keepsRecords
      expression: authorizer.requestResource.subresource('status').check('patch').allowed()
    {{- range $part := list "labels" "annotations" }}
    - name: {{ $part }}
      expression: "has(object.metadata.{{ $part }}) ? object.metadata.{{ $part }} : {}"
    - name: old{{ title $part }}
      expression: "!variables.created && has(oldObject.metadata.{{ $part }}) ? oldObject.metadata.{{ $part }} : {}"
    {{- end }}
    # A copy from a backup bears the names of those who steered the original.
    - name: restored
      expression: >-
        variables.created
        && ('tidewheel.dev/origin' in variables.labels || 'tidewheel.dev/seen-as' in variables.annotations)
        && variables.keepsRecords
    {{- $actions := include "tidewheel.actions" . | fromYaml }}
    {{- range $flag, $action := $actions }}
    - name: {{ $flag }}
      expression: object.spec.?{{ $flag }}.orValue(false)
    {{- range list $action.by $action.note }}
    - name: {{ . }}
      expression: object.spec.?{{ . }}.orValue('')
    {{- end }}
    - name: {{ $flag }}Touched
      expression: >-
        variables.{{ $flag }} != (!variables.created && oldObject.spec.?{{ $flag }}.orValue(false))
        {{- range list $action.by $action.note }}
        || variables.{{ . }} != (variables.created ? '' : oldObject.spec.?{{ . }}.orValue(''))
        {{- end }}
    {{- end }}
  validations:
    {{- range $flag, $action := $actions }}
    {{- $by := $action.by }}
    {{- if $action.needsVerb }}
    - expression: "!variables.{{ $flag }}Touched || !variables.{{ $flag }} || variables.mayConfirm"
      reason: Forbidden
      message: "setting spec.{{ $flag }}, spec.{{ $by }} or spec.{{ $action.note }} needs the verb confirm on jobinstances.tidewheel.dev"
    {{- end }}
    # A name or a note left behind would go on record with the next person's decision.
    {{- range list $by $action.note }}
    - expression: "!variables.{{ $flag }}Touched || variables.{{ $flag }} || variables.{{ . }} == ''"
      reason: Forbidden
      message: "spec.{{ . }} goes with spec.{{ $flag }}: set or remove the two together"
    {{- end }}
    - expression: >-
        !variables.{{ $flag }}Touched || variables.{{ $by }} in ['', request.userInfo.username] || variables.restored
      reason: Forbidden
      messageExpression: "'spec.{{ $by }} must be your own name, ' + request.userInfo.username"
    {{- end }}
    # These tell the operator, among other things, that the last run's confirmation has been cleared.
    {{- range $part := list "labels" "annotations" }}
    {{- $new := print "variables." $part }}
    {{- $old := print "variables.old" (title $part) }}
    - expression: >-
        {{ $old }}.all(key, !key.startsWith('tidewheel.dev/') || key in {{ $new }})
        && {{ $new }}.all(key, !key.startsWith('tidewheel.dev/')
          || (key in {{ $old }} && {{ $old }}[key] == {{ $new }}[key])
          {{- if eq $part "labels" }}
          || (key == 'tidewheel.dev/job' && {{ $new }}[key] == object.spec.job)
          {{- end }})
        || variables.keepsRecords
      reason: Forbidden
      message: "{{ $part }} under tidewheel.dev/ are the operator's: leave them as they are"
    {{- end }}
    - expression: >-
        variables.created
        || object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([])
        || variables.keepsRecords
      reason: Forbidden
      message: "an instance's ownerReferences are the operator's: leave them as they are"
    - expression: >-
        variables.created
        || !('tidewheel.dev/result' in oldObject.metadata.?finalizers.orValue([]))
        || 'tidewheel.dev/result' in object.metadata.?finalizers.orValue([])
        || variables.keepsRecords
        || authorizer.requestResource.subresource('finalizers').check('update').allowed()
      reason: Forbidden
      message: "the finalizer tidewheel.dev/result keeps a period from running twice: the operator removes it"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-backfills
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints: {{- include "tidewheel.writes" (dict "root" . "resource" "backfills") | nindent 4 }}
  variables:
    # Suspending, canceling or pacing it is not a change of what was asked for.
    - name: touched
      expression: >-
        {{- include "tidewheel.isNewRequest" . | nindent 8 }}
        || object.spec.?requestedBy.orValue('') != oldObject.spec.?requestedBy.orValue('')
        || object.spec.?note.orValue('') != oldObject.spec.?note.orValue('')
    # Anyone could write the operator's mark on a Backfill, so a copy is known by who creates it.
    - name: restored
      expression: oldObject == null && authorizer.requestResource.subresource('status').check('patch').allowed()
  validations:
    - expression: >-
        !variables.touched || !object.spec.?forceSuccess.orValue(false)
        || {{ include "tidewheel.onInstances" . }}.check('confirm').allowed()
      reason: Forbidden
      message: "a Backfill with spec.forceSuccess needs the verb confirm on jobinstances.tidewheel.dev"
    - expression: >-
        !variables.touched || object.spec.?requestedBy.orValue('') in ['', request.userInfo.username] || variables.restored
      reason: Forbidden
      messageExpression: "'spec.requestedBy must be your own name, ' + request.userInfo.username"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-histories
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints: {{- include "tidewheel.writes" (dict "root" . "resource" "jobhistories") | nindent 4 }}
  validations:
    # A JobHistory has no status, so RBAC alone cannot tell annotating one from rewriting it.
    - expression: >-
        oldObject != null && object.spec == oldObject.spec
        || {{ include "tidewheel.onInstances" . }}.subresource('status').check('patch').allowed()
      reason: Forbidden
      message: "a JobHistory's spec is the operator's: restoring one needs the right to patch jobinstances/status"
{{- range list $name (print $name "-backfills") (print $name "-histories") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- include "tidewheel.labels" $ | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
