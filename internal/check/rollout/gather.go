package rollout

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unjam/unjam/internal/cluster"
)

// scene is all that was read about one stalled rollout. Deciding takes nothing more.
type scene struct {
	// deployment is nil for a StatefulSet or a DaemonSet.
	deployment *deployment
	// waiting are the new pods that are not ready, and old the pods of earlier revisions.
	waiting, old []*pod
	// events holds the warnings about each waiting pod that has a node but has not started.
	events map[types.UID][]*event
	// volumes maps the names of those pods' claims to the names of their volumes.
	volumes map[string]string
	// nodes are those of the old pods, if a waiting pod is unschedulable.
	nodes map[string]*node
	// locks are the ConfigMaps named *-lock, if a waiting pod runs.
	locks []cluster.Meta
}

func gather(ctx context.Context, reader cluster.Reader, d *deployment) (*scene, error) {
	s := &scene{deployment: d, nodes: map[string]*node{}}
	if err := s.readPods(ctx, reader); err != nil {
		return nil, err
	}
	if err := s.readAllMounts(ctx, reader); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.waiting, func(p *pod) bool { return p.unschedulable() != "" }) {
		if err := s.readNodes(ctx, reader); err != nil {
			return nil, err
		}
	}
	if len(s.old) > 0 && slices.ContainsFunc(s.waiting, func(p *pod) bool { return p.Status.Phase == corev1.PodRunning }) {
		return s, s.readLocks(ctx, reader)
	}
	return s, nil
}

func (s *scene) readPods(ctx context.Context, reader cluster.Reader) error {
	d := s.deployment
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return err
	}
	revisions := map[types.UID]string{}
	replicaSets := cluster.Query{Kind: cluster.Kind{Group: "apps", Kind: "ReplicaSet"}, Namespace: d.Namespace, Labels: selector, MetadataOnly: true}
	for set, err := range reader.List(ctx, replicaSets) {
		if err != nil {
			return err
		}
		if metav1.IsControlledBy(&set, d) {
			revisions[set.UID] = set.Annotations[revisionAnnotation]
		}
	}
	pods, err := cluster.List[pod](ctx, reader, cluster.Query{Kind: cluster.Pod, Namespace: d.Namespace, Labels: selector})
	for _, p := range pods {
		owner := metav1.GetControllerOf(p)
		if owner == nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
			continue
		}
		switch revision, ours := revisions[owner.UID]; {
		case !ours:
		case revision != d.revision():
			s.old = append(s.old, p)
		case p.DeletionTimestamp == nil && p.condition(corev1.PodReady).Status != corev1.ConditionTrue:
			s.waiting = append(s.waiting, p)
		}
	}
	return err
}

func (s *scene) readAllMounts(ctx context.Context, reader cluster.Reader) error {
	s.events, s.volumes = map[types.UID][]*event{}, map[string]string{}
	for _, p := range s.waiting {
		if p.Spec.NodeName != "" && p.Status.Phase == corev1.PodPending {
			if err := s.readMounts(ctx, reader, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scene) readMounts(ctx context.Context, reader cluster.Reader, p *pod) (err error) {
	s.events[p.UID], err = cluster.List[event](ctx, reader, cluster.Query{
		Kind: cluster.Kind{Kind: "Event"}, Namespace: p.Namespace,
		Fields: fields.Set{"involvedObject.uid": string(p.UID), "type": corev1.EventTypeWarning},
	})
	if err != nil {
		return err
	}
	for _, name := range p.claims() {
		found, err := cluster.Find[claim](ctx, reader, p.Ref().Sibling(cluster.Kind{Kind: "PersistentVolumeClaim"}, name))
		if err != nil {
			return err
		}
		if found != nil {
			s.volumes[name] = found.Spec.VolumeName
		}
	}
	return nil
}

func (s *scene) readNodes(ctx context.Context, reader cluster.Reader) (err error) {
	for _, p := range s.old {
		if name := p.Spec.NodeName; name != "" && s.nodes[name] == nil {
			if s.nodes[name], err = cluster.Find[node](ctx, reader, cluster.Ref{Kind: cluster.Node, Name: name}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scene) readLocks(ctx context.Context, reader cluster.Reader) error {
	for object, err := range reader.List(ctx, cluster.Query{Kind: cluster.ConfigMap, Namespace: s.deployment.Namespace, MetadataOnly: true}) {
		if err != nil {
			return err
		}
		if strings.HasSuffix(object.Name, "-lock") {
			s.locks = append(s.locks, object.Meta)
		}
	}
	return nil
}
