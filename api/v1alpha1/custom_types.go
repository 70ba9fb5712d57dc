package v1alpha1

// CustomSettings describe a jam of your own: which objects have it, what to say, and perhaps how to repair it.
type CustomSettings struct {
	// The API group and version in which the condition and the patch are written, such as cert-manager.io/v1.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`

	// The kind to look at, such as Certificate. It cannot be Secret.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii() != 'secret'",message="a Custom rule reads no Secret"
	Kind string `json:"kind"`

	// A CEL expression that is true for a jammed object, which it has as the variable "object".
	// An object for which it fails is a blind spot, so test for fields that may be absent: has(object.status).
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Condition string `json:"condition"`

	// What is wrong with such an object, in one sentence. It is shown on the Jam.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Message string `json:"message"`

	// Blocking or Latent. Left out, Blocking.
	// +optional
	Severity Severity `json:"severity,omitempty"`

	// What a person should do about it. It is shown on the Jam.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Advice string `json:"advice,omitempty"`

	// The repair: a merge patch in JSON or YAML, as "kubectl patch --type=merge -p" takes it. It is a string so that
	// no tool on the way drops a null, which removes a field. Of the metadata it may change only labels and annotations.
	// It has worked once the condition is false.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Patch string `json:"patch,omitempty"`
}
