package snapshot

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/unjam/unjam/internal/cluster"
)

// shelf indexes the objects of one kind in one namespace.
type shelf struct {
	entries []entry
	// names holds the entries' names end to end.
	names []byte

	mutex sync.Mutex
	// fields maps a field's path to the hash of its value in each entry. A field is added when it is first selected on.
	fields map[string][]uint64
}

// entry is enough to find an object, and to choose between its copies. A large dump has half a million, so it is small
// and has no pointer for the garbage collector to follow.
type entry struct {
	resourceVersion    uint64
	nameStart, nameEnd uint32
	labels             labelsID
	checksum           uint32
	span               span
}

var fieldSeed = maphash.MakeSeed()

func newShelf() *shelf {
	return &shelf{fields: map[string][]uint64{}}
}

func (s *shelf) add(object cluster.Object, labels labelsID, stored span) {
	version, _ := strconv.ParseUint(object.ResourceVersion, 10, 64) // A copy without one is the oldest.
	start := len(s.names)
	s.names = append(s.names, object.Name...)
	s.entries = append(s.entries, entry{version, uint32(start), uint32(len(s.names)), labels, crc32.ChecksumIEEE(object.Raw), stored})
}

func (s *shelf) name(e entry) []byte {
	return s.names[e.nameStart:e.nameEnd]
}

// arrange sorts the entries by name, and keeps the newest copy of each. Among equals it keeps the fullest, and failing
// that goes by checksum, so that the order of reading never matters.
func (s *shelf) arrange() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		return cmp.Or(bytes.Compare(s.name(a), s.name(b)), cmp.Compare(b.resourceVersion, a.resourceVersion),
			cmp.Compare(b.span.size, a.span.size), cmp.Compare(a.checksum, b.checksum))
	})
	s.entries = slices.CompactFunc(s.entries, func(a, b entry) bool { return bytes.Equal(s.name(a), s.name(b)) })
	// Cloning gives back the room to grow.
	s.entries, s.names = slices.Clone(s.entries), slices.Clone(s.names)
}

func (s *shelf) find(name string) (entry, bool) {
	i, ok := slices.BinarySearchFunc(s.entries, []byte(name), func(e entry, name []byte) int { return bytes.Compare(s.name(e), name) })
	if !ok {
		return entry{}, false
	}
	return s.entries[i], true
}

// matching returns the entries whose fields have the given values, in order.
func (s *shelf) matching(selector fields.Set, cursor *cursor) []entry {
	if len(selector) == 0 {
		return s.entries
	}
	type term struct {
		hashes []uint64
		wanted uint64
	}
	var terms []term
	for path, value := range selector {
		terms = append(terms, term{s.hashesOf(path, cursor), maphash.String(fieldSeed, value)})
	}
	var matches []entry
	for i, e := range s.entries {
		if !slices.ContainsFunc(terms, func(t term) bool { return t.hashes[i] != t.wanted }) {
			matches = append(matches, e)
		}
	}
	return matches
}

func (s *shelf) hashesOf(path string, cursor *cursor) []uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.fields[path] == nil {
		hashes, names := make([]uint64, len(s.entries)), strings.Split(path, ".")
		for i, e := range s.entries {
			hashes[i] = maphash.String(fieldSeed, fieldOf(cursor.view(e.span), names))
		}
		s.fields[path] = hashes
	}
	return s.fields[path]
}
