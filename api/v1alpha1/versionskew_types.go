package v1alpha1

// VersionSkewSettings name some components, and say which of their versions go together.
//
// +kubebuilder:validation:XValidation:rule="self.components.exists(c, has(c.object))",message="at least one component must have an object, to be the Jam's target"
// +kubebuilder:validation:XValidation:rule="(has(self.supported) && size(self.supported) > 0) || (has(self.identical) && size(self.identical) > 0)",message="give supported or identical, or there is nothing to compare"
// +kubebuilder:validation:XValidation:rule="!has(self.identical) || size(self.identical) != 1",message="identical needs at least two components"
type VersionSkewSettings struct {
	// The components, and where each one's version is found. The first that has an object is the Jam's target.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Components []Component `json:"components"`

	// The rows of a compatibility table; the cluster must fit one. A row maps component names to a version or a range,
	// such as "1.2.0", "1.2.x" or ">=1.3.2 <1.4.0". A component that a row leaves out may have any version.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Supported []VersionRow `json:"supported,omitempty"`

	// Components that must run the same image, by tag or by digest.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Identical []string `json:"identical,omitempty"`

	// What a person should do about a mismatch. It is shown on the Jam.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Advice string `json:"advice,omitempty"`
}

// VersionRow maps component names to the versions that go together.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=16
type VersionRow map[string]string

// Component is one thing that has a version.
//
// +kubebuilder:validation:XValidation:rule="has(self.version) != has(self.object)",message="give either version or object"
// +kubebuilder:validation:XValidation:rule="has(self.object) || !(has(self.container) || has(self.field))",message="container and field need an object"
// +kubebuilder:validation:XValidation:rule="!(has(self.container) && has(self.field))",message="give container or field, not both"
type Component struct {
	// The name by which rows refer to the component.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// The version, declared, of something that runs outside the cluster.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`

	// The object that shows the version. Unless field is given, that is the tag of a container's image.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.kind.lowerAscii() != 'secret'",message="unjam reads no Secret for a version"
	Object *ObjectReference `json:"object,omitempty"`

	// The container whose image counts. It may be left out where there is only one.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Container string `json:"container,omitempty"`

	// A JSONPath to the version in the object, such as .status.version.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Field string `json:"field,omitempty"`
}
