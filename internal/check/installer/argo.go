package installer

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unjam/unjam/internal/cluster"
)

// SkipReconcile is the annotation that pauses an Application.
const SkipReconcile = "argocd.argoproj.io/skip-reconcile"

type application struct {
	cluster.Meta
	// Operation is set from when a sync is asked for until it has ended.
	Operation *struct{} `json:"operation"`
	Spec      struct {
		Destination struct {
			Server string `json:"server"`
			Name   string `json:"name"`
		} `json:"destination"`
	} `json:"spec"`
	Status struct {
		Conditions conditions `json:"conditions"`
		Sync       struct {
			Status string `json:"status"`
		} `json:"sync"`
		OperationState operationState `json:"operationState"`
	} `json:"status"`
}

type operationState struct {
	Phase      string      `json:"phase"`
	Message    string      `json:"message"`
	RetryCount int64       `json:"retryCount"`
	FinishedAt metav1.Time `json:"finishedAt"`
	SyncResult struct {
		Resources []struct {
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"resources"`
	} `json:"syncResult"`
}

// output includes the errors of single resources, which the operation's own message may only sum up.
func (o *operationState) output() string {
	messages := []string{o.Message}
	for _, resource := range o.SyncResult.Resources {
		if resource.Status == "SyncFailed" {
			messages = append(messages, resource.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func (a *application) fill(i *Installer) {
	i.Suspended, _ = strconv.ParseBool(a.Annotations[SkipReconcile]) // To Argo CD too, anything else is false.
	i.Remote = a.Spec.Destination.Server != "https://kubernetes.default.svc" && a.Spec.Destination.Name != "in-cluster"

	// Argo CD's conditions have no status: they are there or not.
	for _, name := range []string{"InvalidSpecError", "ComparisonError"} {
		if c := a.Status.Conditions.get(name); c.Type != "" {
			i.fail(name, inConditions, c.Message, c.LastTransitionTime.Time)
			return
		}
	}
	if c := a.Status.Conditions.get("SyncError"); strings.Contains(c.Message, "wipe out all resources") {
		i.fail("NothingRendered", inConditions, "", c.LastTransitionTime.Time)
		return
	}
	const reason, field = "SyncFailed", "status.operationState"
	switch last := &a.Status.OperationState; {
	case last.Phase == "Running" && last.RetryCount > 0:
		i.fail(reason, field, last.output(), last.FinishedAt.Time)
	case a.Operation != nil:
	case a.Status.Sync.Status == "Synced":
		i.Succeeded = true // The last operation is kept however old it is, also once there is nothing left to sync.
	case last.Phase == "Failed" || last.Phase == "Error":
		i.fail(reason, field, last.output(), last.FinishedAt.Time).Stopped = true
	}
}
