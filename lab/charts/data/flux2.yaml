repository: https://fluxcd-community.github.io/helm-charts
version: 2.18.3
components: [flux]
values:
  imageAutomationController: {create: true}
  imageReflectionController: {create: true}
crds:
  - api: source.toolkit.fluxcd.io/v1
    kinds:
      {GitRepository: gitrepositories, HelmRepository: helmrepositories, OCIRepository: ocirepositories}
  - {api: kustomize.toolkit.fluxcd.io/v1, kinds: {Kustomization: kustomizations}}
  - {api: helm.toolkit.fluxcd.io/v2, kinds: {HelmRelease: helmreleases}}
  - {api: notification.toolkit.fluxcd.io/v1, kinds: {Receiver: receivers}}
---
- crds: {}
- {workload: Job, name: {{ .Release.Name }}-flux-check, hook: pre-install, from: [cli]}
- {workload: Deployment, name: source-controller, from: [sourceController]}
- {workload: Deployment, name: kustomize-controller, admin: true, from: [kustomizeController]}
- {workload: Deployment, name: helm-controller, admin: true, from: [helmController]}
- {workload: Deployment, name: notification-controller, from: [notificationController]}
{{- if .Values.imageAutomationController.create }}
- {workload: Deployment, name: image-automation-controller, from: [imageAutomationController]}
{{- end }}
{{- if .Values.imageReflectionController.create }}
- {workload: Deployment, name: image-reflector-controller, from: [imageReflectionController]}
{{- end }}
