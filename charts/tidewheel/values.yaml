image:
  # Required. There is no published image: build the Dockerfile and push it to your registry.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# One leads; the others are warm standbys.
replicas: 2

# The namespaces to serve, which must exist. If empty, all of them.
namespaces: []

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
