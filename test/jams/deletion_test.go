package jams

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/api/v1alpha1"
)

var _ = Describe("DeletionStuck", func() {
	const check = v1alpha1.DeletionStuck
	const release = ` --type=merge -p {"metadata":{"finalizers":null}}`

	It("leaves a deletion alone that is simply under way", func(ctx context.Context) {
		kubectl(ctx, "create configmap plain")
		kubectl(ctx, "delete namespace NS --wait=false")
		expectNoJam(ctx, check, "NS")
	})

	It("names the finalizer and the object that hold a Namespace", func(ctx context.Context) {
		apply(ctx, "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/backup]}}")
		kubectl(ctx, "delete namespace NS --wait=false")
		expectJam(ctx, check, "NS", "namespaces,configmaps", "waits for objects with the finalizer example.com/backup", "ConfigMap NS/held")
		kubectl(ctx, "patch configmap held"+release)
		expectNoJam(ctx, check, "NS")
	})

	It("names the finalizer and the object that hold a CRD", func(ctx context.Context) {
		const crd = "referencegrants.gateway.networking.k8s.io" // The ServiceAccount may list this group.
		apply(ctx, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: `+crd+`, annotations: {api-approved.kubernetes.io: "unapproved, a test"}},
			spec: {group: gateway.networking.k8s.io, scope: Namespaced, names: {kind: ReferenceGrant, plural: referencegrants},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		apply(ctx, "{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {name: held, finalizers: [example.com/dns]}}")
		kubectl(ctx, "delete crd --wait=false "+crd)
		expectJam(ctx, check, crd, "crds,"+crd, "ReferenceGrant NS/held has the finalizer example.com/dns")
		kubectl(ctx, "patch referencegrant held"+release)
		expectNoJam(ctx, check, crd)
	})

	It("traces a Namespace to the dead APIService behind it", func(ctx context.Context) {
		const api = "v1beta1.NS.example.com"
		apply(ctx, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: `+api+`},
			spec: {group: NS.example.com, version: v1beta1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true,
			service: {namespace: default, name: uninstalled}}}`)
		DeferCleanup(func(ctx context.Context) { kubectl(ctx, "delete apiservice --ignore-not-found "+api) })
		kubectl(ctx, "wait --for=condition=Available=False apiservice/"+api)
		kubectl(ctx, "delete namespace NS --wait=false")

		expectJam(ctx, check, "NS", "namespaces", "waits for the APIService "+api)
		root := expectJam(ctx, v1alpha1.WebhookUnreachable, api, "apiservices,namespaces", "ServiceNotFound", "kind: Namespace name: NS")
		Eventually(fromOperator).WithArguments(ctx, check, "NS").Should(ConsistOf(HaveField("Status.RootCause", HaveValue(HaveField("Jam", root.Name)))))
	})
})
