{{/* Turns the items of a chart's body into objects: see ../README.md. Each part returns JSON. */}}

{{- define "lab.values" }}
  {{- $merged := dict }}
  {{- range .item.from }}
    {{- $found := $.root.Values | toJson | fromJson }}
    {{- range splitList "." . | compact }}{{ $found = get $found . | default dict }}{{ end }}
    {{- range $key, $value := $found }}
      {{- if or $value (kindIs "float64" $value) }}{{ $_ := set $merged $key $value }}{{ end }}
    {{- end }}
  {{- end }}
  {{- toJson $merged }}
{{- end }}

{{- define "lab.metadata" }}
  {{- $metadata := dict "name" .name "labels" (dict "app.kubernetes.io/instance" .root.Release.Name) }}
  {{- $chart := printf "%s-%s" .root.Chart.Name (replace "+" "_" .root.Chart.Version) }}
  {{- $_ := set $metadata.labels "helm.sh/chart" $chart }}
  {{- if ne .item.namespace "none" }}
    {{- $_ := set $metadata "namespace" (.item.namespace | default .root.Release.Namespace) }}
  {{- end }}
  {{- toJson $metadata }}
{{- end }}

{{- define "lab.pod" }}
  {{- $item := .item }}
  {{- $values := include "lab.values" . | fromJson }}
  {{- $tolerations := list }}
  {{- if kindIs "string" $item.tolerates }}
    {{- $tolerations = list (dict "operator" "Exists") }}
  {{- else }}
    {{- range $item.tolerates }}
      {{- $tolerations = append $tolerations (dict "key" . "operator" "Exists") }}
    {{- end }}
  {{- end }}
  {{- $image := printf "lab.invalid/%s:%s" $item.name (replace "+" "_" .root.Chart.Version) }}
  {{- $container := dict "name" "main" "image" $image }}
  {{- with dig "container" "additionalArgs" list $values }}{{ $_ := set $container "args" . }}{{ end }}
  {{- $env := list }}
  {{- range list $item.env $values.env $values.extraEnv }}
    {{- if kindIs "slice" . }}{{ $env = concat $env . }}{{ end }}
  {{- end }}
  {{- with $env }}{{ $_ := set $container "env" . }}{{ end }}
  {{- if $item.privileged }}{{ $_ := set $container "securityContext" (dict "privileged" true) }}{{ end }}
  {{- with $item.capabilities }}
    {{- $_ := set $container "securityContext" (dict "capabilities" (dict "add" .)) }}
  {{- end }}
  {{- $pod := dict "containers" (list $container) }}
  {{- range $key, $value := dict
        "tolerations" ($values.tolerations | default $tolerations)
        "nodeSelector" $values.nodeSelector
        "affinity" (ternary $values.affinity nil (kindIs "map" $values.affinity))
        "hostNetwork" $item.host
        "volumes" (concat ($item.volumes | default list) ($values.extraVolumes | default list)) }}
    {{- if $value }}{{ $_ := set $pod $key $value }}{{ end }}
  {{- end }}
  {{- toJson $pod }}
{{- end }}

{{- define "lab.workload" }}
  {{- $item := .item }}
  {{- $values := include "lab.values" . | fromJson }}
  {{- $isJob := eq $item.workload "Job" }}
  {{- $metadata := include "lab.metadata" (dict "root" .root "item" $item "name" $item.name) | fromJson }}
  {{- $pod := include "lab.pod" . | fromJson }}
  {{- $objects := list }}
  {{- if $isJob }}
    {{- $_ := set $pod "restartPolicy" "Never" }}
  {{- else }}
    {{- $_ := set $pod "serviceAccountName" $item.name }}
    {{- $objects = list (dict "apiVersion" "v1" "kind" "ServiceAccount" "metadata" (deepCopy $metadata)) }}
  {{- end }}
  {{- if $item.admin }}
    {{- $objects = append $objects (dict
          "apiVersion" "rbac.authorization.k8s.io/v1" "kind" "ClusterRoleBinding"
          "metadata" (dict "name" $item.name)
          "roleRef" (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "ClusterRole" "name" "cluster-admin")
          "subjects" (list (dict "kind" "ServiceAccount" "name" $item.name "namespace" $metadata.namespace))) }}
  {{- end }}

  {{- $notes := dict }}
  {{- with $item.settings }}{{ $_ := set $notes "lab.slipway.dev/settings" (toJson .) }}{{ end }}
  {{- if or $item.gated (and $isJob $item.creates) }}
    {{- $_ := set $notes "lab.slipway.dev/waiting" "PodInitializing" }}
  {{- end }}
  {{- $notes = mergeOverwrite $notes ($item.annotations | default dict) ($values.podAnnotations | default dict) }}
  {{- $selector := dict "app.kubernetes.io/name" $item.name "app.kubernetes.io/instance" .root.Release.Name }}
  {{- $podMetadata := dict "labels" (merge (dict "lab.slipway.dev/program" ($item.program | default $item.name)) $selector) }}
  {{- with $notes }}{{ $_ := set $podMetadata "annotations" . }}{{ end }}
  {{- $spec := dict "template" (dict "metadata" $podMetadata "spec" $pod) }}
  {{- if not $isJob }}{{ $_ := set $spec "selector" (dict "matchLabels" $selector) }}{{ end }}
  {{- if has $item.workload (list "Deployment" "StatefulSet") }}
    {{- $_ := set $spec "replicas" ($item.replicas | default 1) }}
    {{- range list "replicas" "replicaCount" }}
      {{- if hasKey $values . }}{{ $_ := set $spec "replicas" (get $values .) }}{{ end }}
    {{- end }}
  {{- end }}

  {{- $own := dict }}
  {{- with $item.hook }}
    {{- $own = dict "helm.sh/hook" . "helm.sh/hook-delete-policy" "before-hook-creation" }}
  {{- end }}
  {{- with $item.creates }}
    {{- $_ := set $own "lab.slipway.dev/creates" (include "lab.objects" (dict "root" $.root "items" .)) }}
  {{- end }}
  {{- $rules := list }}
  {{- range $item.readies }}
    {{- $made := include "lab.objects" (dict "root" $.root "items" .creates) | fromJsonArray }}
    {{- $rules = append $rules (set (deepCopy .) "creates" $made) }}
  {{- end }}
  {{- with $rules }}{{ $_ := set $own "lab.slipway.dev/readies" (toJson .) }}{{ end }}
  {{- with $own }}{{ $_ := set $metadata "annotations" . }}{{ end }}
  {{- append $objects (dict "apiVersion" (ternary "batch/v1" "apps/v1" $isJob) "kind" $item.workload
        "metadata" $metadata "spec" $spec) | toJson }}
{{- end }}

