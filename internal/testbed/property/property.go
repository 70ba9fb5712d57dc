// Package property runs rapid's property tests as ginkgo specs.
package property

import (
	"flag"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"pgregory.net/rapid"
)

// seed makes every run try the same cases, unless -rapid.seed asks for others.
const seed = 1

// Holds returns the body of a spec that checks a property on generated cases.
func Holds(property func(*rapid.T, gomega.Gomega)) func() {
	return func() {
		Check(ginkgo.GinkgoT(), func(t *rapid.T) { property(t, gomega.NewWithT(t)) })
	}
}

// Check is rapid.Check with the seed.
func Check(t rapid.TB, property func(*rapid.T)) {
	if given := flag.Lookup("rapid.seed").Value; given.String() == "0" {
		_ = given.Set(strconv.Itoa(seed)) // It is a number.
	}
	rapid.Check(t, property)
}
