repository: https://kubernetes-sigs.github.io/metrics-server/
version: 3.13.1
components: [metrics-server]
values: {}
---
- workload: Deployment
  name: metrics-server
  from: [.]
  # With no Service it counts as available, and an unavailable one would break discovery.
  creates:
    - apiVersion: apiregistration.k8s.io/v1
      kind: APIService
      metadata: {name: v1beta1.metrics.k8s.io}
      spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100}
