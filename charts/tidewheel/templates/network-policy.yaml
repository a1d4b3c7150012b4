{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tidewheel.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tidewheel.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.networkPolicy.ingress }}
  ingress: {{- toYaml . | nindent 4 }}
  {{- end }}
  egress: {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
{{- end }}
