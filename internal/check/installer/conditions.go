package installer

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// condition holds what the conditions of all installers have in common.
type condition struct {
	Type               string      `json:"type"`
	Status             string      `json:"status"`
	Reason             string      `json:"reason"`
	Message            string      `json:"message"`
	ObservedGeneration int64       `json:"observedGeneration"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
}

func (c condition) isTrue() bool  { return c.Status == string(metav1.ConditionTrue) }
func (c condition) isFalse() bool { return c.Status == string(metav1.ConditionFalse) }

type conditions []condition

// get returns the condition of a type, or the zero condition, which is neither true nor false.
func (all conditions) get(name string) condition {
	for _, c := range all {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

// The fields in which most installers keep their error.
const (
	inConditions = "status.conditions"
	inMessage    = "status.message"
)
