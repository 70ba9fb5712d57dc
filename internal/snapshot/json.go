package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	// lenient reads what Kubernetes' own decoder reads.
	lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

	errJSON = errors.New("it is not valid JSON, so the rest of this document was not read")
)

// jsonStream reads one JSON document after another.
type jsonStream struct {
	file    *file
	in      io.Reader
	decoder *jsontext.Decoder
	at      place
	// failure is the error that ended reading, as opposed to one in what was read.
	failure error
}

func (f *file) readJSON(in io.Reader, isManifest bool) error {
	s := &jsonStream{file: f, in: in}
	s.decoder = jsontext.NewDecoder(s, lenient)
	for {
		s.at = place{document: s.at.document + 1}
		err := s.readDocument()
		switch {
		case s.failure != nil:
			return s.failure
		case err == nil:
			continue
		case errors.Is(err, io.EOF), !isManifest && len(f.extent.kinds) == 0:
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			f.damage(s.at, errCutShort)
		case errors.Is(err, errTooLarge):
			f.damage(s.at, errTooLarge)
		default:
			f.damage(s.at, errJSON)
		}
		if f.damages > maxDamages || !s.skipToNextDocument() {
			return s.failure
		}
	}
}

// Read feeds the decoder, which asks for more only while all that it holds is one unfinished value.
func (s *jsonStream) Read(p []byte) (int, error) {
	if len(s.decoder.UnreadBuffer()) > maxObject {
		return 0, errTooLarge
	}
	n, err := s.in.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	return n, err
}

func (s *jsonStream) readDocument() error {
	d := s.file.newDocument()
	switch s.decoder.PeekKind() {
	case '{':
		return s.readObject(d)
	case '[':
		err := s.readItems(d)
		if err == nil {
			d.endArray()
		}
		return err
	default:
		_, err := s.decoder.ReadValue()
		return err
	}
}

func (s *jsonStream) readObject(d *document) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	envelope := []byte("{")
	for s.decoder.PeekKind() != '}' {
		token, err := s.decoder.ReadToken()
		if err != nil {
			return err
		}
		name, value := token.String(), []byte("[]")
		if name == "items" && s.decoder.PeekKind() == '[' && d.expectItems(append(envelope, '}')) {
			err = s.readItems(d)
		} else {
			value, err = s.decoder.ReadValue()
		}
		if err != nil {
			return err
		}
		if envelope = appendMember(envelope, name, value); len(envelope) > maxObject {
			return errTooLarge
		}
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	d.end(s.at, append(envelope, '}'))
	return nil
}

func (s *jsonStream) readItems(d *document) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return err
	}
	for s.at.item = 1; s.decoder.PeekKind() != ']'; s.at.item++ {
		raw, err := s.decoder.ReadValue()
		if err != nil {
			return err
		}
		d.item(s.at, raw)
	}
	s.at.item = 0
	_, err := s.decoder.ReadToken()
	return err
}

// skipToNextDocument goes on at the next line that starts with a brace, and reports whether there is one.
func (s *jsonStream) skipToNextDocument() bool {
	rest := bufio.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(s.decoder.UnreadBuffer())), s.in))
	for {
		_, err := rest.ReadSlice('\n')
		switch {
		case err == nil && hasMagic(rest, 0, "{"):
			s.in, s.decoder = rest, jsontext.NewDecoder(s, lenient)
			return true
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return false
		}
	}
}
