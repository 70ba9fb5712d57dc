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
		if given := flag.Lookup("rapid.seed").Value; given.String() == "0" {
			gomega.Expect(given.Set(strconv.Itoa(seed))).To(gomega.Succeed())
		}
		rapid.Check(ginkgo.GinkgoT(), func(t *rapid.T) { property(t, gomega.NewWithT(t)) })
	}
}
