package scale

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unjam/unjam/internal/testbed/kapp"
)

//go:embed originals.yaml
var manifests string

// originals are objects as the API server has stored them.
type originals struct {
	deployment appsv1.Deployment
	replicaSet appsv1.ReplicaSet
	pod        corev1.Pod
	install    kapp.PackageInstall
	app        kapp.App
}

func createOriginals(ctx context.Context, c client.Client) (*originals, error) {
	o := &originals{}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	if err := errors.Join(decoder.Decode(&o.deployment), decoder.Decode(&o.install), decoder.Decode(&o.app)); err != nil {
		return nil, err
	}
	spec := o.deployment.Spec.DeepCopy()
	o.replicaSet.ObjectMeta = *o.deployment.ObjectMeta.DeepCopy()
	o.replicaSet.Spec = appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: *spec.Template.DeepCopy()}
	o.pod = corev1.Pod{ObjectMeta: spec.Template.ObjectMeta, Spec: spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	o.pod.Name, o.pod.Spec.NodeName = "original", "node"
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		o.pod.Status.Conditions = append(o.pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}

	for _, object := range []client.Object{&o.deployment, &o.replicaSet, &o.pod, &o.install, &o.app} {
		object.SetNamespace(metav1.NamespaceDefault)
		created := object.DeepCopyObject().(client.Object) // The answer has no status.
		if err := c.Create(ctx, created, client.FieldOwner("installer")); err != nil {
			return nil, err
		}
		object.SetResourceVersion(created.GetResourceVersion())
		if err := c.Status().Update(ctx, object, client.FieldOwner("controller")); err != nil {
			return nil, err
		}
	}
	return o, nil
}
