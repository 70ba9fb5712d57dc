package policy

import (
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/cluster"
)

// selector is a rule's match or exclude. A nil one matches everything and rules out nothing.
type selector struct {
	v1alpha1.Selector
	labels labels.Selector
}

func compileSelector(given *v1alpha1.Selector, path *field.Path) (*selector, field.ErrorList) {
	if given == nil {
		return nil, nil
	}
	s := &selector{*given, labels.Everything()}
	if given.LabelSelector == nil {
		return s, nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(given.LabelSelector)
	if err != nil {
		return s, field.ErrorList{field.Invalid(path.Child("labelSelector"), field.OmitValueType{}, err.Error())}
	}
	s.labels = parsed
	return s, nil
}

// matchesAny is true for no globs at all. Letter case does not count, since no two kinds or names differ by it alone.
func matchesAny(globs []v1alpha1.Glob, value string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob v1alpha1.Glob) bool {
		matched, _ := path.Match(strings.ToLower(string(glob)), strings.ToLower(value)) // The schema admits no bad pattern.
		return matched
	})
}

func (s *selector) matchesKind(kind cluster.Kind) bool {
	return s == nil || matchesAny(s.Kinds, kind.Kind)
}

func (s *selector) matchesName(ref cluster.Ref) bool {
	return s == nil || s.matchesKind(ref.Kind) && matchesAny(s.Namespaces, ref.Namespace) && matchesAny(s.Names, ref.Name)
}

func (s *selector) matches(subject Subject) bool {
	return s == nil || s.matchesName(subject.Target) && s.labels.Matches(labels.Set(subject.Labels)) &&
		(s.Severity == "" || s.Severity == subject.Severity)
}

// rulesOut reports whether an exclude applies to an object whatever its labels and severity.
func (s *selector) rulesOut(ref cluster.Ref) bool {
	return s != nil && s.matchesName(ref) && s.labels.Empty() && s.Severity == ""
}

// names reports whether a match that applies to an object picks it on purpose: by its very name, or by its labels.
func (s *selector) names(ref cluster.Ref) bool {
	return s != nil && (!s.labels.Empty() || slices.ContainsFunc(s.Names, func(name v1alpha1.Glob) bool {
		return strings.EqualFold(string(name), ref.Name)
	}))
}

// strayKind returns the index of the first entry in kinds that matches none of the given ones, or -1.
func (s *selector) strayKind(kinds []cluster.Kind) int {
	if s == nil {
		return -1
	}
	return slices.IndexFunc(s.Kinds, func(glob v1alpha1.Glob) bool {
		return !slices.ContainsFunc(kinds, func(kind cluster.Kind) bool { return matchesAny([]v1alpha1.Glob{glob}, kind.Kind) })
	})
}
