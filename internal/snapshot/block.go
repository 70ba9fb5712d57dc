package snapshot

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// maxBlockDepth and maxUnsortedKeys keep odd documents from costing stack or quadratic time.
	maxBlockDepth   = 200
	maxUnsortedKeys = 1000
	// maxKey is just short of the length at which YAML no longer takes text for a key.
	maxKey = 1000
	// atEnd is the indentation after the last line, which closes every collection.
	atEnd = -1
)

// appendBlockYAML converts the plain block style that Kubernetes' tools print, many times faster than a full parser
// does. It never guesses: at anything else, valid or not, it reports false. Tests hold it to the full parser's results.
func appendBlockYAML(out, document []byte) ([]byte, bool) {
	if !isPrintable(document) || !bytes.HasSuffix(document, []byte("\n")) {
		return nil, false
	}
	b := block{rest: document, out: out}
	b.advance()
	b.collection()
	return b.out, !b.declined && b.indent == atEnd
}

// isPrintable rules out what YAML forbids, and the characters other than \n that it takes for line breaks.
func isPrintable(document []byte) bool {
	for i := 0; i < len(document); i++ {
		if c := document[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRune(document[i:])
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return false
		}
		i += size - 1
	}
	return true
}

// block is a recursive-descent parser that writes JSON as it goes.
type block struct {
	// line is the current line without its indentation, and rest all that follows it.
	line, rest []byte
	indent     int
	// blanks counts the empty lines before the current one.
	blanks int

	out []byte
	// keys are those of the open mappings, and text is the scalar that is being put together.
	keys     [][]byte
	text     []byte
	depth    int
	declined bool
}

// decline gives up. It pretends that the document has ended, so that every loop does.
func (b *block) decline() {
	b.declined, b.line, b.rest, b.indent = true, nil, nil, atEnd
}

// advance moves to the next line that is not empty.
func (b *block) advance() {
	for b.blanks = 0; len(b.rest) > 0 && b.rest[0] == '\n'; b.blanks++ {
		b.rest = b.rest[1:]
	}
	if len(b.rest) == 0 {
		b.line, b.indent = nil, atEnd
		return
	}
	line, rest := cutLine(b.rest)
	b.indent = indentOf(line)
	b.line, b.rest = line[b.indent:], rest
	isMarker := b.indent == 0 && (startsWith(line, "---") || startsWith(line, "..."))
	if isMarker || line[len(line)-1] == ' ' || bytes.IndexByte(b.line, '\t') >= 0 {
		b.decline()
	}
}

func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexByte(text, '\n')
	return text[:end], text[end+1:]
}

func indentOf(line []byte) int {
	for i, c := range line {
		if c != ' ' {
			return i
		}
	}
	return len(line)
}

func (b *block) atEntry() bool {
	return len(b.line) > 2 && b.line[0] == '-' && b.line[1] == ' '
}

func (b *block) collection() {
	b.depth++
	switch {
	case b.depth > maxBlockDepth || b.indent == atEnd:
		b.decline()
	case b.atEntry():
		b.sequence()
	default:
		b.mapping()
	}
	b.depth--
}

func (b *block) sequence() {
	indent, separator := b.indent, byte('[')
	for b.indent == indent && b.atEntry() {
		b.out, separator = append(b.out, separator), ','
		b.line, b.indent = b.line[2:], indent+2
		if _, _, isMapping := cutKey(b.line); isMapping || b.atEntry() {
			b.collection()
		} else {
			b.scalar(b.line, indent)
		}
	}
	b.closeWith(']', indent)
}

func (b *block) mapping() {
	indent, separator, outer := b.indent, byte('{'), len(b.keys)
	var greatest []byte
	for b.indent == indent {
		key, value, ok := cutKey(b.line)
		// Keys mostly come sorted, and then none can be a duplicate.
		if bytes.Compare(key, greatest) > 0 {
			greatest = key
		} else if seen := b.keys[outer:]; len(seen) > maxUnsortedKeys || slices.ContainsFunc(seen, func(k []byte) bool { return bytes.Equal(k, key) }) {
			ok = false
		}
		if !ok {
			b.decline()
			break
		}
		b.keys = append(b.keys, key)
		b.out, separator = append(appendQuoted(append(b.out, separator), key), ':'), ','
		b.value(value, indent)
	}
	b.keys = b.keys[:outer]
	b.closeWith('}', indent)
}

// value reads what follows a key: the rest of its line, or else the lines below.
func (b *block) value(inline []byte, indent int) {
	if len(inline) > 0 {
		b.scalar(inline, indent)
		return
	}
	if b.advance(); b.indent > indent || b.indent == indent && b.atEntry() {
		b.collection()
	} else {
		b.out = append(b.out, "null"...)
	}
}

func (b *block) closeWith(bracket byte, indent int) {
	if b.out = append(b.out, bracket); b.indent > indent {
		b.decline()
	}
}

// cutKey splits "key: value", if the key is certainly a string that needs no unescaping.
func cutKey(line []byte) (key, value []byte, ok bool) {
	if quote := line[0]; quote == '"' || quote == '\'' {
		key, value, ok = bytes.Cut(line[1:], line[:1])
		ok = ok && bytes.IndexByte(key, '\\') < 0 && startsWith(value, ":")
	} else if colon := indexOfColon(line); colon > 0 {
		key, value = line[:colon], line[colon:]
		ok = startsPlain(key) && key[colon-1] != ' ' && !hasComment(key) && resolve(key) == asString
	}
	if !ok || len(key) > maxKey {
		return nil, nil, false
	}
	return key, value[min(len(value), 2):], true
}

// indexOfColon finds the first colon that ends a key.
func indexOfColon(line []byte) int {
	for i, c := range line {
		if c == ':' && (i+1 == len(line) || line[i+1] == ' ') {
			return i
		}
	}
	return -1
}
