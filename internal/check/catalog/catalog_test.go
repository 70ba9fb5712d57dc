package catalog_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/unjam/unjam/api/v1alpha1"
	"github.com/unjam/unjam/internal/check"
	"github.com/unjam/unjam/internal/check/catalog"
)

func TestCatalog(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Catalog")
}

func read(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

var _ = Describe("The checks", func() {
	It("are those that the schema admits", func() {
		enum := regexp.MustCompile(`Enum=(LeftPaused.*)`).FindStringSubmatch(read("../../../api/v1alpha1/groupversion.go"))[1]
		var admitted []v1alpha1.CheckName
		for name := range strings.SplitSeq(enum, ";") {
			admitted = append(admitted, v1alpha1.CheckName(name))
		}
		Expect(catalog.Names()).To(ConsistOf(admitted))
	})

	It("each have a page, and a row in the README", func() {
		pages, _ := filepath.Glob("../../../docs/checks/*.md")
		for _, name := range catalog.Names() {
			Expect(read("../../../README.md")).To(ContainSubstring("[`%s`](docs/checks/", name))
			Expect(pages).To(ContainElement(WithTransform(read, MatchRegexp("^# .*`%s`", name))))
		}
	})

	It("are never their own cause, however indirectly, so every chain has a root", func() {
		var follow func(path []v1alpha1.CheckName)
		follow = func(path []v1alpha1.CheckName) {
			if i := slices.IndexFunc(catalog.Plain, func(c check.Check) bool { return c.Info().Name == path[len(path)-1] }); i >= 0 {
				for _, cause := range catalog.Plain[i].Info().CausedBy {
					Expect(path).NotTo(ContainElement(cause))
					follow(append(slices.Clone(path), cause))
				}
			}
		}
		for _, name := range catalog.Names() {
			follow([]v1alpha1.CheckName{name})
		}
	})
})
