# A team's Jobs, calendars and task groups, from a folder of manifests.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: sales-jobs
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/sales/jobs.git
    targetRevision: main
    path: jobs
  destination:
    server: https://kubernetes.default.svc
    namespace: sales
  syncPolicy:
    # Deleting a Job interrupts its runs, so pruning is left to a person.
    automated: {prune: false, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
