package versionskew

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/unjam/unjam/internal/text"
)

var (
	// A lone number is a date, a build or a commit as often as it is a version.
	versionLike = regexp.MustCompile(`^v?\d+\.\d+`)
	preRelease  = regexp.MustCompile(`(?i)^(alpha|beta|rc|pre|preview|dev|snapshot)($|[^a-z])`)
	namesSuffix = regexp.MustCompile(`\d-\w`)
)

// parseVersion reads a version as vendors write it. An image tag cannot hold "+", so they put "_" there.
func parseVersion(s string) (*semver.Version, error) {
	version, err := semver.NewVersion(strings.ReplaceAll(strings.Replace(s, "_", "+", 1), "_", "-"))
	if err != nil || !versionLike.MatchString(s) {
		return nil, fmt.Errorf("%s is not a version", text.Quote(s))
	}
	return version, nil
}

type versionRange struct {
	text        string
	constraints *semver.Constraints
}

func parseRange(s string) (versionRange, error) {
	constraints, err := semver.NewConstraint(s)
	if err != nil {
		return versionRange{}, err
	}
	constraints.IncludePrerelease = true
	return versionRange{s, constraints}, nil
}

// contains takes 1.3.0-tkg.1 for a build of 1.3.0, where semantic versioning would sort it before 1.3.0.
// A real pre-release keeps its place, and so does any suffix if the range itself names one.
func (r versionRange) contains(version *semver.Version) bool {
	if !preRelease.MatchString(version.Prerelease()) && !namesSuffix.MatchString(r.text) {
		version = semver.New(version.Major(), version.Minor(), version.Patch(), "", "")
	}
	return r.constraints.Check(version)
}

type cell struct {
	component string
	position  int
	allowed   versionRange
}

type row []cell

func (r row) String() string {
	cells := make([]string, len(r))
	for i, c := range r {
		cells[i] = c.component + " " + c.allowed.text
	}
	return strings.Join(cells, ", ")
}

// nearestRow returns the row that fits best, and how it does not. A declared version is that of the platform, which the
// rest must follow, so a row that fits it is nearer than any that does not.
func nearestRow(rows []row, found map[string]reading) (nearest row, misfits []string, err error) {
	const declaredWeight = 100
	least := math.MaxInt
	for _, r := range rows {
		var distance int
		var wrong []string
		for _, c := range r {
			reading := found[c.component]
			version, err := reading.parsed()
			if err != nil {
				return nil, nil, fmt.Errorf("component %s: %w", c.component, err)
			}
			if c.allowed.contains(version) {
				continue
			}
			wrong = append(wrong, fmt.Sprintf("%s is %s (needs %s)", c.component, reading.version, c.allowed.text))
			if distance++; reading.source == declared {
				distance += declaredWeight
			}
		}
		if distance < least {
			least, nearest, misfits = distance, r, wrong
		}
	}
	return nearest, misfits, nil
}
