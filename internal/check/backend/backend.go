// Package backend says whether anything is behind a webhook. It goes by Services and EndpointSlices, and never calls one.
package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch
// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations;mutatingwebhookconfigurations,verbs=get;list;watch

// The kinds that this package reads.
var (
	Service       = cluster.Kind{Kind: "Service"}
	EndpointSlice = cluster.Kind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}
	Validating    = cluster.Kind{Group: admissionv1.GroupName, Kind: "ValidatingWebhookConfiguration"}
	Mutating      = cluster.Kind{Group: admissionv1.GroupName, Kind: "MutatingWebhookConfiguration"}
)

// Client is how the API server reaches a webhook. Service is nil where that is by URL.
type Client struct {
	Service *struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"service"`
}

// Outage says why nothing is behind a Service.
type Outage struct {
	Why string
	// Since is zero if nothing shows it.
	Since time.Time
	// Starting says that pods are there, and not ready yet.
	Starting bool
}

type service struct {
	cluster.Meta
	Spec struct {
		Type corev1.ServiceType `json:"type"`
	} `json:"spec"`
}

type endpointSlice struct {
	cluster.Meta
	Endpoints []discoveryv1.Endpoint `json:"endpoints"`
}

// Outage returns nil unless the webhook is known to be down. Of one outside the cluster, nothing is known.
func (c Client) Outage(ctx context.Context, reader cluster.Reader) (*Outage, error) {
	if c.Service == nil {
		return nil, nil
	}
	ref := cluster.Ref{Kind: Service, Namespace: c.Service.Namespace, Name: c.Service.Name}
	found, err := cluster.Find[service](ctx, reader, ref)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return &Outage{Why: ref.String() + " does not exist"}, nil
	case found.Spec.Type == corev1.ServiceTypeExternalName:
		return nil, nil
	}
	all, err := cluster.List[endpointSlice](ctx, reader, cluster.Query{
		Kind: EndpointSlice, Namespace: ref.Namespace, Labels: labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: ref.Name}),
	})
	if err != nil {
		return nil, err
	}
	outage := &Outage{Why: ref.String() + " has no endpoint"}
	var unready int
	for _, slice := range all {
		// A readiness that is not given counts as ready.
		if slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready }) {
			return nil, nil
		}
		if changed := slice.LastWriter().Time; changed.After(outage.Since) {
			outage.Since = changed
		}
		unready += len(slice.Endpoints)
	}
	if outage.Starting = unready > 0; outage.Starting {
		outage.Why = fmt.Sprintf("%s has %s, and none is ready", ref, text.Count(unready, "endpoint"))
	}
	return outage, nil
}

// Configuration is a validating or a mutating one.
type Configuration struct {
	cluster.Meta
	Webhooks []Webhook `json:"webhooks"`
}

// Webhook is an admission webhook.
type Webhook struct {
	Name          string                           `json:"name"`
	Client        Client                           `json:"clientConfig"`
	FailurePolicy admissionv1.FailurePolicyType    `json:"failurePolicy"`
	Rules         []admissionv1.RuleWithOperations `json:"rules"`
}

// FailsClosed reports whether requests are rejected while the webhook is down.
func (w Webhook) FailsClosed() bool {
	return w.FailurePolicy != admissionv1.Ignore && len(w.Rules) > 0
}

// Converted is a CRD, as far as its conversion goes.
type Converted struct {
	cluster.Meta
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Kind string `json:"kind"`
		} `json:"names"`
		Versions   []struct{} `json:"versions"`
		Conversion struct {
			Webhook *struct {
				Client Client `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status"`
}

// Defines returns the CRD's kind.
func (c *Converted) Defines() cluster.Kind {
	return cluster.Kind{Group: c.Spec.Group, Kind: c.Spec.Names.Kind}
}

// up reports whether there is proof that something is behind a webhook, which one that is called by URL cannot give.
func (c Client) up(ctx context.Context, reader cluster.Reader) (bool, error) {
	outage, err := c.Outage(ctx, reader)
	return c.Service != nil && outage == nil && err == nil, err
}

// AdmissionWebhookUp reports whether every admission webhook of that name is up, is gone, or no longer fails closed.
func AdmissionWebhookUp(ctx context.Context, reader cluster.Reader, name string) (bool, error) {
	for _, kind := range []cluster.Kind{Validating, Mutating} {
		configurations, err := cluster.List[Configuration](ctx, reader, cluster.Query{Kind: kind})
		if err != nil {
			return false, err
		}
		for _, configuration := range configurations {
			for _, webhook := range configuration.Webhooks {
				if webhook.Name != name || !webhook.FailsClosed() {
					continue
				}
				if up, err := webhook.Client.up(ctx, reader); !up {
					return false, err
				}
			}
		}
	}
	return true, nil
}

// ConversionUp reports whether a kind's conversion webhook is up, or gone.
func ConversionUp(ctx context.Context, reader cluster.Reader, kind cluster.Kind) (bool, error) {
	// A CRD's name ends in its group, so only that group's have to be read whole.
	for listed, err := range reader.List(ctx, cluster.Query{Kind: cluster.CRD, MetadataOnly: true}) {
		if err != nil {
			return false, err
		}
		if _, group, _ := strings.Cut(listed.Name, "."); group != kind.Group {
			continue
		}
		crd, err := cluster.Get[Converted](ctx, reader, listed.Ref())
		if err != nil {
			return false, err
		}
		if webhook := crd.Spec.Conversion.Webhook; crd.Defines() == kind && webhook != nil {
			return webhook.Client.up(ctx, reader)
		}
	}
	return true, nil
}
