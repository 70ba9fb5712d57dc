package installer

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
)

const copiedLabel = "olm.copiedFrom"

type subscription struct {
	cluster.Meta
	Status struct {
		Conditions     conditions `json:"conditions"`
		CurrentCSV     string     `json:"currentCSV"`
		InstalledCSV   string     `json:"installedCSV"`
		InstallPlanRef struct {
			Name string `json:"name"`
		} `json:"installPlanRef"`
	} `json:"status"`
}

func (s *subscription) fill(i *Installer) {
	i.Worker = s.Ref().Sibling(InstallPlan, s.Status.InstallPlanRef.Name)
	for _, name := range []string{"InstallPlanFailed", "BundleUnpackFailed", "ResolutionFailed"} {
		if c := s.Status.Conditions.get(name); c.isTrue() {
			// OLM resolves, and looks at its unpack Jobs, again and again.
			i.fail(name, inConditions, c.Message, c.LastTransitionTime.Time).Stopped = name == "InstallPlanFailed"
			return
		}
	}
	i.Succeeded = s.Status.InstalledCSV != "" && s.Status.InstalledCSV == s.Status.CurrentCSV
}

type installPlan struct {
	cluster.Meta
	Status struct {
		Phase      string     `json:"phase"`
		Message    string     `json:"message"`
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

func (p *installPlan) fill(i *Installer) {
	i.worksFor(Subscription)
	// OLM retries a step for a minute, or for ever if it lacks a right, and never takes up a Failed plan again.
	switch {
	case p.Status.Phase == "Complete":
		i.Succeeded = true
	case p.Status.Phase == "Installing" && strings.HasPrefix(p.Status.Message, "retrying execution due to error"):
		i.fail("InstallComponentFailed", "status.message", p.Status.Message, time.Time{})
	case p.Status.Phase == "Failed":
		c := p.Status.Conditions.get("Installed")
		i.fail(c.Reason, inConditions, cmp.Or(c.Message, p.Status.Message), c.LastTransitionTime.Time).Stopped = true
	}
}

type csv struct {
	cluster.Meta
	Status struct {
		Phase              string      `json:"phase"`
		Reason             string      `json:"reason"`
		Message            string      `json:"message"`
		LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	} `json:"status"`
}

func (c *csv) fill(i *Installer) {
	if _, copied := c.Labels[copiedLabel]; copied || c.Status.Reason == "Copied" {
		return
	}
	// An operator that says that it is not upgradeable means it. A status that is out of date says nothing.
	outdated := c.Status.Phase == "Pending" && c.Status.Reason == "OperatorConditionNotUpgradeable" &&
		strings.Contains(c.Status.Message, "is outdated")
	if i.Succeeded = c.Status.Phase == "Succeeded"; c.Status.Phase == "Failed" || outdated {
		i.fail(c.Status.Reason, "status.message", c.Status.Message, c.Status.LastTransitionTime.Time)
	}
}
