// Package webhook finds admission webhooks, conversion webhooks and APIServices that have nothing behind them.
//
// It has no repair: loosening a webhook would switch off someone's security control.
package webhook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/backend"
	"github.com/unjam/unjam/internal/check/installer"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

// startTime is how long a webhook's pods may take to become ready in a healthy upgrade.
const startTime = 2 * time.Minute

// Check is WebhookUnreachable.
type Check struct{}

// Info implements check.Check.
func (Check) Info() check.Info {
	return check.Info{
		ID:       check.ID{Name: v1alpha1.WebhookUnreachable},
		Targets:  []cluster.Kind{backend.Validating, backend.Mutating, cluster.CRD, apiServiceKind},
		Triggers: []cluster.Kind{backend.Service, backend.EndpointSlice, cluster.Namespace},
		After:    5 * time.Minute,
	}
}

// Suspects implements check.Check. A webhook shows nothing of its health, so each that has a Service is a suspect.
func (Check) Suspects(object cluster.Object) ([]cluster.Ref, error) {
	var suspect bool
	switch object.Ref().Kind {
	case apiServiceKind:
		api, err := cluster.Decode[apiService](object)
		if err != nil {
			return nil, err
		}
		suspect = api.outage() != nil
	case cluster.CRD:
		crd, err := cluster.Decode[backend.Converted](object)
		if err != nil {
			return nil, err
		}
		suspect = crd.Spec.Conversion.Webhook != nil && crd.Spec.Conversion.Webhook.Client.Service != nil
	default:
		configuration, err := cluster.Decode[backend.Configuration](object)
		if err != nil {
			return nil, err
		}
		suspect = slices.ContainsFunc(configuration.Webhooks, func(w backend.Webhook) bool { return w.FailsClosed() && w.Client.Service != nil })
	}
	if !suspect {
		return nil, nil
	}
	return []cluster.Ref{object.Ref()}, nil
}

// Diagnose implements check.Check.
func (Check) Diagnose(ctx context.Context, reader cluster.Reader, suspect check.Suspect) (*check.Finding, error) {
	switch suspect.Kind {
	case apiServiceKind:
		return diagnoseAPIService(ctx, reader, suspect.Ref)
	case cluster.CRD:
		return diagnoseConversion(ctx, reader, suspect.Ref)
	default:
		return diagnoseAdmission(ctx, reader, suspect.Ref)
	}
}

func newFinding(target cluster.Meta, outage *backend.Outage) *check.Finding {
	finding := &check.Finding{Target: target, Severity: v1alpha1.Blocking, Since: outage.Since}
	if outage.Starting {
		finding.NormalUntil = outage.Since.Add(startTime)
	}
	return finding
}

func diagnoseAdmission(ctx context.Context, reader cluster.Reader, ref cluster.Ref) (*check.Finding, error) {
	configuration, err := cluster.Find[backend.Configuration](ctx, reader, ref)
	if configuration == nil {
		return nil, err
	}
	var dead, evidence []string
	var worst *backend.Outage
	for _, webhook := range configuration.Webhooks {
		if !webhook.FailsClosed() {
			continue
		}
		outage, err := webhook.Client.Outage(ctx, reader)
		if err != nil {
			return nil, err
		}
		if outage == nil {
			continue
		}
		if worst == nil || worst.Starting && !outage.Starting {
			worst = outage
		}
		dead = append(dead, webhook.Name)
		evidence = append(evidence, fmt.Sprintf("%s rejects %s, within its selectors", webhook.Name, requests(webhook)))
	}
	if worst == nil {
		return nil, nil
	}
	finding := newFinding(configuration.Meta, worst)
	finding.Summary, finding.Evidence = "a webhook that fails closed is down: "+worst.Why, evidence
	finding.Advice = "bring the Service back; if its owner was uninstalled, remove the configuration that it left behind"
	noteInstallers(ctx, reader, finding, func(causes installer.Causes) bool {
		return slices.ContainsFunc(causes.Webhooks, func(name string) bool { return slices.Contains(dead, name) })
	})
	return finding, nil
}

// requests says what a webhook is asked about: "CREATE and UPDATE of deployments.apps".
func requests(webhook backend.Webhook) string {
	var rules []string
	for _, rule := range webhook.Rules {
		var operations, resources []string
		for _, operation := range rule.Operations {
			operations = append(operations, strings.Replace(string(operation), "*", "every write", 1))
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				resources = append(resources, strings.TrimSuffix(resource+"."+group, "."))
			}
		}
		rules = append(rules, text.List(operations, 4)+" of "+text.List(resources, 4))
	}
	return text.List(rules, 3)
}

func diagnoseConversion(ctx context.Context, reader cluster.Reader, ref cluster.Ref) (*check.Finding, error) {
	crd, err := cluster.Find[backend.Converted](ctx, reader, ref)
	if crd == nil || crd.Spec.Conversion.Webhook == nil {
		return nil, err
	}
	outage, err := crd.Spec.Conversion.Webhook.Client.Outage(ctx, reader)
	if outage == nil {
		return nil, err
	}
	finding := newFinding(crd.Meta, outage)
	finding.Summary = "its conversion webhook is down: " + outage.Why
	finding.Evidence = []string{fmt.Sprintf("a %s can be read or written only in the version that it is stored in", crd.Spec.Names.Kind)}
	finding.Advice = "bring the Service back; changing the strategy to None would mangle objects"
	if len(crd.Spec.Versions) == 1 {
		finding.Severity, finding.Evidence = v1alpha1.Latent, []string{"the CRD has one version, so the webhook is not called until a release adds another"}
	}
	if len(crd.Status.StoredVersions) > 1 || crd.DeletionTimestamp != nil {
		finding.Blocks = append(finding.Blocks, crd.Reference())
		finding.Evidence = append(finding.Evidence, "meanwhile its objects can be neither migrated nor deleted with it")
	}
	noteInstallers(ctx, reader, finding, func(causes installer.Causes) bool { return slices.Contains(causes.Conversions, crd.Defines()) })
	return finding, nil
}

func noteInstallers(ctx context.Context, reader cluster.Reader, finding *check.Finding, waits func(installer.Causes) bool) {
	waiting, err := installer.Waiting(ctx, reader, waits)
	if err != nil {
		finding.Unseen("every installer", err)
	}
	finding.Blocks = append(finding.Blocks, waiting...)
}
