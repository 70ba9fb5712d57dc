package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/unjam/unjam/internal/cluster"
	"github.com/unjam/unjam/internal/testbed/property"
)

// awkward are pieces of text that mean something to YAML, to JSON or to a dump.
var awkward = []string{
	"a", "word", " ", "  ", "\n", "\n\n", ":", ": ", "- ", "-", "#", " #", "'", `"`, `\`, "\t", "é", "😀", "{}", "[", "|", "&x", "*x", "---",
	"true", "yes", "null", "~", "0", "1", "0x", "e", ".", "_", "2026-01-02", "items:", "apiVersion: v1",
	"a sentence that is long enough to be folded where it meets another", logStart,
}

var awkwardText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(awkward), 0, 6), func(parts []string) string { return strings.Join(parts, "") })

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		awkwardText.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Map(rapid.IntRange(-1000, 1000), func(n int) any { return float64(n) }),
	}
	if depth > 0 {
		inner := anyValue(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(awkwardText, inner, 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func eachOf(objects []object, format func(any) string, separator string) string {
	var texts []string
	for _, o := range objects {
		texts = append(texts, format(o))
	}
	return strings.Join(texts, separator)
}

func oneYAML(value any) string { return asYAML(value) }

var (
	forms = []func(pods []object) string{
		func(pods []object) string { return eachOf(pods, oneYAML, "---\n") },
		func(pods []object) string { return "---\n" + eachOf(pods, oneYAML, "---\n---\n") + "---\n" },
		func(pods []object) string { return asYAML(list(pods...)) },
		func(pods []object) string { return asYAML(typedList("v1", "Pod", pods...)) },
		func(pods []object) string { return asYAML(pods) },
		func(pods []object) string { return eachOf(pods, asJSON, "") },
		func(pods []object) string { return eachOf(pods, asJSON, logOf("shop/a", "{\n---\n")) },
		func(pods []object) string { return asJSON(list(pods...)) },
		func(pods []object) string { return string(must(json.Marshal(typedList("v1", "Pod", pods...)))) },
		func(pods []object) string { return asJSON(pods) },
	}
	encodings = []func(string) string{
		strings.Clone,
		func(text string) string { return "\uFEFF" + text },
		func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return utf16(strings.ReplaceAll(text, "\n", "\r\n")) },
	}
	wrappings = []func(string) string{
		strings.Clone,
		gzipped,
		func(text string) string { return files{"pods.yaml": text}.zip() },
		func(text string) string { return gzipped(files{"inner": files{"pods.json": text}.tar()}.tar()) },
	}
)

var _ = Describe("Properties", func() {
	It("every form of a file gives the same objects", property.Holds(func(t *rapid.T, g Gomega) {
		var pods []object
		for i, spec := range rapid.SliceOfN(anyValue(3), 1, 4).Draw(t, "specs") {
			pods = append(pods, with(pod(fmt.Sprintf("shop/%d", i)), "spec", spec))
		}
		encode, wrap := rapid.SampledFrom(encodings).Draw(t, "encoding"), rapid.SampledFrom(wrappings).Draw(t, "wrapping")
		for i, form := range forms {
			result := piped(wrap(encode(form(pods))))
			g.Expect(result.Damaged).To(BeEmpty(), "form %d", i)
			g.Expect(asJSON(result.Objects)).To(MatchJSON(asJSON(pods)), "form %d", i)
		}
	}))

	It("the newest copy of an object wins, in any order", property.Holds(func(t *rapid.T, g Gomega) {
		var copies []object
		newest := 0
		for i, version := range rapid.SliceOfN(rapid.SampledFrom([]int{2, 9, 10, 100}), 1, 6).Draw(t, "versions") {
			newest = max(newest, version)
			copies = append(copies, with(with(pod("shop/a"), "metadata.resourceVersion", strconv.Itoa(version)), "spec", i))
		}
		winners := func(order []object) (all []cluster.Object) {
			s := must(Open(context.Background(), []string{Stdin}, strings.NewReader(asJSON(order))))
			for found, err := range s.List(context.Background(), cluster.Query{Kind: cluster.Pod}) {
				all = append(all, must(found, err))
			}
			return all
		}
		g.Expect(winners(copies)).To(ConsistOf(HaveField("ResourceVersion", strconv.Itoa(newest))))
		g.Expect(winners(rapid.Permutation(copies).Draw(t, "order"))).To(Equal(winners(copies)))
	}))
})
