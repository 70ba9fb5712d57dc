apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packageinstalls.packaging.carvel.dev
spec:
  group: packaging.carvel.dev
  scope: Namespaced
  names: {kind: PackageInstall, plural: packageinstalls, shortNames: [pkgi]}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Package version, type: string, jsonPath: .status.version}
    - {name: Description, type: string, jsonPath: .status.friendlyDescription}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              paused: {type: boolean}
              canceled: {type: boolean}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packagerepositories.packaging.carvel.dev
spec:
  group: packaging.carvel.dev
  scope: Namespaced
  names: {kind: PackageRepository, plural: packagerepositories, shortNames: [pkgr]}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Description, type: string, jsonPath: .status.friendlyDescription}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              paused: {type: boolean}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.kappctrl.k14s.io
spec:
  group: kappctrl.k14s.io
  scope: Namespaced
  names: {kind: App, plural: apps}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Description, type: string, jsonPath: .status.friendlyDescription}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              paused: {type: boolean}
              canceled: {type: boolean}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
