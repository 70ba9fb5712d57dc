# Cloud Director's Container Service Extension (CSE): clusters hang in creation when their components do not fit the
# CSE server's version. The table follows the example settings for each CSE release in terraform-provider-vcd.
apiVersion: unjam.dev/v1alpha1
kind: RemediationPolicy
metadata:
  name: version-skew
spec:
  rules:
  - check: VersionSkew
    name: cse
    versionSkew:
      components:
      - name: cse
        version: "4.2.3" # The server runs outside the cluster: put in your version.
      - name: capvcd
        object: {apiVersion: apps/v1, kind: Deployment, namespace: capvcd-system, name: capvcd-controller-manager}
        container: manager
      - name: cpi
        object: {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: vmware-cloud-director-ccm}
        container: vmware-cloud-director-ccm
      - name: csi
        object: {apiVersion: apps/v1, kind: Deployment, namespace: kube-system, name: csi-vcd-controllerplugin}
        container: vcd-csi-plugin
      - name: projector
        object: {apiVersion: apps/v1, kind: Deployment, namespace: rdeprojector-system, name: rdeprojector-controller-manager}
        container: manager
      supported:
      - {cse: "4.2.0", capvcd: "1.2.0", cpi: "1.5.0", csi: "1.5.0", projector: "0.7.0"}
      - {cse: "4.2.1", capvcd: "1.3.0", cpi: "1.6.0", csi: "1.6.0", projector: "0.7.0"}
      - {cse: "4.2.2", capvcd: "1.3.0", cpi: "1.6.0", csi: "1.6.0", projector: "0.7.1"}
      # The manifest of CPI 1.6.1 names the image 1.6.0.
      - {cse: "4.2.3", capvcd: "1.3.2", cpi: "1.6.0 || 1.6.1", csi: "1.6.0", projector: "0.7.1"}
      advice: Run the patch version upgrade in the CSE UI, restart the CSE servers, then run the cluster upgrade script.
