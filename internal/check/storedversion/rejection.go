package storedversion

import (
	"regexp"
	"slices"
	"strings"
)

// rejection is the refusal of an update of a CRD that drops a version which is listed as stored.
type rejection struct {
	crd, version string
}

const (
	crdPattern     = `([a-z0-9][a-z0-9.-]{0,251}[a-z0-9])`
	versionPattern = `([a-z][a-z0-9-]{0,62})`
)

// phrases matches either the name of a CRD, in its first group, or a dropped version, in one of the others.
var phrases = regexp.MustCompile(
	// kapp, the API server and OLM each name the CRD in their own way.
	`(?:customresourcedefinition/|CustomResourceDefinition(?:\.apiextensions\.k8s\.io)? "|risk of data loss updating "?)` + crdPattern +
		// The API server has changed its wording once.
		`|Invalid value: "` + versionPattern + `": (?:must appear in|missing from) spec\.versions` +
		`|new CRD removes version "?` + versionPattern)

// rejections finds the rejections in an installer's output, which may be wrapped, quoted, and about several CRDs.
func rejections(output string) []rejection {
	if !strings.Contains(output, "spec.versions") && !strings.Contains(output, "removes") {
		return nil
	}
	output = strings.Join(strings.Fields(strings.ReplaceAll(output, `\"`, `"`)), " ")
	var found []rejection
	var crd string
	for _, match := range phrases.FindAllStringSubmatch(output, -1) {
		if match[1] != "" {
			crd = match[1]
		} else if r := (rejection{crd, match[2] + match[3]}); crd != "" && !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	return found
}
