// Package leftpaused finds objects that someone paused and forgot.
package leftpaused

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/text"
)

// +kubebuilder:rbac:groups=packaging.carvel.dev,resources=packageinstalls;packagerepositories,verbs=get;list;watch
// +kubebuilder:rbac:groups=kappctrl.k14s.io,resources=apps,verbs=get;list;watch
// +kubebuilder:rbac:groups=agent.open-cluster-management.io,resources=klusterletaddonconfigs,verbs=get;list;watch
// +kubebuilder:rbac:groups=run.tanzu.vmware.com,resources=tanzukubernetesreleases,verbs=list
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch
// +kubebuilder:rbac:groups=kustomize.toolkit.fluxcd.io,resources=kustomizations,verbs=get;list;watch
// +kubebuilder:rbac:groups=helm.toolkit.fluxcd.io,resources=helmreleases,verbs=get;list;watch
// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets;helmrepositories;helmcharts,verbs=get;list;watch
// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=externalartifacts,verbs=get
// +kubebuilder:rbac:groups=image.toolkit.fluxcd.io,resources=imagerepositories;imageupdateautomations,verbs=get;list;watch
// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=get;list;watch
// +kubebuilder:rbac:groups=pkg.crossplane.io,resources=providers;configurations;functions,verbs=get;list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;clusterclasses;machinedeployments;machinesets;machinepools;machines,verbs=get;list;watch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=kubeadmcontrolplanes,verbs=get;list;watch
// +kubebuilder:rbac:groups=machineconfiguration.openshift.io,resources=machineconfigpools,verbs=get;list;watch
// +kubebuilder:rbac:groups=operator.open-cluster-management.io,resources=multiclusterhubs,verbs=get;list;watch

// Check is LeftPaused.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	info := check.Info{
		ID:        check.ID{Name: v1alpha1.LeftPaused},
		Witnesses: []cluster.Kind{app},
		After:     time.Hour,
		Deadline:  15 * time.Minute,
	}
	for _, row := range Table {
		info.Targets = append(info.Targets, row.Kind)
	}
	return info
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	on, err := switchesOn(object.Ref().Kind, object)
	if len(on) == 0 {
		return nil, err
	}
	if install, owned := installOf(&object.Meta); owned {
		return []cluster.Ref{install}, nil
	}
	return []cluster.Ref{object.Ref()}, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	object, err := reader.Get(ctx, suspect.Ref, "")
	if cluster.IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	finding, err := diagnose(object)
	// A PackageInstall is jammed by its App's pause as well as by its own.
	if project := pausable(suspect.Kind).project; err == nil && project != nil && (finding != nil || suspect.Kind == packageInstall) {
		return project.explain(ctx, reader, object, finding)
	}
	return finding, err
}

// diagnose says what is true of any paused object.
func diagnose(object cluster.Object) (*check.Finding, error) {
	kind := pausable(object.Ref().Kind)
	on, err := switchesOn(kind.Kind, object)
	if err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", object.Ref(), err)
	}
	if len(on) == 0 {
		return nil, nil
	}
	finding := &check.Finding{
		Target:   object.Meta,
		Severity: v1alpha1.Latent,
		Summary:  fmt.Sprintf("%s is paused, so %s", object.Ref(), kind.Effect),
		Plan:     plan(object, on),
	}
	for _, s := range on {
		writer := object.LastWriter(s.path()...)
		sentence := fmt.Sprintf("%s is %s", s, cmp.Or(s.value(&object.Meta), "present"))
		if writer.Manager != "" {
			sentence += ", set by the field manager " + writer.Manager
		}
		if !writer.Time.IsZero() {
			sentence += " at " + text.Time(writer.Time) + " or before"
		}
		finding.Evidence = append(finding.Evidence, sentence)
		// The plan lifts every switch, so the newest one says how old the decision is.
		if !writer.Time.Before(finding.Since) {
			finding.Since, finding.Culprit = writer.Time, writer.Manager
		}
	}
	return finding, nil
}

// deployers are the field managers of tools that apply what Git, a chart or a package declares.
var deployers = []string{
	"kapp", "kustomize-controller", "helm-controller", "helm", "argocd-controller", "argocd-application-controller",
	"argocd-applicationset-controller", "fleetagent", "configsync.gke.io",
}

func plan(object cluster.Object, on []Switch) repair.Plan {
	kind := pausable(object.Ref().Kind)
	// kapp keeps what it last applied in this annotation. Without a readable one, nothing is declared there.
	original, _ := cluster.Parse([]byte(object.Annotations["kapp.k14s.io/original"]), metav1.TypeMeta{})
	declared, _ := switchesOn(kind.Kind, original)
	step := repair.Patch{Description: "Unpause " + object.Ref().String(), Object: object.Meta}
	before := map[string]string{}
	for _, s := range on {
		if slices.Contains(declared, s) {
			return repair.Refuse("kapp's record shows that the manifest declares %s, so the next deploy would put it back; remove it there", s)
		}
		for _, writer := range object.Writers(s.path()...) {
			if slices.Contains(deployers, writer.Manager) {
				return repair.Refuse("the field manager %s declares %s, and would put it back; remove it at its source", writer.Manager, s)
			}
		}
		step.Changes = append(step.Changes, repair.Change{Path: s.path()})
		before[s.String()] = s.value(&object.Meta)
	}
	unpause := repair.Plan{Steps: []repair.Step{step}, Before: before, Consent: repair.ByName, Caution: "a pause is someone's decision"}
	if kind.Caution != "" {
		unpause.Consent, unpause.Caution = repair.ByPerson, kind.Caution
	}
	return unpause
}

// Verify implements check.Verifier.
func (Check) Verify(ctx context.Context, reader cluster.Reader, target cluster.Object, attempt v1alpha1.Attempt) (check.Outcome, error) {
	paused, err := diagnose(target)
	switch project := pausable(target.Ref().Kind).project; {
	case err != nil:
		return check.Outcome{}, err
	case paused != nil:
		return check.Failed("it is paused again, by " + cmp.Or(paused.Culprit, "an unknown field manager")), nil
	case project != nil:
		return project.verify(ctx, reader, target, attempt)
	default:
		return check.Worked("unjam unpaused it; this kind's status does not show when its controller has caught up"), nil
	}
}
