package leftpaused

import (
	"slices"
	"strings"

	"github.com/unjam/unjam/internal/cluster"
)

// Pausable is a kind that can be paused, and how.
type Pausable struct {
	Kind     cluster.Kind
	Switches []Switch
	// Effect completes the sentence "it is paused, so …".
	Effect string
	// Caution, if set, says why unpausing takes a person's approval even where a rule says Auto.
	Caution string
}

// Switch is a boolean field of the spec, or an annotation, that pauses an object. Removing it unpauses.
type Switch struct {
	Field      string
	Annotation string
}

// Table lists every pause that the check knows. The admission guard is made from it too.
var Table = []Pausable{
	{Kind: packageInstall, Switches: []Switch{{Field: "paused"}, {Field: "canceled"}}, Effect: "no change to it is deployed"},
	{Kind: app, Switches: []Switch{{Field: "paused"}, {Field: "canceled"}}, Effect: "no change to it is deployed"},
	{Kind: packageRepository, Switches: []Switch{{Field: "paused"}}, Effect: "no new package versions arrive"},
	{
		Kind:     cluster.Kind{Group: "agent.open-cluster-management.io", Kind: "KlusterletAddonConfig"},
		Switches: []Switch{{Annotation: "klusterletaddonconfig-pause"}},
		Effect:   "the managed cluster's add-ons are not upgraded",
		Caution:  "this pause usually protects a fix that was made by hand, which unpausing undoes",
	},
}

func pausable(kind cluster.Kind) Pausable {
	return Table[slices.IndexFunc(Table, func(p Pausable) bool { return p.Kind == kind })]
}

// switchable is what a switch reads, in a live object or in kapp's record of one.
type switchable struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Paused   bool `json:"paused"`
		Canceled bool `json:"canceled"`
	} `json:"spec"`
}

// switchesOn returns the switches of a kind that are on in an object's JSON.
func switchesOn(kind cluster.Kind, raw []byte) ([]Switch, error) {
	var object switchable
	if err := cluster.Unmarshal(raw, &object); err != nil {
		return nil, err
	}
	fields := map[string]bool{"paused": object.Spec.Paused, "canceled": object.Spec.Canceled}
	return slices.DeleteFunc(slices.Clone(pausable(kind).Switches), func(s Switch) bool {
		return !fields[s.Field] && !strings.EqualFold(object.Metadata.Annotations[s.Annotation], "true")
	}), nil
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
