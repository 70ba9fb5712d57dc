package snapshot

import (
	"testing"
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
