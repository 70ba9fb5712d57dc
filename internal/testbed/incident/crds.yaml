# Just enough of two vendors' kinds to stage the incidents.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tanzukubernetesreleases.run.tanzu.vmware.com
spec:
  group: run.tanzu.vmware.com
  scope: Cluster
  names: {kind: TanzuKubernetesRelease, plural: tanzukubernetesreleases, shortNames: [tkr]}
  versions:
  - name: v1alpha3
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Version, type: string, jsonPath: .spec.version}
    - {name: Compatible, type: string, jsonPath: '.status.conditions[?(@.type=="Compatible")].status'}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: klusterletaddonconfigs.agent.open-cluster-management.io
spec:
  group: agent.open-cluster-management.io
  scope: Namespaced
  names: {kind: KlusterletAddonConfig, plural: klusterletaddonconfigs}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
