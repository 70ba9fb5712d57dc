package snapshot

import (
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/internal/cluster"
)

func FuzzWalk(f *testing.F) {
	pods := []object{pod("shop/a"), with(pod("shop/b"), "spec", object{"args": []any{"two\nlines", 1}})}
	for _, form := range forms {
		f.Add(form(pods))
	}
	for _, wrap := range append(wrappings, utf16) {
		f.Add(wrap(asYAML(pods[0])))
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, o := range piped(input).Objects {
			if o["apiVersion"] == nil || o["kind"] == nil || o["metadata"] == nil {
				t.Fatalf("not a whole object: %v", o)
			}
		}
	})
}

func FuzzBlockYAML(f *testing.F) {
	f.Add(asYAML(list(pod("shop/a"))))
	f.Add("a: |\n  one\n\n   two\nb: \"x\\\n  \\ y\"\nc:\n- 'it''s\n\n  so'\n- - plain\n    folded\n- d: -1\n  'e': 0x1\n")
	f.Fuzz(func(t *testing.T, document string) {
		quick, ok := appendBlockYAML(nil, []byte(document))
		if !ok {
			return
		}
		full, err := yaml.YAMLToJSON([]byte(document))
		var got, want any
		if err != nil || cluster.Unmarshal(quick, &got) != nil || cluster.Unmarshal(full, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, want %s, %v", quick, full, err)
		}
	})
}
