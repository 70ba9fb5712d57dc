// Package cluster reads and writes objects of any kind as JSON.
//
// Objects stay raw bytes until a caller decodes the few fields that it needs into a struct of its own. Lists are
// streamed an item at a time, so memory follows the largest object and not the size of the cluster.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unjam/unjam/api/v1alpha1"
)

// Kind is an API group and a kind. The version is whichever the cluster prefers.
type Kind = schema.GroupKind

// Kinds of Kubernetes' own that several packages read.
var (
	CRD        = Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Namespace  = Kind{Kind: "Namespace"}
	Pod        = Kind{Kind: "Pod"}
	ConfigMap  = Kind{Kind: "ConfigMap"}
	Node       = Kind{Kind: "Node"}
	Deployment = Kind{Group: "apps", Kind: "Deployment"}
)

// IsClusterScoped reports whether a kind is one that a built-in check reads and that has no namespace.
func IsClusterScoped(kind Kind) bool {
	return kind == CRD || kind == Namespace || kind == Node || kind.Group == "admissionregistration.k8s.io" || kind.Group == "apiregistration.k8s.io" ||
		kind.Group == "machineconfiguration.openshift.io" || kind.Group == "pkg.crossplane.io"
}

// Ref names an object.
type Ref struct {
	Kind            Kind
	Namespace, Name string
}

// RefOf converts a reference from unjam's API.
func RefOf(object v1alpha1.ObjectReference) Ref {
	return Ref{schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), object.Namespace, object.Name}
}

// Path returns "namespace/name", or the name of a cluster-scoped object.
func (r Ref) Path() string {
	return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func (r Ref) String() string {
	return r.Kind.Kind + " " + r.Path()
}

// Compare orders references by kind, namespace and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind.Kind, other.Kind.Kind), cmp.Compare(r.Kind.Group, other.Kind.Group),
		cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

// Sibling names another object in the same namespace.
func (r Ref) Sibling(kind Kind, name string) Ref {
	return Ref{kind, r.Namespace, name}
}

// Kubectl returns the words of a kubectl command on the object.
func (r Ref) Kubectl(verb string, flags ...string) []string {
	words := []string{"kubectl", verb, strings.ToLower(r.Kind.String()) + "/" + r.Name}
	if r.Namespace != "" {
		words = append(words, "-n", r.Namespace)
	}
	return append(words, flags...)
}

// Meta is what every object has. A struct that embeds it can be filled by Decode.
type Meta struct {
	metav1.TypeMeta   `json:"-"`
	metav1.ObjectMeta `json:"-"`
}

// Ref names the object.
func (m *Meta) Ref() Ref {
	return Ref{m.GroupVersionKind().GroupKind(), m.Namespace, m.Name}
}

// Reference names the object in unjam's API.
func (m *Meta) Reference() v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{APIVersion: m.APIVersion, Kind: m.Kind, Namespace: m.Namespace, Name: m.Name}
}

// Owner returns the object's owner of the given kind, if it has one.
func (m *Meta) Owner(kind Kind) (Ref, bool) {
	for _, owner := range m.OwnerReferences {
		if schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind {
			return Ref{kind, m.Namespace, owner.Name}, true
		}
	}
	return Ref{}, false
}

func (m *Meta) meta() *Meta { return m }

// Object is an object of any kind, with only its metadata decoded.
type Object struct {
	Meta
	// Raw is the whole object. In a list or a watch it is valid only until the next object is read.
	Raw []byte
}

// lenient reads what Kubernetes' own decoder reads.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Unmarshal decodes JSON as Kubernetes does: names are case-sensitive, and unknown ones are passed over.
func Unmarshal(raw []byte, into any) error {
	return json.Unmarshal(raw, into, lenient)
}

// Parse decodes an object's metadata. The items of a built-in list do not say what they are, so they get listed.
func Parse(raw []byte, listed metav1.TypeMeta) (Object, error) {
	var header metav1.PartialObjectMetadata
	if err := Unmarshal(raw, &header); err != nil {
		return Object{}, err
	}
	if header.Kind == "" || header.Kind == "PartialObjectMetadata" {
		header.TypeMeta = listed
	}
	return Object{Meta{header.TypeMeta, header.ObjectMeta}, raw}, nil
}

// Typed is a pointer to a struct that embeds Meta.
type Typed[T any] interface {
	*T
	meta() *Meta
}

// Decode reads an object into a struct that embeds Meta and declares the other fields that the caller needs.
func Decode[T any, P Typed[T]](object Object) (*T, error) {
	typed := P(new(T))
	if err := Unmarshal(object.Raw, typed); err != nil {
		return nil, Malformed(object.Ref(), err)
	}
	*typed.meta() = object.Meta
	return typed, nil
}

// Malformed names the field at which decoding an object failed. The decoder's own words would quote its value.
func Malformed(ref Ref, cause error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](cause); ok {
		return fmt.Errorf("%s is malformed: %s has a value of the wrong type", ref, strings.Join(slices.Collect(semantic.JSONPointer.Tokens()), "."))
	}
	return fmt.Errorf("%s is malformed: it is not valid JSON", ref)
}
