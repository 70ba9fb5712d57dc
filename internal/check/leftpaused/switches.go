package leftpaused

import (
	"slices"
	"strconv"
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

	// project is nil for a kind whose status says nothing of a pause.
	project project
}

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

const (
	nothingDeployed  = "no change to it is deployed"
	nothingRolledOut = "no change to it is rolled out"
)

// Table lists every pause that the check knows. The admission guard is made from it too.
var Table = slices.Concat(
	rows(carvel{}, []Switch{specPaused, specCanceled}, nothingDeployed, packageInstall, app),
	rows(carvel{}, []Switch{specPaused}, "no new package versions arrive", packageRepository),

	rows(deployments{}, []Switch{specPaused}, nothingRolledOut, cluster.Deployment),

	rows(flux{}, []Switch{specSuspend}, nothingDeployed, kustomization, helmRelease),
	rows(flux{}, []Switch{specSuspend}, "no new revision is fetched",
		kinds(fluxSources, "GitRepository", "OCIRepository", "Bucket", "HelmRepository", "HelmChart")...),
	rows(flux{}, []Switch{specSuspend}, "no new image is taken up",
		kinds("image.toolkit.fluxcd.io", "ImageRepository", "ImageUpdateAutomation")...),

	rows(argoCD{}, []Switch{{Annotation: "argocd.argoproj.io/skip-reconcile", spelling: parsedAsBool}}, nothingDeployed,
		cluster.Kind{Group: "argoproj.io", Kind: "Application"}),

	rows(crossplane{}, []Switch{crossplanePaused}, "no other version of it is installed",
		kinds("pkg.crossplane.io", "Provider", "Configuration", "Function")...),

	rows(clusterAPI{}, []Switch{specPaused, clusterAPIPaused}, nothingRolledOut,
		cluster.Kind{Group: capiCluster.Group, Kind: "MachineDeployment"}),
	rows(clusterAPI{}, []Switch{clusterAPIPaused}, nothingRolledOut,
		append(kinds(capiCluster.Group, "ClusterClass", "MachineSet", "MachinePool", "Machine"),
			cluster.Kind{Group: "controlplane.cluster.x-k8s.io", Kind: "KubeadmControlPlane"})...),

	[]Pausable{{
		Kind:     capiCluster,
		Switches: []Switch{specPaused, clusterAPIPaused},
		Effect:   "it is not upgraded",
		Caution:  "another management cluster may have taken this Cluster over, and two must never drive the same machines",
		project:  clusterAPI{},
	}, {
		Kind:     cluster.Kind{Group: "machineconfiguration.openshift.io", Kind: "MachineConfigPool"},
		Switches: []Switch{specPaused},
		Effect:   "its nodes are not updated",
		Caution:  "unpausing drains and reboots the pool's nodes",
		project:  machineConfig{},
	}, {
		Kind:     cluster.Kind{Group: "operator.open-cluster-management.io", Kind: "MultiClusterHub"},
		Switches: []Switch{{Annotation: "installer.open-cluster-management.io/pause"}, {Annotation: "mch-pause"}},
		Effect:   "the hub's components are not upgraded",
		project:  multiClusterHub{},
	}, {
		Kind:     cluster.Kind{Group: "agent.open-cluster-management.io", Kind: "KlusterletAddonConfig"},
		Switches: []Switch{{Annotation: "klusterletaddonconfig-pause"}},
		Effect:   "the managed cluster's add-ons are not upgraded",
		Caution:  "this pause usually protects a fix that was made by hand, which unpausing undoes",
	}},
)

func rows(p project, switches []Switch, effect string, kinds ...cluster.Kind) (table []Pausable) {
	for _, kind := range kinds {
		table = append(table, Pausable{Kind: kind, Switches: switches, Effect: effect, project: p})
	}
	return table
}

func kinds(group string, names ...string) (all []cluster.Kind) {
	for _, name := range names {
		all = append(all, cluster.Kind{Group: group, Kind: name})
	}
	return all
}

func pausable(kind cluster.Kind) *Pausable {
	return &Table[slices.IndexFunc(Table, func(p Pausable) bool { return p.Kind == kind })]
}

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
