package snapshot

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unjam/unjam/internal/cluster"
)

// headSize is how much of a file is looked at to tell what it is.
const headSize = 4 << 10

var (
	// startsAsJSON leaves YAML's flow style, whose keys need no quotes, to the YAML reader.
	startsAsJSON = regexp.MustCompile(`^\s*(?:\{\s*["}]|\[\s*[{\]])`)
	// startsAsManifest is asked of a file whose name does not say that it is YAML or JSON.
	startsAsManifest = regexp.MustCompile(`^(?:\s|#.*\n|---|[\[{])*"?(?:apiVersion|kind|metadata|items)"?\s*:`)
	// manifestKey tells a damaged manifest from some other file that does not parse.
	manifestKey = regexp.MustCompile(`(?m)(?:^(?:- |  )?|["{,]\s*)(?:apiVersion|kind|metadata)"?\s*:`)

	errTooDamaged = fmt.Errorf("more than %d of its manifests are damaged, so the rest of it may not have been read", maxDamages)
)

// file is a text file that is being read.
type file struct {
	walker *walker
	source source
	// label is the source's name, fit to be printed.
	label   string
	layout  layout
	extent  extent
	damages int
}

// place is where something stands in its file: a line of YAML, or a document of JSON and an item of that.
type place struct {
	line, document, item int
}

func (p place) String() string {
	switch {
	case p.line > 0:
		return fmt.Sprintf("line %d", p.line)
	case p.item > 0:
		return fmt.Sprintf("document %d, item %d", p.document, p.item)
	default:
		return fmt.Sprintf("document %d", p.document)
	}
}

// readText reads a file that is no archive. The error is one of reading; damage to the content is noted on the way.
func (w *walker) readText(src source, in io.Reader) error {
	decoded := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), bufferSize)
	content := bufio.NewReaderSize(&logFilter{in: decoded}, bufferSize)
	head, _ := content.Peek(headSize) // An error comes again when reading gets that far.
	if !src.named && !manifestName.MatchString(src.name) && !startsAsManifest.Match(head) {
		return nil
	}
	f := &file{walker: w, source: src, label: src.String(), layout: layoutOf(src.name), extent: newExtent()}
	defer w.coverage.add(f.extent, f.layout)
	if startsAsJSON.Match(head) && !bytes.Contains(head, []byte("\n---")) {
		return f.readJSON(content, manifestKey.Match(head))
	}
	return f.readYAML(content)
}

func (f *file) emit(object cluster.Object) {
	if f.walker.ctx.Err() != nil {
		return
	}
	f.walker.found = true
	f.walker.coverage.date(f.source.written, &object.Meta)
	f.extent.kinds.Insert(object.Ref().Kind)
	if object.Namespace != "" {
		f.extent.namespaces.Insert(object.Namespace)
	}
	if err := f.walker.visit(f.label, object); err != nil {
		f.walker.stop(err)
	}
}

func (f *file) damage(at place, err error) {
	switch f.damages++; {
	case f.damages <= maxDamages:
		f.walker.damage(f.label+", "+at.String(), err)
	case f.damages == maxDamages+1:
		f.walker.damage(f.label, errTooDamaged)
	}
}
