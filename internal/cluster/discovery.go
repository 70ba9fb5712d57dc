package cluster

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// discoveryLifetime is how long an answer about an API group is reused.
const discoveryLifetime = 30 * time.Second

// Resource is where the API server serves a kind.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

func (r Resource) typeMeta() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: r.GroupVersion().String(), Kind: r.Kind}
}

func (r Resource) path(namespace string, rest ...string) string {
	prefix := versionPath(r.GroupVersion())
	if r.Namespaced && namespace != "" {
		prefix = path.Join(prefix, "namespaces", namespace)
	}
	return path.Join(append([]string{prefix, r.Resource}, rest...)...)
}

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}

// Resolve finds where a kind is served, in the given version or else in the most preferred one that has it.
// It asks about that one group, so a broken APIService elsewhere does not matter.
func (c *Client) Resolve(ctx context.Context, kind Kind, version string) (Resource, error) {
	resources, err := c.Resources(ctx, kind.Group)
	if err != nil {
		return Resource{}, err
	}
	for _, resource := range resources {
		if resource.Kind == kind.Kind && (version == "" || version == resource.Version) {
			return resource, nil
		}
	}
	return Resource{}, &NotInstalledError{kind, version}
}

// Resources returns what an API group serves, preferred versions first.
func (c *Client) Resources(ctx context.Context, group string) ([]Resource, error) {
	if resources, ok := c.groups.Get(group); ok {
		return resources.([]Resource), nil
	}
	resources, err := c.discover(ctx, group)
	if err != nil {
		return nil, fmt.Errorf("discovering the API group %q: %w", group, err)
	}
	c.groups.Set(group, resources, discoveryLifetime)
	return resources, nil
}

// Forget drops what is remembered of an API group, once it is known to have changed.
func (c *Client) Forget(group string) {
	c.groups.Delete(group)
}

func (c *Client) discover(ctx context.Context, name string) ([]Resource, error) {
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if name != "" {
		if found, err := c.getDocument(ctx, path.Join("/apis", name), &group); !found {
			return nil, err
		}
	}
	var resources []Resource
	for _, served := range group.Versions { // The server lists them by priority.
		version := schema.GroupVersion{Group: name, Version: served.Version}
		var list metav1.APIResourceList
		if _, err := c.getDocument(ctx, versionPath(version), &list); err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				resources = append(resources, Resource{version.WithResource(resource.Name), resource.Kind, resource.Namespaced})
			}
		}
	}
	return resources, nil
}

func (c *Client) getDocument(ctx context.Context, path string, into any) (found bool, err error) {
	result := c.rest.Get().AbsPath(path).Do(ctx)
	if err := result.Error(); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	raw, _ := result.Raw()
	err = Unmarshal(raw, into)
	return err == nil, err
}
