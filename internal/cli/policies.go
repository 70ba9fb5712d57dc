package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/policy"
	"github.com/unjam/unjam/internal/snapshot"
)

var policyKind = cluster.Kind{Group: v1alpha1.GroupVersion.Group, Kind: "RemediationPolicy"}

// policiesInForce compiles the cluster's policies.
func policiesInForce(ctx context.Context, reader cluster.Reader) (*policy.Set, error) {
	var policies []v1alpha1.RemediationPolicy
	for object, err := range reader.List(ctx, cluster.Query{Kind: policyKind}) {
		var p v1alpha1.RemediationPolicy
		if err == nil {
			err = json.Unmarshal(object.Raw, &p)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the cluster's policies: %w", err)
		}
		policies = append(policies, p)
	}
	return policy.Compile(policies), nil
}

// readPolicies reads those in files.
func readPolicies(ctx context.Context, paths []string) (policies []v1alpha1.RemediationPolicy, err error) {
	for _, path := range paths {
		before := len(policies)
		damaged, err := snapshot.Walk(ctx, path, os.Stdin, func(source string, object cluster.Object) error {
			if object.Ref().Kind != policyKind {
				return nil
			}
			// No API server has checked this one, and a mistyped field would silently widen a rule.
			var p v1alpha1.RemediationPolicy
			if err := yaml.UnmarshalStrict(object.Raw, &p); err != nil {
				return fmt.Errorf("%s: the policy %s: %w", source, object.Name, err)
			}
			policies = append(policies, p)
			return nil
		})
		if err := errors.Join(append(damaged, err)...); err != nil {
			return nil, err
		}
		if len(policies) == before {
			return nil, fmt.Errorf("%s holds no RemediationPolicy", path)
		}
	}
	return policies, nil
}
