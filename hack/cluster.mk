# The local Kubernetes cluster: see docs/local-cluster.md.
# Options go in CLUSTER_FLAGS, as in: make cluster-up CLUSTER_FLAGS='--audit --kube-api-qps=200'

# K8S=1.30 means the oldest supported Kubernetes. Its cluster has a folder of its own, and runs beside the usual one.
ifdef K8S
export TIDEWHEEL_K8S := $(K8S)
endif

.PHONY: cluster-up cluster-down cluster-status

cluster-up: ## Start the local cluster, or reuse the running one
	@python3 -m hack.cluster up $(CLUSTER_FLAGS)

cluster-down: ## Stop the local cluster and delete its data
	@python3 -m hack.cluster down

cluster-status: ## Succeed if the local cluster answers
	@python3 -m hack.cluster status
