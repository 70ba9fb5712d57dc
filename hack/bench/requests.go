package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/unjam/unjam/internal/testbed"
)

// rewrite is one way to have the API server store an object anew.
type rewrite struct {
	name, subresource string
	start             func(client *rest.RESTClient, object *unstructured.Unstructured) *rest.Request
}

func mergePatch(client *rest.RESTClient, object *unstructured.Unstructured) *rest.Request {
	return client.Patch(types.MergePatchType).Body(fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, object.GetResourceVersion()))
}

func jsonPatch(client *rest.RESTClient, object *unstructured.Unstructured) *rest.Request {
	return client.Patch(types.JSONPatchType).
		Body(fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q}]`, object.GetResourceVersion()))
}

func put(client *rest.RESTClient, object *unstructured.Unstructured) *rest.Request {
	return client.Put().Body(object)
}

func unvalidated(client *rest.RESTClient, object *unstructured.Unstructured) *rest.Request {
	return mergePatch(client, object).Param("fieldValidation", "Ignore")
}

var rewrites = []rewrite{
	{"merge patch", "", mergePatch},
	{"merge patch of /status", "status", mergePatch},
	{"merge patch of /status, fieldValidation=Ignore", "status", unvalidated},
	{"JSON patch of /status", "status", jsonPatch},
	{"PUT", "", put},
	{"PUT of /status", "status", put},
}

// requests finds the ceiling of any migrator: how many rewrites of each kind the server takes, with no list and no checks.
func requests(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("requests", flag.ExitOnError)
	objects := flags.Int("objects", 2000, "the number of objects")
	parts := flags.Int("parts", smallParts, "the size of an object, in parts of 200 bytes")
	inFlight := flags.Int("in-flight", 64, "the number of requests at once")
	first := flags.Int("first", 0, "rewrite only so many of the objects, to see what the others cost the server")
	only := flags.String("run", "", "try only the requests whose name holds this")
	if err := flags.Parse(args); err != nil {
		return err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	fmt.Println("| Request | Objects/s |\n|---|--:|")
	for _, way := range rewrites {
		if !strings.Contains(way.name, *only) {
			continue
		}
		staged, err := stageWidgets(ctx, cluster, workload{objects: *objects, parts: *parts})
		if err != nil {
			return err
		}
		count := min(cmp.Or(*first, *objects), *objects)
		elapsed, err := way.measure(ctx, staged, count, *inFlight)
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		if stored, err := cluster.StoredVersions(ctx, staged.group, "widgets"); err != nil || stored[staged.group+"/v2"] != count {
			return errors.Join(fmt.Errorf("%s: after %d rewrites, etcd holds %v", way.name, count, stored), err)
		}
		fmt.Printf("| %s | %.0f |\n", way.name, float64(count)/elapsed.Seconds())
		if err := staged.remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r rewrite) measure(ctx context.Context, staged *widgets, count, inFlight int) (time.Duration, error) {
	raw, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(staged.cluster.Config))
	if err != nil {
		return 0, err
	}
	list, err := dynamic.New(raw).Resource(widgetResource(staged.group)).List(ctx, metav1.ListOptions{Limit: int64(count)})
	if err != nil {
		return 0, err
	}
	start := time.Now()
	var writes errgroup.Group
	writes.SetLimit(inFlight)
	for _, object := range list.Items {
		writes.Go(func() error {
			return r.start(raw, &object).AbsPath("/apis", object.GetAPIVersion(), "namespaces/default/widgets", object.GetName(), r.subresource).
				SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(ctx).Error()
		})
	}
	err = writes.Wait()
	return time.Since(start), err
}
