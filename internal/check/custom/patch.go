package custom

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/unjam/unjam/internal/repair"
)

// maxChanges bounds what an attempt keeps in the ledger, which has one overwritten value for each.
const maxChanges = 16

// parsePatch returns a merge patch as the fields that it sets or removes, in a stable order.
func parsePatch(source string) ([]repair.Change, error) {
	raw, err := yaml.YAMLToJSONStrict([]byte(source))
	if err != nil {
		return nil, err
	}
	var patch map[string]any
	if json.Unmarshal(raw, &patch) != nil || len(patch) == 0 {
		return nil, errors.New(`it must be an object with at least one field, such as {"spec": {"paused": null}}`)
	}
	changes := flatten(nil, patch)
	if len(changes) > maxChanges {
		return nil, fmt.Errorf("it changes %d fields, and may change %d at most", len(changes), maxChanges)
	}
	for _, change := range changes {
		if err := allow(change); err != nil {
			return nil, fmt.Errorf("%s: %w", fieldName(change), err)
		}
	}
	return changes, nil
}

func flatten(path []string, value any) (changes []repair.Change) {
	fields, _ := value.(map[string]any)
	if len(fields) == 0 {
		return []repair.Change{{Path: path, Value: value}}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		changes = append(changes, flatten(append(slices.Clone(path), name), fields[name])...)
	}
	return changes
}

func allow(change repair.Change) error {
	_, isObject := change.Value.(map[string]any)
	_, isString := change.Value.(string)
	switch path := change.Path; {
	case isObject:
		return errors.New("an empty object removes nothing in a merge patch; null does")
	case path[0] == "apiVersion" || path[0] == "kind" || path[0] == "status":
		return errors.New("a patch may not change this")
	case path[0] != "metadata":
		return nil
	case len(path) != 3 || path[1] != "labels" && path[1] != "annotations":
		return errors.New("of the metadata, a patch may change only single labels and annotations")
	case !isString && change.Value != nil:
		return errors.New("it must be a string, or null")
	default:
		return nil
	}
}

// overwritten returns, as JSON and by field, the values that the changes replace. It leaves out those that they keep.
func overwritten(content map[string]any, changes []repair.Change) map[string]string {
	before := map[string]string{}
	for _, change := range changes {
		// What is absent comes back as nil, which is also how a patch would put it back.
		old, _, _ := unstructured.NestedFieldNoCopy(content, change.Path...)
		if !reflect.DeepEqual(old, change.Value) {
			encoded, _ := json.Marshal(old) // It was decoded from JSON.
			before[fieldName(change)] = string(encoded)
		}
	}
	return before
}

func fieldName(change repair.Change) string {
	return strings.Join(change.Path, ".")
}
