package grant

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/unjam/unjam/internal/repair"
)

type change = repair.Change

// anything is the value of a change that allows a field to be whatever it likes.
type anything struct{}

// serverKept are the fields that the API server itself changes on a write.
var serverKept = []change{
	{Path: []string{"metadata", "managedFields"}, Value: anything{}},
	{Path: []string{"metadata", "resourceVersion"}, Value: anything{}},
	{Path: []string{"metadata", "generation"}, Value: anything{}},
	{Path: []string{"metadata", "annotations", "deprecated.daemonset.template.generation"}, Value: anything{}},
}

// changesOnly is an expression that an update leaves an object with all of the changes, and with no other.
func changesOnly(changes ...change) string {
	return changedBy("variables.next", "variables.last", slices.Concat(serverKept, changes))
}

// changedBy compares two maps. The paths of the changes start at their keys.
func changedBy(next, last string, changes []change) string {
	byKey := map[string][]change{}
	for _, c := range changes {
		byKey[c.Path[0]] = append(byKey[c.Path[0]], change{Path: c.Path[1:], Value: c.Value})
	}
	keys := slices.Sorted(maps.Keys(byKey))
	terms := []string{sameBut(next, last, "k in "+stringList(keys))}
	for _, key := range keys {
		child := func(parent string) string { return fmt.Sprintf("%s[?%q].orValue({})", parent, key) }
		switch first := byKey[key][0]; {
		case len(first.Path) > 0:
			terms = append(terms, changedBy(child(next), child(last), byKey[key]))
		case first.Value == nil:
			terms = append(terms, fmt.Sprintf("!(%q in %s)", key, next))
		case first.Value == anything{}:
		case isZero(first.Value): // Kubernetes' own kinds do not store most zero values.
			terms = append(terms, fmt.Sprintf("(!(%[1]q in %[2]s) || %[2]s[%[1]q] == %[3]s)", key, next, literal(first.Value)))
		default:
			terms = append(terms, fmt.Sprintf("%[1]q in %[2]s && %[2]s[%[1]q] == %[3]s", key, next, literal(first.Value)))
		}
	}
	return strings.Join(terms, " && ")
}

func isZero(value any) bool {
	return slices.Contains([]string{"false", "0", `""`, "[]"}, literal(value))
}

// literal writes a JSON value in CEL. Kubernetes takes a list or a map only if its elements have one type, hence dyn.
func literal(value any) string {
	var elements []string
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(value)
	case []any:
		for _, element := range value {
			elements = append(elements, "dyn("+literal(element)+")")
		}
		return "[" + strings.Join(elements, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			elements = append(elements, fmt.Sprintf("%q: dyn(%s)", key, literal(value[key])))
		}
		return "{" + strings.Join(elements, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

func stringList(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = strconv.Quote(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
