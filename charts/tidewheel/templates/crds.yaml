{{- /* Templates, because Helm never upgrades what is in a chart's crds/ folder. Deleting a CRD would delete every object of its kind. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- /* Kubernetes 1.30 drops this field, so a GitOps tool would never find the CRD in sync. */}}
{{- if semverCompare "<1.31.0-0" $.Capabilities.KubeVersion.Version }}
{{- range $crd.spec.versions }}{{ $_ := unset . "selectableFields" }}{{ end }}
{{- end }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
