summary: The Gateway API's CRDs, of the standard channel
# The chart is Envoy Gateway's, since the API's project publishes none. This one has v1.6.1.
version: 1.9.0
kubernetes: {oldest: 31}
namespace: kube-system
crdGroups: [gateway.networking.k8s.io]
# The chart is too large for the Secret in which Helm keeps a release.
onlyDefinitions: true

charts:
  - repo: oci://docker.io/envoyproxy
    name: gateway-crds-helm
    values:
      crds:
        gatewayAPI: {enabled: true, channel: standard}
    ready:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        name: httproutes.gateway.networking.k8s.io
        clusterScoped: true
        condition: Established
