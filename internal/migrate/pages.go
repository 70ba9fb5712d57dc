package migrate

import (
	"bytes"
	"context"
	"errors"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
)

const (
	// firstPageSize is small, since nothing is known yet of how large the objects are.
	firstPageSize = 16
	// pageBytes is the size that a page aims at. One that turns out twice as large is given up, and asked for in parts.
	pageBytes = 2 << 20
)

var errPageFull = errors.New("the page is too large")

// page is some objects, and the number that the server says come after them.
type page struct {
	objects   []cluster.Object
	bytes     int
	remaining int64
}

// pages yields every object that existed when it began and still does. Each page is read to its end before it is
// yielded, since the server would cut off a response that is left waiting.
func (m *Migrator) pages(ctx context.Context, resource cluster.Resource) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		for size, token := firstPageSize, ""; ; {
			next, list, err := m.page(ctx, resource, size, token)
			if len(next.objects) > 0 {
				size = min(max(pageBytes*len(next.objects)/next.bytes, 1), cluster.PageSize)
			}
			if errors.Is(err, errPageFull) {
				continue
			}
			if err != nil {
				yield(page{}, explainRead(err))
				return
			}
			if token = list.Continue; !yield(next, nil) || token == "" {
				return
			}
		}
	}
}

func (m *Migrator) page(ctx context.Context, resource cluster.Resource, size int, token string) (next page, list metav1.ListMeta, err error) {
	err = m.persist(ctx, func() error {
		next = page{}
		list, err = m.Client.Page(ctx, resource, cluster.Query{}, size, token, func(object cluster.Object) error {
			if next.bytes > 2*pageBytes {
				return errPageFull
			}
			object.Raw = bytes.Clone(object.Raw)
			next.objects, next.bytes = append(next.objects, object), next.bytes+len(object.Raw)
			return nil
		})
		return err
	})
	if list.RemainingItemCount != nil {
		next.remaining = *list.RemainingItemCount
	}
	return next, list, err
}
