package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"

	"github.com/unjam/unjam/internal/text"
)

const (
	width   = 80
	maxLine = 4000
)

// The color package leaves text plain unless standard output is a terminal and NO_COLOR is unset.
var (
	plain   = color.New()
	bold    = color.New(color.Bold)
	bad     = color.New(color.FgRed, color.Bold)
	caution = color.New(color.FgYellow, color.Bold)
	good    = color.New(color.FgGreen, color.Bold)
)

// page is the one way by which text reaches a person. Everything on it is cleaned of control characters.
type page struct {
	out    io.Writer
	margin string
}

func (p page) indented() page { return page{p.out, p.margin + "  "} }

func (p page) blank() { fmt.Fprintln(p.out) }

// say writes a sentence, wrapped.
func (p page) say(format string, args ...any) { p.labelled(plain, "", format, args...) }

// labelled writes a sentence after a label, wrapped so that it stays clear of the label.
func (p page) labelled(style *color.Color, label, format string, args ...any) {
	hang := p.margin + strings.Repeat(" ", len(label))
	wrapped := wordwrap.WrapString(text.Line(fmt.Sprintf(format, args...), maxLine), uint(max(width-len(hang), width/2)))
	if label != "" && style != plain {
		label = style.Sprint(label)
	}
	fmt.Fprintln(p.out, p.margin+label+strings.ReplaceAll(wrapped, "\n", "\n"+hang))
}

// command writes a command on one line, so that it can be pasted. One that would need cleaning is not shown,
// since it would then do something else.
func (p page) command(command string) {
	if text.IsPlain(command, maxLine) {
		fmt.Fprintln(p.out, p.margin+bold.Sprint(command))
	}
}
