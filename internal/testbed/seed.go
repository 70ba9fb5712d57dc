package testbed

import (
	"context"
	"fmt"
	"path"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Seed replaces all that etcd holds for a custom resource, with objects keyed as by Stored. That is many times faster
// than creating them, and gives every run of a benchmark the same bytes.
func (c *Cluster) Seed(ctx context.Context, group, resource string, objects map[string][]byte) error {
	prefix := path.Join("/registry", group, resource) + "/"
	if _, err := c.etcd.Delete(ctx, prefix, clientv3.WithPrefix()); err != nil {
		return fmt.Errorf("clearing %s: %w", prefix, err)
	}
	return c.SeedMore(ctx, group, resource, objects)
}

// SeedMore is Seed that keeps what is there. An API server whose CRDs vanish and come back may lose track of them.
func (c *Cluster) SeedMore(ctx context.Context, group, resource string, objects map[string][]byte) error {
	// etcd takes 128 operations and 1.5 MiB in one transaction.
	const maxOps, maxBytes = 128, 1 << 20
	prefix := path.Join("/registry", group, resource) + "/"
	var ops []clientv3.Op
	var size int
	commit := func() error {
		if _, err := c.etcd.Txn(ctx).Then(ops...).Commit(); err != nil {
			return fmt.Errorf("seeding %s: %w", prefix, err)
		}
		ops, size = nil, 0
		return nil
	}
	for key, value := range objects {
		if len(ops) == maxOps || size+len(value) > maxBytes {
			if err := commit(); err != nil {
				return err
			}
		}
		ops, size = append(ops, clientv3.OpPut(prefix+key, string(value))), size+len(value)
	}
	return commit()
}
