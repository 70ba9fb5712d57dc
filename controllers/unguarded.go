package controllers

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/grant"
)

// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterrolebindings,resourceNames=unjam-repairs,verbs=delete

// giveUpUnguardedRights deletes the binding of config/default's write rights on a cluster that cannot have their guard.
// kubectl apply fails on the guard there, but goes on with the rest, and no manifest can make that depend on it.
func giveUpUnguardedRights(ctx context.Context, live *cluster.Client) error {
	if guardable, err := grant.Guardable(ctx, live); guardable || err != nil {
		return err
	}
	bindings, err := live.Resolve(ctx, cluster.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}, "")
	if err != nil {
		return err
	}
	_, err = live.Do(ctx, cluster.Request{Verb: "delete", Resource: bindings, Name: grant.DefaultName, Body: []byte("{}")})
	if cluster.IsAbsent(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("giving up the write rights that this cluster cannot guard: %w", err)
	}
	log.FromContext(ctx).Info("Gave up the write rights, since this cluster has no ValidatingAdmissionPolicy to confine them; "+
		"config/unguarded grants them all the same", "clusterRoleBinding", grant.DefaultName)
	return nil
}
