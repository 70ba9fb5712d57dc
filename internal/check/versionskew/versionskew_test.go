package versionskew

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/testbed/property"
)

func TestVersionSkew(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "VersionSkew")
}

func fits(g Gomega, tag, allowed string) bool {
	version, err := parseVersion(tag)
	g.Expect(err).NotTo(HaveOccurred())
	r, err := parseRange(allowed)
	g.Expect(err).NotTo(HaveOccurred())
	return r.contains(version)
}

var _ = Describe("A tag", func() {
	DescribeTable("is compared with a range", func(tag, allowed string, want bool) { Expect(fits(Default, tag, allowed)).To(Equal(want)) },
		Entry(nil, "v1.3.2", ">=1.3.2 <1.4.0", true),
		Entry(nil, "1.6", "1.6.x", true),
		Entry(nil, "v1.30.1+vmware.1-fips", "1.30.1", true),
		Entry(nil, "v1.3.2_vmware.1_fips", "1.3.2", true),
		Entry(nil, "1.3.0-tkg.1", ">=1.3.0", true),
		Entry(nil, "1.4.0-tkg.1", "<1.4.0", false),
		Entry(nil, "1.3.0-tkg.1", ">=1.3.0-tkg.2", false),
		Entry(nil, "1.3.0-rc.1", "1.3.0", false),
		Entry(nil, "1.3.1-rc1", "1.3.x", true),
	)

	DescribeTable("may be no version", func(tag string) {
		Expect(parseVersion(tag)).Error().To(MatchError(ContainSubstring("is not a version")))
	}, Entry(nil, "latest"), Entry(nil, "main-1.2"), Entry(nil, "1234567"), Entry(nil, ""), Entry(nil, "1.2.3.4"))

	It("fits the same ranges with a vendor's suffix as without", property.Holds(func(t *rapid.T, g Gomega) {
		version := rapid.StringMatching(`[0-2]\.[0-2]\.[0-2]`)
		core := version.Draw(t, "core")
		allowed := rapid.SampledFrom([]string{"", ">=", "<", "<=", "~", "!="}).Draw(t, "operator") + version.Draw(t, "bound")
		suffix := rapid.SampledFrom([]string{"-tkg.1", "+vmware.1-fips", "_vmware.2", "-ubi8", "-12", "-debian-12-r3"}).Draw(t, "suffix")
		g.Expect(fits(g, "v"+core+suffix, allowed)).To(Equal(fits(g, core, allowed)))
	}))
})

var _ = DescribeTable("Two images",
	func(a, b, want string) {
		found := map[string]reading{}
		for name, given := range map[string]string{"a": a, "b": b} {
			given = strings.NewReplacer("@1", "@sha256:"+strings.Repeat("1", 64), "@2", "@sha256:"+strings.Repeat("2", 64)).Replace(given)
			parsed, err := parseImage(given)
			Expect(err).NotTo(HaveOccurred())
			found[name] = reading{image: parsed}
		}
		difference, err := firstDifference([]string{"a", "b"}, found)
		Expect(fmt.Sprint(difference, err)).To(MatchRegexp(want))
	},
	Entry("are the same through a mirror", "quay.example/acm/sub:2.1", "mirror.example:5000/x/sub:2.1", "^<nil>$"),
	Entry("are the same by digest, whatever the tag", "sub:1@1", "other:2@1", "^<nil>$"),
	Entry("are latest where no tag is given", "sub", "sub:latest", "^<nil>$"),
	Entry("differ by digest despite the tag", "sub:1@1", "sub:1@2", "must run the same image"),
	Entry("differ by name", "sub:1", "hub:1", "must run the same image"),
	Entry("cannot be compared by tag and digest", "sub:1", "sub@1", "cannot be compared"),
)

var _ = DescribeTable("A field",
	func(path, want string) {
		object, err := cluster.Parse([]byte(`{"kind":"Hub","metadata":{"name":"a"},
			"status":{"version":"2.1.0","major":2,"parts":[{"name":"x","version":"1.0"},{"name":"y","version":"1.1"}]}}`), metav1.TypeMeta{})
		Expect(err).NotTo(HaveOccurred())
		version, err := readField(object, path)
		Expect(fmt.Sprint(version, err)).To(ContainSubstring(want))
	},
	Entry(nil, ".status.version", "2.1.0<nil>"),
	Entry(nil, "{.status.version}", "2.1.0<nil>"),
	Entry(nil, "status.version", "2.1.0<nil>"),
	Entry(nil, `.status.parts[?(@.name=="y")].version`, "1.1<nil>"),
	Entry(nil, ".status.parts[*].version", "selects 2 values"),
	Entry(nil, ".status.missing", "selects 0 values"),
	Entry(nil, ".status.major", "is not a string"),
)
