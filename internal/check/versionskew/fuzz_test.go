package versionskew

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/internal/cluster"
)

// FuzzVersion holds that a version lies in the range that is written just as it is, and that no range panics.
func FuzzVersion(f *testing.F) {
	for _, tag := range []string{"v1.30.1+vmware.1-fips", "v1.3.2_vmware.1_fips", "1.3.0-tkg.1", "1.3.1-rc1", "1.6", "latest"} {
		f.Add(tag, ">=1.3.2 <1.4.0 || 1.6.x")
	}
	f.Fuzz(func(t *testing.T, tag, allowed string) {
		version, err := parseVersion(tag)
		if err != nil {
			return
		}
		if r, err := parseRange(allowed); err == nil {
			r.contains(version)
		}
		if itself, err := parseRange(version.String()); err == nil {
			NewWithT(t).Expect(itself.contains(version)).To(BeTrue())
		}
	})
}

// FuzzImage holds that an image is the same as itself, also behind a mirror.
func FuzzImage(f *testing.F) {
	for _, image := range []string{"nginx", "quay.example:5000/acm/sub:2.1", "sub:1@sha256:" + strings.Repeat("1", 64)} {
		f.Add(image)
	}
	f.Fuzz(func(t *testing.T, given string) {
		parsed, err := parseImage(given)
		if err != nil {
			return
		}
		found := map[string]reading{"a": {image: parsed}, "b": {image: parsed}}
		if mirrored, err := parseImage("mirror.example/" + given); err == nil {
			found["b"] = reading{image: mirrored}
		}
		NewWithT(t).Expect(firstDifference([]string{"a", "b"}, found)).To(BeEmpty())
	})
}

// FuzzField holds that any JSONPath gives one of the object's strings, or an error.
func FuzzField(f *testing.F) {
	f.Add(`.status.parts[?(@.name=="y")].version`)
	f.Add("{$.status.parts[0:1]['name']}")
	object := cluster.Object{Raw: []byte(`{"status":{"major":2,"none":null,"parts":[{"name":"x","version":"1.0"},{"name":"y","version":"1.1"}]}}`)}
	f.Fuzz(func(t *testing.T, path string) {
		if version, err := readField(object, path); err == nil {
			NewWithT(t).Expect(version).To(BeElementOf("x", "y", "1.0", "1.1"))
		}
	})
}
