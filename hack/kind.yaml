# Used by `make cluster-up` where a Docker engine answers. kind runs in the state folder, so ./audit is there.
# hack/cluster/kind.py adds the image and the feature gates of the version that is asked for.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    extraMounts:
      - hostPath: ./audit
        containerPath: /var/log/tidewheel-audit
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraVolumes:
        - name: audit
          hostPath: /var/log/tidewheel-audit
          mountPath: /var/log/tidewheel-audit
          pathType: DirectoryOrCreate
    controllerManager:
      extraArgs:
        leader-elect: "false"
    scheduler:
      extraArgs:
        leader-elect: "false"
    etcd:
      local:
        extraArgs:
          unsafe-no-fsync: "true"
          quota-backend-bytes: "8589934592"
  - |
    kind: KubeletConfiguration
    maxPods: 250
