summary: Doppler's operator, which copies secrets from Doppler
version: 1.7.1
namespace: doppler-operator-system
fixedNamespace: true
provides: [secret-store]
crdGroups: [secrets.doppler.com]
# Its chart holds its Namespace, which an uninstall would delete.
keep: true

checks:
  - $unless doppler:
      problem: doppler-operator has no secret store to read
      hint: "add secrets: {doppler: {project: ..., config: ...}} at the top level"
  - $if placement.tolerations !placement.selector:
      problem: doppler-operator tolerates no taint, and every node has one
      hint: use external-secrets, which reads Doppler too, or add a pool without taints

charts:
  - repo: https://helm.doppler.com
    name: doppler-kubernetes-operator
    # The chart makes the component's namespace, so the release must live in another.
    releaseNamespace: kube-system
    ready: [Deployment/doppler-operator-controller-manager]

secrets:
  $if doppler:
    doppler-token:
      keys:
        serviceToken: {from: fleet, name: secrets.doppler.token}
