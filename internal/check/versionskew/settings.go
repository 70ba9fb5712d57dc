package versionskew

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/cluster"
)

// New returns the check for a rule, or what is wrong with the rule's settings.
func New(rule v1alpha1.Rule, path *field.Path) (check.Check, *field.Error) {
	path = path.Child("versionSkew")
	if rule.VersionSkew == nil {
		return nil, field.Required(path, "")
	}
	c := &Check{rule: rule.Name, settings: *rule.VersionSkew}
	components := map[string]v1alpha1.Component{}
	for i, component := range c.settings.Components {
		if err := validate(component, path.Child("components").Index(i)); err != nil {
			return nil, err
		}
		components[component.Name] = component
		if component.Object != nil {
			c.objects = append(c.objects, cluster.RefOf(*component.Object))
		}
	}
	if len(c.objects) == 0 {
		return nil, field.Required(path.Child("components"), "at least one component must have an object")
	}
	for i, name := range c.settings.Identical {
		if component := components[name]; component.Object == nil || component.Field != "" {
			return nil, field.Invalid(path.Child("identical").Index(i), name, "must name a component that is a container's image")
		}
	}
	for i, cells := range c.settings.Supported {
		parsed, err := parseRow(cells, c.settings.Components, path.Child("supported").Index(i))
		if err != nil {
			return nil, err
		}
		c.rows = append(c.rows, parsed)
	}
	return c, nil
}

func validate(component v1alpha1.Component, path *field.Path) *field.Error {
	if component.Object == nil {
		if _, err := parseVersion(component.Version); err != nil {
			return field.Invalid(path.Child("version"), component.Version, err.Error())
		}
		return nil
	}
	if _, err := schema.ParseGroupVersion(component.Object.APIVersion); err != nil {
		return field.Invalid(path.Child("object", "apiVersion"), component.Object.APIVersion, err.Error())
	}
	if strings.EqualFold(component.Object.Kind, "Secret") {
		return field.Forbidden(path.Child("object", "kind"), "unjam reads no Secret for a version")
	}
	if component.Field != "" {
		if _, err := parsePath(component.Field); err != nil {
			return field.Invalid(path.Child("field"), component.Field, err.Error())
		}
	}
	return nil
}

// parseRow returns a row's cells in the order of the components.
func parseRow(cells v1alpha1.VersionRow, components []v1alpha1.Component, path *field.Path) (row, *field.Error) {
	var parsed row
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		position := slices.IndexFunc(components, func(c v1alpha1.Component) bool { return c.Name == name })
		if position < 0 {
			return nil, field.Invalid(path.Key(name), cells[name], "there is no component of that name")
		}
		allowed, err := parseRange(cells[name])
		if err != nil {
			return nil, field.Invalid(path.Key(name), cells[name], err.Error())
		}
		parsed = append(parsed, cell{name, position, allowed})
	}
	slices.SortFunc(parsed, func(a, b cell) int { return a.position - b.position })
	return parsed, nil
}
