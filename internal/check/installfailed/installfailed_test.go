package installfailed_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/installfailed"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/snapshot"
)

// The CRD lists v2 as stored, so the first of these causes is gone and the second stands.
const (
	crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, status: {storedVersions: [v2]}}`

	gone      = `password=hunter2 customresourcedefinition/widgets.example.com: Invalid value: "v1": must appear in spec.versions`
	stands    = `password=hunter2 customresourcedefinition/widgets.example.com: Invalid value: "v2": must appear in spec.versions`
	immutable = `Deployment.apps "web" is invalid: spec.selector: Invalid value: "hunter2": field is immutable`
)

func object(apiVersion, kind, rest string, args ...any) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: shop, name: web, uid: %[2]s, generation: 2}, ", apiVersion, kind) + fmt.Sprintf(rest, args...) + "}"
}

func with(manifest, old, replacement string) string {
	if !strings.Contains(manifest, old) {
		panic(old + " is not in " + manifest)
	}
	return strings.Replace(manifest, old, replacement, 1)
}

func ownedBy(manifest, apiVersion, kind string) string {
	return with(manifest, "generation: 2", fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: web}]", apiVersion, kind))
}

func helmRelease(conditions string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "spec: {}, status: {conditions: [%s]}", conditions)
}

func exhausted(output string) string {
	return helmRelease(`{type: Stalled, status: "True", reason: RetriesExceeded, observedGeneration: 2},
 {type: Ready, status: "False", reason: RollbackSucceeded, observedGeneration: 2},
 {type: Released, status: "False", reason: UpgradeFailed, observedGeneration: 2, message: '` + output + `'}`)
}

func kustomization(status string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "spec: {}, status: {%s}", status)
}

var application = object("argoproj.io/v1alpha1", "Application", `
 spec: {destination: {name: in-cluster}, source: {path: web}, syncPolicy: {automated: {prune: true}}},
 status: {sync: {status: OutOfSync, revision: abc, comparedTo: {source: {path: web}}}, operationState: {phase: Failed, message: failed, startedAt: then,
  operation: {initiatedBy: {automated: true}, sync: {prune: true, revision: abc, source: {helm: {values: hunter2}}}},
  syncResult: {resources: [{status: SyncFailed, message: '%s'}]}}}`, gone)

const olm = "operators.coreos.com/v1alpha1"

var (
	subscription = object(olm, "Subscription", "status: {state: UpgradePending, currentCSV: web.v2, installPlanRef: {name: web}}")
	failedPlan   = ownedBy(object(olm, "InstallPlan",
		`status: {phase: Failed, conditions: [{type: Installed, status: "False", reason: InstallComponentFailed, message: '%s'}]}`, gone), olm, "Subscription")
)

func csv(name, status string) string {
	return with(object(olm, "ClusterServiceVersion", "status: {%s}", status), "name: web", "name: "+name)
}

// look does what a scan of a dump does. It returns the one finding, or nil.
func look(t *testing.T, attempts []v1alpha1.Attempt, manifests ...string) (found *check.Finding) {
	g := NewWithT(t)
	dump, err := snapshot.Open(t.Context(), []string{"-"}, strings.NewReader("---\n"+strings.Join(append(manifests, crd), "\n---\n")))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(dump.Damaged).To(BeEmpty())
	for _, manifest := range manifests {
		raw, err := yaml.YAMLToJSON([]byte(manifest))
		g.Expect(err).NotTo(HaveOccurred())
		parsed, err := cluster.Parse(raw, metav1.TypeMeta{})
		g.Expect(err).NotTo(HaveOccurred())
		suspects, err := installfailed.Check{}.Suspects(parsed)
		g.Expect(err).NotTo(HaveOccurred())
		for _, ref := range suspects {
			found, err = installfailed.Check{}.Diagnose(t.Context(), dump, check.Suspect{Ref: ref, Attempts: attempts})
			g.Expect(err).NotTo(HaveOccurred())
		}
	}
	return found
}

func TestDiagnose(t *testing.T) {
	healthy, retried := BeNil(), HaveField("Plan.Steps", HaveLen(1))
	reported := func(summary string) OmegaMatcher {
		return And(HaveField("Plan", BeZero()), HaveField("Summary", ContainSubstring(summary)))
	}
	refused := func(why string) OmegaMatcher { return HaveField("Plan.Refusal", ContainSubstring(why)) }
	const carvel = "packaging.carvel.dev/v1alpha1"
	reconciling := object(carvel, "PackageInstall", `spec: {}, status: {conditions: [{type: Reconciling, status: "True"}]}`)
	app := func(output string) string {
		return ownedBy(object("kappctrl.k14s.io/v1alpha1", "App", "status: {usefulErrorMessage: '%s'}", output), carvel, "PackageInstall")
	}
	const progressing = `conditions: [{type: Ready, status: Unknown, reason: Progressing}]`
	oldCSV := csv("web.v1", "phase: Succeeded")
	one := func(manifests ...string) []string { return manifests }

	for name, test := range map[string]struct {
		cluster []string
		want    OmegaMatcher
	}{
		"a package is being installed": {one(reconciling, app("")), healthy},
		"a package is being retried":   {one(reconciling, app(stands)), And(reported("drops v2"), HaveField("Target.Kind", "PackageInstall"))},
		"a failing package is paused":  {one(with(reconciling, "spec: {}", "spec: {paused: true}"), app(stands)), healthy},

		"a release is under way":           {one(helmRelease(`{type: Ready, status: Unknown, reason: Progressing}`)), healthy},
		"a release waits for another":      {one(helmRelease(`{type: Ready, status: "False", reason: DependencyNotReady}`)), healthy},
		"a release has retries left":       {one(helmRelease(`{type: Released, status: "False", reason: UpgradeFailed, message: '` + gone + `'}`)), reported("keeps failing")},
		"a release's cause is gone":        {one(exhausted(gone)), retried},
		"a release's cause stands":         {one(exhausted(stands)), refused("it still is")},
		"one of its two causes is gone":    {one(exhausted(gone + "; " + immutable)), refused("spec.selector of Deployment web")},
		"its cause cannot be looked at":    {one(exhausted(`failed calling webhook "a.example.com"`)), refused("could not look")},
		"its cause is unknown":             {one(exhausted("hunter2")), refused("does not recognise")},
		"its release is pending":           {one(exhausted("another operation (install/upgrade/rollback) is in progress")), refused("HelmReleasePending")},
		"it deploys to another cluster":    {one(with(exhausted(gone), "spec: {}", "spec: {kubeConfig: {}}")), refused("another cluster")},
		"it is stalled for another reason": {one(with(exhausted(gone), "RetriesExceeded", "MissingRollbackTarget")), refused("MissingRollbackTarget")},
		"it is suspended":                  {one(with(exhausted(gone), "spec: {}", "spec: {suspend: true}")), healthy},
		"it has a new spec":                {one(with(exhausted(gone), "generation: 2", "generation: 3")), healthy},

		"a Kustomization is under way":         {one(kustomization(progressing + ", history: [{lastReconciledStatus: ReconciliationSucceeded}]")), healthy},
		"a Kustomization waits for its source": {one(kustomization(`conditions: [{type: Ready, status: "False", reason: ArtifactFailed, message: Source artifact not found}]`)), healthy},
		"a Kustomization fails":                {one(kustomization(`conditions: [{type: Ready, status: "False", reason: ReconciliationFailed, message: '` + immutable + `'}]`)), reported("immutable")},
		"a Kustomization is being retried":     {one(kustomization(progressing + ", history: [{lastReconciledStatus: HealthCheckFailed}]")), reported("HealthCheckFailed")},

		"a sync's cause is gone":            {one(application), retried},
		"a sync is under way":               {one(with(application, "phase: Failed", "phase: Running")), healthy},
		"a sync has been asked for":         {one(with(application, "spec: {", "operation: {}, spec: {")), healthy},
		"a sync has retries left":           {one(with(application, "phase: Failed", "phase: Running, retryCount: 1")), reported("keeps failing")},
		"there is nothing left to sync":     {one(with(application, "OutOfSync", "Synced")), healthy},
		"syncs are by hand":                 {one(with(application, "automated: {prune: true}", "")), refused("a person's decision")},
		"automated syncs are switched off":  {one(with(application, "{prune: true}", "{enabled: false}")), refused("a person's decision")},
		"a person started the sync":         {one(with(application, "automated: true", "username: kim")), refused("a person started")},
		"a person terminated the sync":      {one(with(application, "message: failed", "message: Operation terminated")), refused("terminated")},
		"the revision has moved on":         {one(with(application, "revision: abc", "revision: def")), refused("revision")},
		"the source has not been looked at": {one(with(application, "path: web", "path: shop")), refused("source")},

		"an InstallPlan's cause is gone":     {one(subscription, failedPlan, oldCSV), And(retried, HaveField("Target.Kind", "Subscription"))},
		"it has already made the CSV":        {one(subscription, failedPlan, csv("web.v2", "phase: Pending")), refused("never deletes")},
		"OLM would not replace it":           {one(with(subscription, "UpgradePending", "UpgradeFailed"), failedPlan, oldCSV), refused("UpgradePending")},
		"its Subscription has moved on":      {one(with(subscription, "{name: web}", "{name: later}"), failedPlan), healthy},
		"a CSV is being installed":           {one(csv("web.v2", "phase: Pending, reason: RequirementsNotMet")), healthy},
		"an operator asks not to be touched": {one(csv("web.v2", "phase: Pending, reason: OperatorConditionNotUpgradeable, message: migrating")), healthy},
		"a CSV has failed":                   {one(csv("web.v2", "phase: Failed, reason: InstallCheckFailed")), reported("InstallCheckFailed")},
		"the copy of a CSV says so too":      {one(csv("web.v2", "phase: Failed, reason: Copied")), healthy},
	} {
		t.Run(name, func(t *testing.T) {
			g, finding := NewWithT(t), look(t, nil, test.cluster...)
			g.Expect(finding).To(test.want)
			g.Expect(fmt.Sprint(finding)).NotTo(ContainSubstring("hunter2"))
		})
	}
}

func TestTheSameErrorIsRetriedOnlyOnceUnasked(t *testing.T) {
	g := NewWithT(t)
	first := look(t, nil, exhausted(gone)).Plan
	g.Expect(first.Consent).To(Equal(repair.AnyRule))
	failed := []v1alpha1.Attempt{{Result: v1alpha1.AttemptFailed, Before: first.Before}}
	g.Expect(look(t, failed, exhausted(gone)).Plan.Consent).To(Equal(repair.ByPerson))
	g.Expect(look(t, failed, exhausted(with(gone, "v1", "v1beta1"))).Plan.Consent).To(Equal(repair.AnyRule))
}

func TestARefreshOfAnApplicationKeepsThePlan(t *testing.T) {
	refreshed := with(application, "generation: 2", "generation: 3")
	NewWithT(t).Expect(look(t, nil, refreshed).Plan.Digest()).To(Equal(look(t, nil, application).Plan.Digest()))
}
