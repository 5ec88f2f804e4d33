apiVersion: v2
name: weft
description: Turns a ResourceGraphDefinition into a Kubernetes API
type: application
version: 0.1.0
appVersion: devel
# The suffix admits versions such as v1.30.4-gke.1, which count as pre-releases.
kubeVersion: ">=1.30.0-0"
