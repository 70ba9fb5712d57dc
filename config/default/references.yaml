# With a namePrefix, an older kustomize would rename the guard and not its binding's reference, and nothing would be guarded.
nameReference:
- kind: ValidatingAdmissionPolicy
  fieldSpecs:
  - {kind: ValidatingAdmissionPolicyBinding, path: spec/policyName}
