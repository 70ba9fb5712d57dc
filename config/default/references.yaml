# What has to follow a namePrefix, or the write rights would be left unguarded.
nameReference:
- kind: ValidatingAdmissionPolicy
  fieldSpecs:
  - {kind: ValidatingAdmissionPolicyBinding, path: spec/policyName}
- kind: ClusterRoleBinding
  fieldSpecs:
  - {kind: ClusterRole, path: rules/resourceNames}
  - {kind: Deployment, path: spec/template/spec/containers/args}
