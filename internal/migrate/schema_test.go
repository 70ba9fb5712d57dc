package migrate

import (
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/internal/testbed/property"
)

// specShape returns the shape of a kind whose spec has the given schema.
func specShape(t *testing.T, spec string) shape {
	t.Helper()
	g := NewWithT(t)
	var version apiextensionsv1.CustomResourceDefinitionVersion
	g.Expect(yaml.Unmarshal([]byte(`{name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: `+spec+`}}}}`), &version)).To(Succeed())
	crd := CRD{Spec: apiextensionsv1.CustomResourceDefinitionSpec{Versions: []apiextensionsv1.CustomResourceDefinitionVersion{version}}}
	s, err := crd.shape("v1")
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func TestLacks(t *testing.T) {
	const (
		a    = `{type: object, properties: {a: {type: string}}}`
		ab   = `{type: object, properties: {a: {type: string}, b: {type: string}}}`
		open = `{type: object, x-kubernetes-preserve-unknown-fields: true}`
	)
	for name, test := range map[string]struct {
		old, storage string
		want         []string
	}{
		"an added field":          {a, ab, nil},
		"a removed field":         {ab, a, []string{"spec.b"}},
		"in a list":               {`{type: array, items: ` + ab + `}`, `{type: array, items: ` + a + `}`, []string{"spec[*].b"}},
		"in a map":                {`{type: object, additionalProperties: ` + ab + `}`, `{type: object, additionalProperties: ` + a + `}`, []string{"spec.*.b"}},
		"fields become a map":     {ab, `{type: object, additionalProperties: {type: string}}`, nil},
		"an object turns scalar":  {a, `{type: string}`, []string{"spec.a"}},
		"pruning is switched off": {ab, open, nil},
		"pruning is switched on":  {open, a, []string{"spec.a.*", "spec.*"}},
		"both are open":           {open, open, nil},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(specShape(t, test.storage).lacks(specShape(t, test.old))).To(Equal(test.want))
		})
	}
}

var fieldNames = rapid.SampledFrom([]string{"a", "b", "metadata"})

func drawSchema(t *rapid.T, depth int) structural.Structural {
	var s structural.Structural
	s.Type = "string"
	if depth == 0 {
		return s
	}
	s.XPreserveUnknownFields = rapid.IntRange(0, 3).Draw(t, "open") == 0
	switch rapid.IntRange(0, 5).Draw(t, "type") {
	case 0:
		if s.XPreserveUnknownFields {
			s.Type = ""
		}
	case 1:
		s.Type, s.Items = "array", new(drawSchema(t, depth-1))
	case 2:
		s.Type, s.AdditionalProperties = "object", &structural.StructuralOrBool{Structural: new(drawSchema(t, depth-1))}
	default:
		s.Type, s.Properties = "object", map[string]structural.Structural{}
		s.XEmbeddedResource = rapid.IntRange(0, 5).Draw(t, "embedded") == 0
		for _, name := range rapid.SliceOfN(fieldNames, 0, 3).Draw(t, "fields") {
			s.Properties[name] = drawSchema(t, depth-1)
		}
	}
	return s
}

// drawValue returns a value of the type that s declares, with fields that s may or may not know.
func drawValue(t *rapid.T, s shape, depth int) any {
	kind := s.Type
	if kind == "" {
		kind = rapid.SampledFrom([]string{"object", "array", "string"}).Draw(t, "kind")
	}
	switch {
	case depth > 0 && kind == "array":
		return []any{drawValue(t, s.item(), depth-1)}
	case depth > 0 && kind == "object":
		object := map[string]any{}
		for _, name := range []string{"a", "b", "c", "metadata"} {
			if name == "metadata" && s.XEmbeddedResource {
				object[name] = map[string]any{"name": "x"}
				continue
			}
			field, _ := s.field(name)
			object[name] = drawValue(t, field, depth-1)
		}
		return object
	default:
		return "x"
	}
}

// The comparison of schemas decides whether objects are looked at, so it must never miss what the API server would drop.
func TestLacksMissesNothing(t *testing.T) {
	root := func(spec structural.Structural) shape {
		s := shape{structural.Structural{Properties: map[string]structural.Structural{"spec": spec}}}
		s.Type, s.XEmbeddedResource = "object", true
		return s
	}
	property.Check(t, func(t *rapid.T) {
		for range 50 {
			oldSpec := drawSchema(t, 2)
			old, storage := root(oldSpec), root(drawSchema(t, 2))
			if paths := old.lacks(old); len(paths) > 0 {
				t.Fatalf("a schema lacks %v of itself", paths)
			}
			object := map[string]any{"spec": drawValue(t, shape{oldSpec}, 3)}
			old.prune(object)
			if lost := storage.prune(object); len(lost) > 0 && len(storage.lacks(old)) == 0 {
				t.Fatalf("%v is dropped, although the schemas were judged safe", lost)
			}
		}
	})
}

func TestChanges(t *testing.T) {
	storage := specShape(t, `{type: object, properties: {count: {type: integer, default: 1}, tags: {type: array, items: {type: string}},
    limits: {type: object, default: {}, properties: {cpu: {type: string, default: small}}}}}`)
	for name, test := range map[string]struct {
		before, after string
		want          []string
	}{
		"bookkeeping":            {`{"metadata":{"resourceVersion":"1"}}`, `{"metadata":{"resourceVersion":"2","managedFields":[]}}`, nil},
		"nested defaults":        {`{"spec":{}}`, `{"spec":{"count":1,"limits":{"cpu":"small"}}}`, nil},
		"not the default":        {`{"spec":{}}`, `{"spec":{"count":2}}`, []string{"spec.count"}},
		"reset to the default":   {`{"spec":{"count":2}}`, `{"spec":{"count":1}}`, []string{"spec.count"}},
		"a removal":              {`{"spec":{"tags":["a"]}}`, `{"spec":{}}`, []string{"spec.tags"}},
		"a label":                {`{"metadata":{}}`, `{"metadata":{"labels":{"a":"b"}}}`, []string{"metadata.labels"}},
		"a very large integer":   {`{"spec":{"count":9007199254740993}}`, `{"spec":{"count":9007199254740992}}`, []string{"spec.count"}},
		"another order of items": {`{"spec":{"tags":["a","b"]}}`, `{"spec":{"tags":["b","a"]}}`, []string{"spec.tags[*]"}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(storage.changes([]byte(test.before), []byte(test.after))).To(Equal(test.want))
		})
	}
}
