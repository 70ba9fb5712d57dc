package storedversion

import (
	"context"
	"fmt"
	"iter"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

const crdName = "widgets.example.com"

// objects is a cluster.Reader.
type objects []cluster.Object

func (all objects) Get(_ context.Context, ref cluster.Ref, _ string) (cluster.Object, error) {
	for _, object := range all {
		if object.Ref() == ref {
			return object, nil
		}
	}
	return cluster.Object{}, &cluster.NotInstalledError{Kind: ref.Kind}
}

func (all objects) List(_ context.Context, query cluster.Query) iter.Seq2[cluster.Object, error] {
	return func(yield func(cluster.Object, error) bool) {
		for _, object := range all {
			if object.Ref().Kind == query.Kind && !yield(object, nil) {
				return
			}
		}
	}
}

func parse(g Gomega, format string, args ...any) cluster.Object {
	raw, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	g.Expect(err).NotTo(HaveOccurred())
	object, err := cluster.Parse(raw, metav1.TypeMeta{})
	g.Expect(err).NotTo(HaveOccurred())
	return object
}

// crd stores v2.
func crd(g Gomega, stored, metadata string) cluster.Object {
	return parse(g, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s, %s},
 spec: {versions: [{name: v1, served: true}, {name: v2, served: true, storage: true}]}, status: {storedVersions: [%s]}}`, crdName, metadata, stored)
}

func failingApp(g Gomega, drops, spec string) cluster.Object {
	return parse(g, `{apiVersion: kappctrl.k14s.io/v1alpha1, kind: App, spec: {%s},
 metadata: {namespace: tkg, name: widgets, ownerReferences: [{apiVersion: packaging.carvel.dev/v1alpha1, kind: PackageInstall, name: widgets}]},
 status: {usefulErrorMessage: 'password=hunter2 customresourcedefinition/%s: Invalid value: "%s": must appear in spec.versions'}}`, spec, crdName, drops)
}

// look does what the engine does: it gathers the suspects, and diagnoses the CRD if it is one.
func look(t *testing.T, all objects) *check.Finding {
	g := NewWithT(t)
	var suspect check.Suspect
	for _, object := range all {
		refs, err := Check{}.Suspects(object)
		g.Expect(err).NotTo(HaveOccurred())
		for _, suspect.Ref = range refs {
			if object.Ref() != suspect.Ref {
				suspect.Witnesses = append(suspect.Witnesses, object.Ref())
			}
		}
	}
	finding, err := Check{}.Diagnose(t.Context(), all, suspect)
	g.Expect(err).NotTo(HaveOccurred())
	return finding
}

func TestDiagnose(t *testing.T) {
	g := NewWithT(t)
	stale, clean := crd(g, "v1, v2", ""), crd(g, "v2", "")
	latent := And(HaveField("Severity", v1alpha1.Latent), HaveField("Blocks", BeEmpty()), HaveField("Plan.Steps", HaveLen(1)))
	blocking := And(HaveField("Severity", v1alpha1.Blocking), HaveField("Blocks", ConsistOf(HaveField("Kind", "PackageInstall"))))
	skipped := And(blocking, HaveField("Plan.Steps", BeEmpty()), HaveField("Plan.Refusal", ContainSubstring("a release was skipped")))
	for name, test := range map[string]struct {
		cluster objects
		want    OmegaMatcher
	}{
		"healthy":                              {objects{clean}, BeNil()},
		"nobody waits":                         {objects{stale}, latent},
		"an App waits":                         {objects{stale, failingApp(g, "v1", "")}, And(blocking, HaveField("Plan.Steps", HaveLen(1)))},
		"the App deploys to another":           {objects{stale, failingApp(g, "v1", "cluster: {namespace: x}")}, latent},
		"the App has yet to retry":             {objects{clean, failingApp(g, "v1", "")}, BeNil()},
		"the storage version is dropped":       {objects{stale, failingApp(g, "v2", "")}, skipped},
		"the only stored one is dropped":       {objects{clean, failingApp(g, "v2", "")}, skipped},
		"the CRD is on its way out":            {objects{crd(g, "v1, v2", `deletionTimestamp: "2026-01-01T00:00:00Z"`), failingApp(g, "v1", "")}, BeNil()},
		"the App names a CRD that is not here": {objects{failingApp(g, "v1", "")}, BeNil()},
	} {
		t.Run(name, func(t *testing.T) {
			g, finding := NewWithT(t), look(t, test.cluster)
			g.Expect(finding).To(test.want)
			g.Expect(fmt.Sprint(finding)).NotTo(ContainSubstring("hunter2"))
		})
	}
}

func TestVerify(t *testing.T) {
	g := NewWithT(t)
	waiting := objects{failingApp(g, "v1", "")}
	g.Expect(Check{}.Verify(t.Context(), waiting, crd(g, "v1, v2", ""), v1alpha1.Attempt{})).To(HaveField("Result", v1alpha1.AttemptVerifying))
	g.Expect(Check{}.Verify(t.Context(), waiting, crd(g, "v2", ""), v1alpha1.Attempt{})).To(And(
		HaveField("Result", v1alpha1.AttemptSucceeded), HaveField("Message", ContainSubstring("yet to retry: PackageInstall tkg/widgets"))))
}
