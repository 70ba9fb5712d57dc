package snapshot

import (
	"bytes"
	"regexp"
	"strings"
)

// scalar reads a value that starts with first, and may go on in the lines that are indented beyond its parent.
func (b *block) scalar(first []byte, parent int) {
	b.text = b.text[:0]
	switch {
	case string(first) == "{}" || string(first) == "[]":
		b.out = append(b.out, first...)
		b.advance()
		return
	case first[0] == '|':
		b.literal(first[1:], parent)
	case first[0] == '"' || first[0] == '\'':
		b.quoted(first[0], first[1:], parent)
	case startsPlain(first):
		b.plain(first, parent)
		switch resolve(b.text) {
		case verbatim:
			b.out = append(b.out, b.text...)
			return
		case unsure:
			b.decline()
		case asString:
		}
	default:
		b.decline()
	}
	b.out = appendQuoted(b.out, b.text)
}

func (b *block) plain(line []byte, parent int) {
	for {
		if line[0] == '#' || hasComment(line) || indexOfColon(line) >= 0 {
			b.decline()
		}
		b.text = append(b.text, line...)
		if b.advance(); b.indent <= parent {
			return
		}
		b.fold(true)
		line = b.line
	}
}

// fold adds what a line break stands for: a space, or else a newline for each empty line.
func (b *block) fold(space bool) {
	if b.blanks == 0 && space {
		b.text = append(b.text, ' ')
	}
	b.text = appendNewlines(b.text, b.blanks)
}

func appendNewlines(text []byte, count int) []byte {
	for range count {
		text = append(text, '\n')
	}
	return text
}

var escapes = [256]byte{'n': '\n', 'r': '\r', 't': '\t', ' ': ' ', '"': '"', '\\': '\\'}

func (b *block) quoted(quote byte, line []byte, parent int) {
	for {
		space := true
		for i := 0; i < len(line); i++ {
			c, last := line[i], i+1 == len(line)
			switch isEscape := c == '\\' && quote == '"'; {
			case c == quote && last:
				b.advance()
				return
			case c != quote && !isEscape:
				b.text = append(b.text, c)
			case isEscape && last:
				space = false
			case isEscape && escapes[line[i+1]] != 0:
				i++
				b.text = append(b.text, escapes[line[i]])
			case c == '\'' && line[i+1] == '\'':
				i++
				b.text = append(b.text, c)
			default:
				b.decline()
				return
			}
		}
		if b.advance(); b.indent <= parent {
			b.decline()
			return
		}
		b.fold(space)
		line = b.line
	}
}

// literal reads the lines below "|" as they are. Its header may give their indentation, which is otherwise that of the
// first, and then say to drop (-) or keep (+) all the final newlines, instead of all but one.
func (b *block) literal(header []byte, parent int) {
	indent := indentOf(b.rest)
	if len(header) > 0 && header[0] >= '1' && header[0] <= '9' {
		indent, header = parent+int(header[0]-'0'), header[1:]
	} else if indent <= parent || b.rest[indent] == '\n' || b.rest[indent] == '\t' {
		b.decline()
	}
	breaks := 0
	for ; len(b.rest) > 0; breaks++ {
		line, rest := cutLine(b.rest)
		if spaces := indentOf(line); spaces < indent && spaces < len(line) {
			break
		}
		if b.rest = rest; len(line) > indent {
			b.text, breaks = append(appendNewlines(b.text, breaks), line[indent:]...), 0
		}
	}
	switch string(header) {
	case "":
		b.text = appendNewlines(b.text, min(len(b.text), 1))
	case "+":
		b.text = appendNewlines(b.text, breaks)
	case "-":
	default:
		b.decline()
	}
	b.advance()
}

// startsPlain reports whether text starts with none of YAML's indicators.
func startsPlain(text []byte) bool {
	return strings.IndexByte(" ?:,[]{}#&*!|>'\"%@`", text[0]) < 0 && !startsWith(text, "-")
}

func hasComment(text []byte) bool {
	return bytes.IndexByte(text, '#') >= 0 && bytes.Contains(text, []byte(" #"))
}

// resolution says what an unquoted scalar is.
type resolution int

const (
	asString resolution = iota
	// verbatim is a boolean, a null or an integer that JSON spells alike.
	verbatim
	unsure
)

var (
	integer = regexp.MustCompile(`^(?:0|-?[1-9][0-9]{0,17})$`)
	// numeric is generous: it covers every number of YAML 1.1, once underscores are taken out.
	numeric = regexp.MustCompile(`^(?i)[-+]?(?:0[xob][-+]?[0-9a-f]+|(?:[0-9]+\.?|\.[0-9])[0-9]*(?:e[-+]?[0-9]+)?|\.inf|\.nan)$`)
)

func resolve(text []byte) resolution {
	switch string(text) {
	case "true", "false", "null":
		return verbatim
	case "True", "TRUE", "False", "FALSE", "Null", "NULL", "~", "<<",
		"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return unsure
	case ".": // The most common key of managedFields.
		return asString
	}
	switch c := text[0]; {
	case (c < '0' || c > '9') && c != '-' && c != '+' && c != '.':
		return asString
	case integer.Match(text):
		return verbatim
	case numeric.Match(bytes.ReplaceAll(text, []byte("_"), nil)):
		return unsure
	default:
		return asString
	}
}
