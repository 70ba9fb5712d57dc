package snapshot

const (
	// batchSize bounds the YAML that is being parsed at once, which takes some fifty times its size in memory.
	batchSize = 256 << 10
	// batchLength bounds the results that are held, each of which aliases can make as large as maxObject.
	batchLength = 8
)

// batch converts YAML documents on several cores, since that is nearly all the time that reading them takes,
// and hands over the results in order.
type batch struct {
	queue []conversion
	size  int
}

type conversion struct {
	size int
	// finish waits for the result, and hands it over.
	finish func()
}

func (b *batch) add(document []byte, use func(raw []byte, err error)) {
	for len(b.queue) >= batchLength || len(b.queue) > 0 && b.size+len(document) > batchSize {
		b.finishOldest()
	}
	var raw []byte
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		raw, err = toJSON(document)
	}()
	b.queue, b.size = append(b.queue, conversion{len(document), func() { <-done; use(raw, err) }}), b.size+len(document)
}

func (b *batch) flush() {
	for len(b.queue) > 0 {
		b.finishOldest()
	}
}

func (b *batch) finishOldest() {
	oldest := b.queue[0]
	b.queue, b.size = b.queue[1:], b.size-oldest.size
	oldest.finish()
}
