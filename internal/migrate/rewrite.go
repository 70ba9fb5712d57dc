package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/text"
)

// maxRaces is how often other writers may get to an object first.
const maxRaces = 10

// rewrite gets one object stored in the storage version, with no managedFields entry that names an old one. It returns
// a failure if the trouble is with this object alone, and calls refund if nothing was written to etcd.
func (s *sweep) rewrite(ctx context.Context, object cluster.Object, refund func()) error {
	listed := object.ResourceVersion
	for range maxRaces {
		if err := s.guard(ctx, &object.Meta); err != nil {
			return err
		}
		written, err := s.store(ctx, object)
		if err == nil && written == listed {
			refund()
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return blame(object, err)
		}

		// Neither answer proves anything: admission can give both, for an object that is still there as it was.
		current, readErr := s.get(ctx, cluster.Request{Resource: s.route.resource(), Namespace: object.Namespace, Name: object.Name})
		switch {
		case apierrors.IsNotFound(readErr):
			return nil
		case readErr != nil:
			return blame(object, readErr)
		case current.ResourceVersion == object.ResourceVersion:
			return blame(object, err)
		case !slices.ContainsFunc(current.ManagedFields, s.ownership.outdated):
			// It was written after it was listed, and so after the CRD had settled.
			return nil
		}
		object = current
	}
	return failure{object.Ref(), "others change it so often that its managedFields cannot be updated; have them write through " + s.route.To}
}

// store makes the write that an object needs, and returns its resource version afterwards.
func (s *sweep) store(ctx context.Context, object cluster.Object) (string, error) {
	entries, err := s.ownership.move(object.ManagedFields)
	switch {
	case err != nil:
		return "", failure{object.Ref(), err.Error()}
	case !s.route.hasStatus():
		return s.patch(ctx, object, "", entries)
	case entries == nil:
		// Few admission webhooks match /status, and the spec is not validated there.
		return s.patch(ctx, object, "status", nil)
	}

	// /status ignores managedFields, so this takes a patch of the object itself.
	written, err := s.patch(ctx, object, "", entries)
	if !rejected(err) {
		return written, err
	}
	// To admission, a default that only the storage version has looks like a change of the spec. Once the object is
	// stored in that version, both sides have it.
	if object.ResourceVersion, err = s.patch(ctx, object, "status", nil); err != nil {
		return "", err
	}
	return s.patch(ctx, object, "", entries)
}

// patch writes an object as it is, with the given managedFields if there are any. The API server stores it anew if it
// encodes to other bytes than etcd holds.
func (s *sweep) patch(ctx context.Context, object cluster.Object, subresource string, entries []metav1.ManagedFieldsEntry) (string, error) {
	var patch struct {
		Metadata struct {
			lock
			ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.ManagedFields = object.ResourceVersion, entries
	wary := s.wary.Load()
	request := cluster.Request{
		Verb: "patch", Resource: s.route.resource(), Namespace: object.Namespace, Name: object.Name, Subresource: subresource,
		Body: encode(patch), MetadataOnly: !wary,
	}
	if wary {
		if err := s.tryOut(ctx, object, request); err != nil {
			return "", err
		}
	}
	answer, err := s.send(ctx, request)
	if err != nil {
		return "", err
	}
	if wary {
		// A webhook can tell a dry run from a write. If it treats them differently, no further object is risked.
		if changed, err := s.route.storage.changes(object.Raw, answer); err != nil {
			return "", err
		} else if len(changed) > 0 {
			return "", fmt.Errorf("admission changed %s of %s, which it had not done in a dry run", text.List(changed, 3), object.Ref())
		}
	}
	var written struct {
		Metadata lock `json:"metadata"`
	}
	err = cluster.Unmarshal(answer, &written)
	return written.Metadata.ResourceVersion, err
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
	case apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces":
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
