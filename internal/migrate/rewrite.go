package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

// maxRounds is how often one object is tried. It needs two rounds at most, unless other writers get to it first.
const maxRounds = 10

// pairTimeout bounds the two writes that an interruption waits for.
const pairTimeout = 20 * time.Second

// rewrite gets one object stored in the storage version, with its managedFields in order. It returns a failure if the
// trouble is with this object alone. refund belongs to the first write, which is paid for.
func (s *sweep) rewrite(ctx context.Context, object cluster.Object, refund func()) error {
	size, wary := len(object.Raw), s.wary.Load()
	for round := range maxRounds {
		if err := s.guard(ctx, &object.Meta); err != nil {
			return err
		}
		after, err := s.store(ctx, object, wary, round == 0)
		if err != nil && !faulted(err) || after.ResourceVersion == object.ResourceVersion {
			refund()
		}
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			// Neither answer proves anything: admission can give both, for an object that is still there as it was.
			// Only another resource version shows a write since the list, and so since the CRD has settled.
			var readErr error
			after, readErr = s.get(ctx, cluster.Request{Resource: s.route.resource(), Namespace: object.Namespace, Name: object.Name})
			if apierrors.IsNotFound(readErr) {
				return nil
			}
			if readErr != nil || after.ResourceVersion != object.ResourceVersion {
				after, err = keepOwners(object, after), readErr
			}
		}
		if err != nil || s.ownership.inOrder(after.ManagedFields) {
			return blame(object, err)
		}
		object = after
		if refund, err = s.afford(ctx, size); err != nil {
			return err
		}
	}
	return failure{object.Ref(), "others change it so often that its managedFields cannot be updated; have them write through " + s.route.To}
}

// store makes the one write that gets an object furthest.
func (s *sweep) store(ctx context.Context, object cluster.Object, wary, first bool) (cluster.Object, error) {
	if s.ownership.inOrder(object.ManagedFields) {
		// Few admission webhooks match /status, and from Kubernetes 1.28 on the spec is not validated there.
		if s.route.hasStatus() {
			return s.write(ctx, object, s.patch(object, "status", nil), wary)
		}
		return s.write(ctx, object, s.patch(object, "", nil), wary)
	}

	// /status ignores managedFields, so this takes a patch of the object itself.
	entries, err := s.ownership.move(object.ManagedFields)
	if err != nil {
		return cluster.Object{}, failure{object.Ref(), err.Error()}
	}
	after, err := s.write(ctx, object, s.patch(object, "", entries), wary)
	if !cluster.IsRejected(err) || !first || !s.route.hasStatus() {
		return after, err
	}
	return s.storeInTwo(ctx, object, entries, wary)
}

// storeInTwo gets past admission, to which a default that only the storage version has looks like a change of the spec.
// Once a write to /status has stored the object in that version, both sides have it.
//
// That write can cost the object its managedFields, so neither a hold nor Ctrl-C comes between it and the next.
func (s *sweep) storeInTwo(ctx context.Context, object cluster.Object, entries []metav1.ManagedFieldsEntry, wary bool) (cluster.Object, error) {
	if _, err := s.afford(ctx, len(object.Raw)); err != nil {
		return cluster.Object{}, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pairTimeout)
	defer cancel()
	stored, err := s.write(ctx, object, s.patch(object, "status", nil), wary)
	if err != nil {
		return cluster.Object{}, err
	}
	if after, err := s.write(ctx, stored, s.patch(stored, "", entries), wary); err == nil {
		return after, nil
	}
	return keepOwners(object, stored), nil // The next round meets the same error, and deals with it.
}

// keepOwners returns after with the managedFields of before, if it has none. The API server drops them all when a write
// fills in a default that the version of one entry lacks.
func keepOwners(before, after cluster.Object) cluster.Object {
	if len(after.ManagedFields) == 0 {
		after.ManagedFields = before.ManagedFields
	}
	return after
}

