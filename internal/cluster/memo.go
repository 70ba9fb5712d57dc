package cluster

import "context"

// Memo is a Reader for one look at one thing. It reads each object once, so that all parts of the look see the same.
type Memo struct {
	Reader
	answers map[question]answer
}

type question struct {
	ref     Ref
	version string
}

type answer struct {
	object Object
	err    error
}

// NewMemo returns a Memo, which is not safe for concurrent use.
func NewMemo(reader Reader) *Memo {
	return &Memo{reader, map[question]answer{}}
}

// Get implements Reader.
func (m *Memo) Get(ctx context.Context, ref Ref, version string) (Object, error) {
	known, ok := m.answers[question{ref, version}]
	if !ok {
		known.object, known.err = m.Reader.Get(ctx, ref, version)
		m.answers[question{ref, version}] = known
	}
	return known.object, known.err
}
