package installfailed

import (
	"context"
	"fmt"

	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/repair"
)

const (
	planBefore      = "status.installPlanRef.name"
	installedBefore = "status.installedCSV"
)

type subscription struct {
	cluster.Meta
	Status struct {
		State          string `json:"state"`
		CurrentCSV     string `json:"currentCSV"`
		InstalledCSV   string `json:"installedCSV"`
		InstallPlanRef struct {
			Name string `json:"name"`
		} `json:"installPlanRef"`
	} `json:"status"`
}

func (s *subscription) installPlan() cluster.Ref {
	return s.Ref().Sibling(installer.InstallPlan, s.Status.InstallPlanRef.Name)
}

// phased is an InstallPlan or a ClusterServiceVersion.
type phased struct {
	cluster.Meta
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

// findPhased returns nil for a reference that a Subscription has not filled in.
func findPhased(ctx context.Context, reader cluster.Reader, ref cluster.Ref) (*phased, error) {
	if ref.Name == "" {
		return nil, nil
	}
	return cluster.Find[phased](ctx, reader, ref)
}

// plan deletes the failed InstallPlan. OLM then resolves again, but only for a Subscription in the state UpgradePending,
// which it leaves once the new CSV exists. For any other it merely notes that the plan is missing, and the error is lost.
func (s *subscription) plan(ctx context.Context, reader cluster.Reader, _ *installer.Failure) (repair.Plan, error) {
	failed, err := findPhased(ctx, reader, s.installPlan())
	if err != nil {
		return repair.Plan{}, err
	}
	if failed == nil || failed.Status.Phase != "Failed" {
		return repair.Refuse("it reports a failed InstallPlan, and refers to none; see that OLM's catalog-operator is running"), nil
	}
	siblings, err := cluster.List[subscription](ctx, reader, cluster.Query{Kind: installer.Subscription, Namespace: s.Namespace})
	if err != nil {
		return repair.Plan{}, err
	}
	for _, sibling := range siblings {
		if sibling.installPlan() != failed.Ref() {
			continue
		}
		csv, err := findPhased(ctx, reader, s.Ref().Sibling(installer.CSV, sibling.Status.CurrentCSV))
		switch {
		case err != nil:
			return repair.Plan{}, err
		case csv != nil:
			return repair.Refuse("the cause is gone, but OLM makes no new plan while %s exists, and unjam never deletes one; "+
				"if it has stayed Pending, delete it yourself, and the repair can go ahead", csv.Ref()), nil
		case sibling.Status.State != "UpgradePending":
			return repair.Refuse("the cause is gone, but OLM would make no new plan for %s, whose state is not UpgradePending; "+
				"create that Subscription anew", sibling.Ref()), nil
		}
	}
	return repair.Plan{
		Steps: []repair.Step{repair.Delete{
			Description: fmt.Sprintf("Delete the failed %s, so that OLM makes a new one from what the catalog has now", failed.Ref()),
			Object:      failed.Meta,
		}},
		Before: map[string]string{planBefore: failed.Name, installedBefore: s.Status.InstalledCSV},
	}, nil
}

func (s *subscription) verify(ctx context.Context, reader cluster.Reader, now *installer.Installer, before map[string]string) (check.Outcome, error) {
	plan, err := findPhased(ctx, reader, s.installPlan())
	switch {
	case err != nil:
		return check.Outcome{}, err
	case plan == nil || plan.Name == before[planBefore]:
		return check.NotYet("OLM has yet to make a new InstallPlan"), nil
	case plan.Status.Phase == "Failed" && now.Failure != nil:
		return failedAgain(now), nil
	case plan.Status.Phase == "RequiresApproval":
		return check.NotYet(fmt.Sprintf("the new %s waits for your approval", plan.Ref())), nil
	case plan.Status.Phase != "Complete" || s.Status.InstalledCSV == before[installedBefore]:
		return check.NotYet(fmt.Sprintf("OLM has yet to complete %s", plan.Ref())), nil
	}
	csv, err := findPhased(ctx, reader, s.Ref().Sibling(installer.CSV, s.Status.InstalledCSV))
	if csv == nil || csv.Status.Phase != "Succeeded" {
		return check.NotYet(s.Status.InstalledCSV + " has yet to succeed"), err
	}
	return check.Worked("OLM has made a new InstallPlan, and installed " + csv.Name), nil
}
