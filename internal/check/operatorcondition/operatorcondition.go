// Package operatorcondition finds OperatorConditions whose status OLM has stopped keeping up to date.
//
// The operator writes spec.conditions, and OLM copies them into the status. OLM lets an upgrade go ahead by the status
// alone, and waits for as long as that is about an older generation.
package operatorcondition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
	"github.com/unjam/unjam/internal/text"
)

// +kubebuilder:rbac:groups=operators.coreos.com,resources=operatorconditions,verbs=get;list;watch
// +kubebuilder:rbac:groups=operators.coreos.com,resources=clusterserviceversions,verbs=list
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get

const upgradeable = "Upgradeable"

// Kind is what the check looks at.
var Kind = cluster.Kind{Group: "operators.coreos.com", Kind: "OperatorCondition"}

type operatorCondition struct {
	cluster.Meta
	Spec struct {
		Conditions  []metav1.Condition `json:"conditions"`
		Overrides   []metav1.Condition `json:"overrides"`
		Deployments []string           `json:"deployments"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// said is the operator's word on upgrades, and copied is what OLM goes by. Either may be nil.
func (o *operatorCondition) words() (said, copied *metav1.Condition) {
	return meta.FindStatusCondition(o.Spec.Conditions, upgradeable), meta.FindStatusCondition(o.Status.Conditions, upgradeable)
}

func (o *operatorCondition) stale() bool {
	said, copied := o.words()
	switch {
	// Where only v1 is served, the operator writes the status itself.
	case o.GroupVersionKind().Version == "v1" || meta.FindStatusCondition(o.Spec.Overrides, upgradeable) != nil:
		return false
	case copied == nil:
		return said != nil && said.Status == metav1.ConditionFalse
	default:
		return copied.ObservedGeneration != o.Generation
	}
}

// Check is OperatorConditionStale.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:       check.ID{Name: v1alpha1.OperatorConditionStale},
		Targets:  []cluster.Kind{Kind},
		After:    5 * time.Minute,
		Deadline: 5 * time.Minute,
	}
}

// Suspects implements check.Check.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	o, err := cluster.Decode[operatorCondition](object)
	if err != nil || !o.stale() {
		return nil, err
	}
	return []cluster.Ref{o.Ref()}, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	o, err := cluster.Find[operatorCondition](ctx, reader, suspect.Ref)
	if o == nil || !o.stale() {
		return nil, err
	}
	finding := decide(o)
	waiting, err := waitingCSVs(ctx, reader, o)
	if err != nil {
		finding.Unseen("ClusterServiceVersions", err)
	}
	for _, csv := range waiting {
		finding.Severity = v1alpha1.Blocking
		finding.Blocks = append(finding.Blocks, csv.Reference())
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s is Pending, with the reason %s", csv.Ref(), notUpgradeable))
	}
	noteCauses(ctx, reader, o, finding)
	return finding, nil
}

func decide(o *operatorCondition) *check.Finding {
	writer := o.LastWriter("spec")
	finding := &check.Finding{Target: o.Meta, Severity: v1alpha1.Latent, Since: writer.Time, Culprit: writer.Manager}
	said, copied := o.words()
	if copied == nil {
		finding.Summary = "OLM has not recorded the operator's Upgradeable=False, so it would upgrade against the operator's word"
		finding.Evidence = []string{"the spec says Upgradeable=False, and the status says nothing"}
		finding.Plan = repair.Refuse("the operator says %s, and OLM would upgrade all the same; "+
			"set the Subscription's installPlanApproval to Manual until OLM reconciles this object again", text.Quote(said.Message))
		return finding
	}

	finding.Summary = fmt.Sprintf("its status describes generation %d of %d, so OLM lets no upgrade of this operator start",
		copied.ObservedGeneration, o.Generation)
	finding.Evidence = []string{fmt.Sprintf("the status says Upgradeable=%s with observedGeneration %d, and metadata.generation is %d",
		copied.Status, copied.ObservedGeneration, o.Generation)}
	switch {
	case said == nil:
		finding.Plan = repair.Refuse("the spec says nothing about Upgradeable, so the operator has given no current word to copy; ask its vendor")
	case said.Status != metav1.ConditionTrue && said.Status != metav1.ConditionUnknown:
		finding.Plan = repair.Refuse("the operator says Upgradeable=%s (%s): %s; deal with that first", said.Status, said.Reason, text.Quote(said.Message))
	default:
		finding.Evidence = append(finding.Evidence, "the spec says Upgradeable="+string(said.Status))
		finding.Plan = repair.Plan{
			Steps: []repair.Step{repair.Patch{
				Description: fmt.Sprintf("Copy the operator's conditions into the status, for generation %d, as OLM would have", o.Generation),
				Object:      o.Meta,
				Subresource: "status",
				Changes:     []repair.Change{{Path: []string{"status", "conditions"}, Value: o.synced(writer.Time)}},
			}},
			Before: map[string]string{"status.conditions.Upgradeable": fmt.Sprintf("%s, observedGeneration %d", copied.Status, copied.ObservedGeneration)},
		}
	}
	return finding
}

// synced returns the status that OLM would have written. Raising only the generation would pass off an old True
// as current after the operator has said False.
func (o *operatorCondition) synced(specWritten time.Time) []metav1.Condition {
	conditions := slices.Clone(o.Status.Conditions)
	for _, condition := range o.Spec.Conditions {
		condition.ObservedGeneration = o.Generation
		// OLM would put in the time of day, which would make every look a new plan.
		condition.LastTransitionTime = cmp.Or(condition.LastTransitionTime, metav1.NewTime(specWritten), o.CreationTimestamp)
		meta.SetStatusCondition(&conditions, condition)
	}
	return conditions
}

// Verify implements check.Verifier.
func (Check) Verify(ctx context.Context, reader cluster.Reader, target cluster.Object, _ v1alpha1.Attempt) (check.Outcome, error) {
	o, err := cluster.Decode[operatorCondition](target)
	if err != nil {
		return check.Outcome{}, err
	}
	if o.stale() {
		return check.Failed(fmt.Sprintf("the status is out of date again, at generation %d", o.Generation)), nil
	}
	waiting, err := waitingCSVs(ctx, reader, o)
	message := "unjam brought the status up to date"
	if len(waiting) > 0 {
		message += "; OLM has yet to retry " + waiting[0].Ref().String()
	}
	return check.Worked(message + "; while the cause stands, the next change of the spec jams it again"), err
}
