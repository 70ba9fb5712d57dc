package leftpaused

import (
	"strconv"
	"strings"

	"github.com/unjam/unjam/internal/cluster"
)

// Switch is a boolean field of the spec, or an annotation, that pauses an object. Removing it unpauses.
type Switch struct {
	Field      string
	Annotation string

	spelling spelling
}

// spelling says which values of an annotation pause. Each project reads its own in a different way.
type spelling int

const (
	trueInAnyCase spelling = iota
	exactlyTrue
	parsedAsBool
	anyValue
)

var (
	specPaused       = Switch{Field: "paused"}
	specCanceled     = Switch{Field: "canceled"}
	specSuspend      = Switch{Field: "suspend"}
	clusterAPIPaused = Switch{Annotation: "cluster.x-k8s.io/paused", spelling: anyValue}
	crossplanePaused = Switch{Annotation: "crossplane.io/paused", spelling: exactlyTrue}
)

// specSwitches are all the fields that any switch reads.
type specSwitches struct {
	Paused   bool `json:"paused"`
	Canceled bool `json:"canceled"`
	Suspend  bool `json:"suspend"`
}

// switchesOn returns the switches that are on in an object. It runs on every change of every Deployment,
// so it decodes three booleans and passes over the rest.
func switchesOn(kind cluster.Kind, object cluster.Object) (on []Switch, err error) {
	var decoded struct {
		Spec specSwitches `json:"spec"`
	}
	if err := cluster.Unmarshal(object.Raw, &decoded); err != nil {
		return nil, err
	}
	for _, s := range pausable(kind).Switches {
		if s.isOn(decoded.Spec, object.Annotations) {
			on = append(on, s)
		}
	}
	return on, nil
}

func (s Switch) isOn(spec specSwitches, annotations map[string]string) bool {
	switch s {
	case specPaused:
		return spec.Paused
	case specCanceled:
		return spec.Canceled
	case specSuspend:
		return spec.Suspend
	}
	value, present := annotations[s.Annotation]
	switch s.spelling {
	case anyValue:
		return present
	case exactlyTrue:
		return value == "true"
	case parsedAsBool:
		on, _ := strconv.ParseBool(value) // What does not parse does not pause.
		return on
	default:
		return strings.EqualFold(value, "true")
	}
}

func (s Switch) path() []string {
	if s.Field != "" {
		return []string{"spec", s.Field}
	}
	return []string{"metadata", "annotations", s.Annotation}
}

func (s Switch) String() string {
	return strings.Join(s.path(), ".")
}

// value returns what a switch that is on is set to.
func (s Switch) value(object *cluster.Meta) string {
	if s.Field != "" {
		return "true"
	}
	return object.Annotations[s.Annotation]
}
