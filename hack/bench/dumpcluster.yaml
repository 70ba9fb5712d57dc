# The objects of the dump benchmark. A name between dollar signs is filled in; uid and word are new each time.
deployment: &deployment
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: $service$
    namespace: $namespace$
    uid: $deploymentUID$
    generation: 2
    resourceVersion: "1042"
    creationTimestamp: &time "2026-03-01T10:00:00Z"
    annotations: &revision {deployment.kubernetes.io/revision: "2"}
    labels: &labels
      app.kubernetes.io/name: $service$
      app.kubernetes.io/instance: $namespace$
      app.kubernetes.io/managed-by: Helm
    managedFields: &managedFields
    - manager: kube-controller-manager
      operation: Update
      apiVersion: v1
      time: *time
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata: {f:labels: {.: {}, f:app.kubernetes.io/name: {}, f:app.kubernetes.io/instance: {}}}
        f:spec:
          f:containers:
            k:{"name":"main"}: {.: {}, f:args: {}, f:env: {}, f:image: {}, f:name: {}, f:ports: {}, f:resources: {}}
  spec: &workload
    replicas: 5
    selector: {matchLabels: {app.kubernetes.io/name: $service$}}
    template:
      metadata: {labels: *labels}
      spec: &podSpec
        containers:
        - name: main
          image: registry.example.com/$namespace$/$service$:v1.4.2
          args: [--listen=:8080, --build=$hash$]
          env: [{name: LOG_LEVEL, value: info}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{name: http, containerPort: 8080, protocol: TCP}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 256Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http, scheme: HTTP}, periodSeconds: 10, timeoutSeconds: 1}
          volumeMounts: [{name: settings, mountPath: /etc/settings, readOnly: true}]
        volumes: [{name: settings, configMap: {name: $service$, defaultMode: 420}}]
        tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]
        nodeName: node-$hash$
        serviceAccountName: $service$
  status:
    observedGeneration: 2
    replicas: 5
    updatedReplicas: 5
    availableReplicas: 5
    conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable, lastTransitionTime: *time}]
stalled:
  <<: *deployment
  status:
    observedGeneration: 2
    replicas: 5
    updatedReplicas: 5
    conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastTransitionTime: *time}]
replicaSet:
  apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: $service$-$hash$
    namespace: $namespace$
    uid: $setUID$
    resourceVersion: "1043"
    creationTimestamp: *time
    annotations: *revision
    labels: &podLabels {<<: *labels, pod-template-hash: $hash$}
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: $service$, uid: $deploymentUID$, controller: true}]
    managedFields: *managedFields
  spec: *workload
  status: {replicas: 5}
pod:
  apiVersion: v1
  kind: Pod
  metadata:
    name: $service$-$hash$-$suffix$
    namespace: $namespace$
    uid: $podUID$
    resourceVersion: "1044"
    creationTimestamp: *time
    labels: *podLabels
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: $service$-$hash$, uid: $setUID$, controller: true}]
    managedFields: *managedFields
  spec: *podSpec
  status:
    phase: Pending
    startTime: *time
    conditions:
    - {type: PodScheduled, status: "True", lastTransitionTime: *time}
    - {type: Initialized, status: "True", lastTransitionTime: *time}
    - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: *time}
    containerStatuses:
    - name: main
      ready: false
      restartCount: 0
      containerID: containerd://$word$$word$$word$$word$
      state: {waiting: {reason: ContainerCreating}}
event:
  apiVersion: v1
  kind: Event
  metadata: {name: $service$-$hash$-$suffix$.$word$, namespace: $namespace$, uid: $uid$, resourceVersion: "1045", creationTimestamp: *time}
  involvedObject: {apiVersion: v1, kind: Pod, namespace: $namespace$, name: $service$-$hash$-$suffix$, uid: $podUID$}
  type: Warning
  reason: FailedCreatePodSandBox
  message: 'Failed to create pod sandbox: the network of sandbox "$word$" could not be set up before the deadline'
  count: 3
  firstTimestamp: *time
  lastTimestamp: *time
  source: {component: kubelet, host: node-$hash$}
crd:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$namespace$.example.com, uid: $uid$, resourceVersion: "1046", creationTimestamp: *time}
  spec:
    group: $namespace$.example.com
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    versions: [{name: v1, served: true, storage: true}]
  status: {storedVersions: [v1]}
# Each of the many properties in the CRD's schema.
property:
  type: object
  description: |-
    Selects what $word$ applies to. An empty selector selects everything.
    It cannot be changed once the object has been created.
  properties:
    name: {type: string, maxLength: 253, description: The name of the referent $word$ in the namespace of the object that refers to it.}
