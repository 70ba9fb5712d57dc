package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/testbed"
)

// applySamples applies each story's sample policy, after edit has seen each of its rules.
func (d *demo) applySamples(ctx context.Context, edit func(*v1alpha1.Rule)) error {
	for _, story := range d.stories {
		sample, err := readSample(story.sample)
		if err != nil {
			return err
		}
		for i := range sample.Spec.Rules {
			rule := &sample.Spec.Rules[i]
			// No object shows since when versions have disagreed, so that incident cannot be backdated.
			if rule.Check == v1alpha1.VersionSkew {
				rule.After = &metav1.Duration{}
			}
			edit(rule)
		}
		policy := &v1alpha1.RemediationPolicy{ObjectMeta: sample.ObjectMeta}
		if _, err := controllerutil.CreateOrPatch(ctx, d.cluster.Client, policy, func() error {
			policy.Spec = sample.Spec
			return nil
		}); err != nil {
			return fmt.Errorf("applying %s: %w", story.sample, err)
		}
	}
	return nil
}

func readSample(name string) (*v1alpha1.RemediationPolicy, error) {
	root, err := testbed.Root()
	if err != nil {
		return nil, err
	}
	manifest, err := os.ReadFile(filepath.Join(root, "config", "samples", name))
	if err != nil {
		return nil, err
	}
	var policy v1alpha1.RemediationPolicy
	return &policy, yaml.UnmarshalStrict(manifest, &policy)
}
