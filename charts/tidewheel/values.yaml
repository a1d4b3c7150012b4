image:
  # Required. There is no published image: build the Dockerfile and push it to your registry.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# One leads; the others are warm standbys.
replicas: 2

# The namespaces to serve, which must exist. If empty, all of them.
namespaces: []
# In place of that list: serve the namespaces whose labels match, as they come and go. It takes matchLabels and
# matchExpressions. The operator then has its rights in all namespaces, since RBAC cannot select by label.
namespaceSelector: {}

# The namespaces whose connections (Kafka, DIS, S3) the operator may use. It can read every Secret there.
connectionNamespaces: []

operator:
  # Requests a second to the API server, and how many may go at once above that rate.
  qps: 200
  burst: 400
  # The default of a Job's expireAfter, or Never.
  expireAfter: 60d
  # json or text.
  logFormat: json
  verbose: false
  # Of /metrics, /healthz and /readyz.
  port: 8080

crds:
  # They are upgraded with the release and survive its removal. Turn this off for a second release.
  install: true

roles:
  # The viewer, operator, approver and editor ClusterRoles, for you to bind.
  create: true
  # Adds viewer to Kubernetes' view role, and editor to edit and admin. Nobody gains the confirm verb.
  aggregate: true

admissionPolicy:
  # Without it, whoever may patch a JobInstance may confirm and force it, in any name, and whoever may
  # create a Backfill may force its periods.
  enabled: true
  # Fills in who confirmed, forced, reran, canceled or backfilled, where the cluster has MutatingAdmissionPolicy.
  fillNames: true

# Runs `tidewheel release` after an uninstall, so that no object is left with Tidewheel's finalizer.
releaseOnUninstall: true

# These two need the Prometheus Operator's CRDs. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# Memory grows with the number of Jobs and instances, so there is no limit by default.
resources:
  requests: {cpu: 100m, memory: 256Mi}

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# If empty, the replicas prefer different nodes.
affinity: {}
# A constraint without a labelSelector gets that of the operator's pods.
topologySpreadConstraints: []

# Your keys are merged into these, and null removes one. They name no user, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# A container's env and envFrom. The uninstall hook gets them too, so what they refer to must outlast the release
# or be optional.
extraEnv: []
extraEnvFrom: []

# For the operator's pods only.
volumes: []
volumeMounts: []

serviceAccount:
  annotations: {}

networkPolicy:
  enabled: false
  # The port of the metrics and probes, from anywhere.
  ingress:
    - ports: [{port: http, protocol: TCP}]
  # Everything, since the addresses and ports of the API server and DNS differ between clusters.
  # Rules of your own replace this one, and must allow both.
  egress:
    - {}
