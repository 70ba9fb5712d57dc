package migrate

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
)

// bookkeeping is the metadata that the API server keeps by itself, or that a rewrite is meant to change.
var bookkeeping = []string{"resourceVersion", "generation", "managedFields"}

// changes returns the paths at which a write has changed an object. The defaults of s do not count: the API server
// fills them in for every reader of an object that is stored in that version, so no migration can avoid them.
func (s shape) changes(before, after []byte) ([]string, error) {
	var objects [2]map[string]any
	for i, raw := range [][]byte{before, after} {
		// This decoder keeps integers exact, and gives them the type that they have in a schema's defaults.
		if err := json.Unmarshal(raw, &objects[i]); err != nil {
			return nil, err
		}
		metadata, _ := objects[i]["metadata"].(map[string]any)
		for _, name := range bookkeeping {
			delete(metadata, name)
		}
	}
	paths := s.changesAt("", objects[0], objects[1])
	for i, path := range paths {
		paths[i] = strings.TrimPrefix(path, ".")
	}
	return slices.Compact(paths), nil
}

func (s shape) changesAt(path string, before, after any) []string {
	if before == nil && after != nil {
		before = s.Default.Object
	}
	var paths []string
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			for _, name := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
				field, _ := s.field(name)
				paths = append(paths, field.changesAt(path+"."+name, before[name], after[name])...)
			}
			return paths
		}
	case []any:
		if after, ok := after.([]any); ok && len(after) == len(before) {
			for i := range before {
				paths = append(paths, s.item().changesAt(path+"[*]", before[i], after[i])...)
			}
			return paths
		}
	}
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return []string{path}
}