{{- define "lab.service" }}
  {{- $item := .item }}
  {{- $values := include "lab.values" . | fromJson }}
  {{- $metadata := include "lab.metadata" (dict "root" .root "item" $item "name" $item.service) | fromJson }}
  {{- with $values.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
  {{- $ports := list }}
  {{- range $index, $port := $item.ports }}
    {{- if and (eq $index 0) $item.portKey }}{{ $port = get $values $item.portKey | default $port }}{{ end }}
    {{- $ports = append $ports (dict "name" (printf "port-%d" $index) "port" $port "protocol" "TCP") }}
  {{- end }}
  {{- $spec := dict "type" ($values.type | default $item.type | default "ClusterIP") "ports" $ports
        "selector" (dict "app.kubernetes.io/name" ($item.selects | default $item.service)) }}
  {{- with $values.loadBalancerIP }}{{ $_ := set $spec "loadBalancerIP" . }}{{ end }}
  {{- list (dict "apiVersion" "v1" "kind" "Service" "metadata" $metadata "spec" $spec) | toJson }}
{{- end }}

{{/* Its Service does not exist, so the API server fails without dialling anything. */}}
{{- define "lab.webhook" }}
  {{- $item := .item }}
  {{- $rule := dict "apiGroups" (list $item.group) "apiVersions" (list "*")
        "operations" (list "CREATE" "UPDATE") "resources" $item.resources }}
  {{- $service := dict "name" (printf "%s-admission" $item.servedBy) "namespace" .root.Release.Namespace }}
  {{- list (dict "apiVersion" "admissionregistration.k8s.io/v1" "kind" "ValidatingWebhookConfiguration"
        "metadata" (dict "name" $item.webhook "annotations" (dict "lab.slipway.dev/served-by" $item.servedBy))
        "webhooks" (list (dict "name" (printf "validate.%s" $item.group) "rules" (list $rule)
          "clientConfig" (dict "service" $service) "failurePolicy" "Fail" "sideEffects" "None"
          "admissionReviewVersions" (list "v1")))) | toJson }}
{{- end }}

{{- define "lab.objects" }}
  {{- $objects := list }}
  {{- range $item := .items }}
    {{- if kindIs "string" $item }}{{ fail $item }}{{ end }}
    {{- $scope := dict "root" $.root "item" (merge (dict) $item (dict "namespace" "")) }}
    {{- if $item.apiVersion }}
      {{- $objects = append $objects $item }}
    {{- else if hasKey $item "crds" }}
      {{- range include "lab.crds" $.root | fromJsonArray }}
        {{- if $item.crds }}
          {{- $_ := set .metadata "annotations" (merge (.metadata.annotations | default dict) $item.crds) }}
        {{- end }}
        {{- if or (not $item.groups) (has .spec.group ($item.groups | default list)) }}
          {{- $objects = append $objects . }}
        {{- end }}
      {{- end }}
    {{- else }}
      {{- $form := pick $item "workload" "service" "webhook" | keys | first }}
      {{- $objects = concat $objects (include (printf "lab.%s" $form) $scope | fromJsonArray) }}
    {{- end }}
  {{- end }}
  {{- toJson $objects }}
{{- end }}

{{- define "lab.render" }}
  {{- $items := include "lab.items" . | fromYamlArray }}
  {{- range include "lab.objects" (dict "root" . "items" $items) | fromJsonArray }}
---
{{ toYaml . }}
  {{- end }}
{{- end }}
