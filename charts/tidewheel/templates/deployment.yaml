{{- $name := include "tidewheel.name" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "tidewheel.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tidewheel.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "tidewheel.pod" . | nindent 6 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "tidewheel.selector" . | nindent 20 }}
        {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $constraint := deepCopy . }}
        {{- if not (hasKey . "labelSelector") }}
        {{- $_ := set $constraint "labelSelector" (dict "matchLabels" (include "tidewheel.selector" $ | fromYaml)) }}
        {{- end }}
        - {{ toJson $constraint }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          {{- include "tidewheel.container" . | nindent 10 }}
          args:
            - operator
            - --identity=$(POD_ID)
            - --lease-name={{ $name }}
            # An empty host is every address, of IPv4 and of IPv6.
            - --host=
            {{- with .Values.operator }}
            - --port={{ int .port }}
            - --qps={{ int .qps }}
            - --burst={{ int .burst }}
            - --expire-after={{ .expireAfter }}
            - --log-format={{ .logFormat }}
            {{- if .verbose }}
            - --verbose
            {{- end }}
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- with include "tidewheel.namespaceSelector" . }}
            - {{ print "--namespace-selector=" . | quote }}
            {{- end }}
            {{- range .Values.connectionNamespaces }}
            - --connections-in={{ . }}
            {{- end }}
          env:
            - name: POD_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- range .Values.extraEnv }}
            {{- if eq .name "POD_ID" }}
            {{- fail "extraEnv: POD_ID is taken; it gives each replica its own name in the Lease" }}
            {{- end }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ int .Values.operator.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            {{- if eq (clean .mountPath) "/tmp" }}
            {{- fail "volumeMounts: the chart mounts its own volume at /tmp; choose another path" }}
            {{- end }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 16Mi}
        {{- range .Values.volumes }}
        {{- if eq .name "tmp" }}
        {{- fail "volumes: the chart has its own volume named tmp; choose another name" }}
        {{- end }}
        - {{ toJson . }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "tidewheel.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidewheel.selector" . | nindent 6 }}
{{- end }}