// patch returns a request that changes nothing, or only managedFields. The API server stores the object anew if it encodes
// to other bytes than etcd holds.
func (s *sweep) patch(object cluster.Object, subresource string, entries []metav1.ManagedFieldsEntry) cluster.Request {
	var patch struct {
		Metadata struct {
			lock
			ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.ManagedFields = object.ResourceVersion, entries
	return cluster.Request{
		Verb: "patch", Resource: s.route.resource(), Namespace: object.Namespace, Name: object.Name, Subresource: subresource,
		Body: encode(patch), Lenient: true,
	}
}

// write sends a request, and returns the object as it is afterwards: whole if wary, and else only its metadata.
func (s *sweep) write(ctx context.Context, object cluster.Object, request cluster.Request, wary bool) (cluster.Object, error) {
	request.MetadataOnly = !wary
	if wary {
		if err := s.tryOut(ctx, object, request); err != nil {
			return cluster.Object{}, err
		}
	}
	answer, err := s.send(ctx, request)
	if err != nil {
		return cluster.Object{}, err
	}
	if wary {
		// A webhook can tell a dry run from a write. If it treats them differently, no further object is risked.
		changed, err := s.route.storage.changes(object.Raw, answer)
		if err != nil {
			return cluster.Object{}, err
		}
		if len(changed) > 0 {
			return cluster.Object{}, fmt.Errorf("admission changed %s of %s, which it had not done in a dry run", text.List(changed, 3), object.Ref())
		}
	}
	return cluster.Parse(answer, object.TypeMeta)
}

// tryOut returns a failure if the request would change the object's content.
func (s *sweep) tryOut(ctx context.Context, object cluster.Object, request cluster.Request) error {
	request.DryRun = true
	answer, err := s.send(ctx, request)
	if err != nil {
		return err
	}
	changed, err := s.route.storage.changes(object.Raw, answer)
	if err != nil || len(changed) == 0 {
		return err
	}
	return failure{object.Ref(), fmt.Sprintf("a mutating webhook, an admission policy or a default of %s would change %s; "+
		"exempt unjam from it, or accept the change by writing the object yourself", s.route.Through, text.List(changed, 3))}
}

// send makes a write at the pace that the server allows.
func (s *sweep) send(ctx context.Context, request cluster.Request) (answer []byte, err error) {
	err = s.persist(ctx, func() error {
		if err := sleep(ctx, s.Clock, s.pace.pause(s.Clock.Now())); err != nil {
			return err
		}
		start := s.Clock.Now()
		if answer, err = s.Client.Do(ctx, request); err == nil {
			s.pace.answered(s.Clock.Since(start))
		} else if apierrors.IsTooManyRequests(err) {
			s.pace.throttled(s.Clock.Now(), retryAfter(err))
		}
		return err
	})
	return answer, err
}

// blame turns the server's answer about an object into a failure. Other errors, such as a missing right, pass.
func blame(object cluster.Object, err error) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok:
		return err
	case cluster.IsNamespaceGone(err):
		return failure{object.Ref(), "its Namespace is gone, so nothing can write it; create the Namespace " + object.Namespace + " again"}
	case apierrors.IsInvalid(err) && status.ErrStatus.Details != nil && len(invalidFields(status.ErrStatus.Details)) > 0:
		// The server's own message would quote the object's values.
		return failure{object.Ref(), "it is not valid at " + text.List(invalidFields(status.ErrStatus.Details), 3) + "; correct or delete it"}
	default:
		return failure{object.Ref(), "the API server answers " + text.Quote(err.Error())}
	}
}

func invalidFields(details *metav1.StatusDetails) []string {
	var fields []string
	for _, cause := range details.Causes {
		if cause.Field != "" && cause.Field != "<nil>" {
			fields = append(fields, cause.Field)
		}
	}
	return slices.Compact(fields)
}
