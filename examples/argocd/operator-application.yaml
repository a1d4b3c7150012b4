# The operator, from the chart in your copy of this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: tidewheel
  namespace: argocd
  annotations:
    # Compares with what the API server would store, so a field that an older cluster drops is no difference.
    argocd.argoproj.io/compare-options: ServerSideDiff=true
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/tidewheel.git
    targetRevision: main
    path: charts/tidewheel
    helm:
      valuesObject:
        image:
          repository: registry.example.com/tidewheel
  destination:
    server: https://kubernetes.default.svc
    namespace: tidewheel
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
