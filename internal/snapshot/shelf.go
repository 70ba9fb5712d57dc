package snapshot

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unjam/unjam/internal/cluster"
)

// entry is what is kept of an object outside the store: enough to find it, and to choose between its copies.
type entry struct {
	name            string
	labels          labelList
	span            span
	checksum        uint32
	resourceVersion uint64
}

func newEntry(object cluster.Object, stored *store) entry {
	raw := trim(object)
	e := entry{name: object.Name, span: stored.add(raw), checksum: crc32.ChecksumIEEE(raw)}
	e.resourceVersion, _ = strconv.ParseUint(object.ResourceVersion, 10, 64) // A copy without one is the oldest.
	e.labels = make(labelList, 0, len(object.Labels))
	for key, value := range object.Labels {
		e.labels = append(e.labels, label{unique.Make(key), unique.Make(value)})
	}
	return e
}

// labelList is labels.Labels in a fraction of the memory of a map.
type labelList []label

type label struct {
	key, value unique.Handle[string]
}

func (l labelList) Lookup(key string) (string, bool) {
	for _, label := range l {
		if label.key.Value() == key {
			return label.value.Value(), true
		}
	}
	return "", false
}

func (l labelList) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

func (l labelList) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// shelf holds the objects of one kind in one namespace.
type shelf struct {
	entries []entry

	mutex sync.Mutex
	// byField maps a field's path to its values, and those to entries. A field is indexed when it is first selected on.
	byField map[string]map[string][]*entry
}

// arrange sorts the entries by name, and keeps the newest copy of each. Among equals it keeps the fullest, and failing
// that any that does not depend on the order of reading.
func (s *shelf) arrange() {
	slices.SortFunc(s.entries, func(a, b entry) int {
		return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(b.resourceVersion, a.resourceVersion),
			cmp.Compare(b.span.size, a.span.size), cmp.Compare(a.checksum, b.checksum))
	})
	s.entries = slices.CompactFunc(s.entries, func(a, b entry) bool { return a.name == b.name })
}

func (s *shelf) find(name string) (*entry, bool) {
	i, ok := slices.BinarySearchFunc(s.entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
	if !ok {
		return nil, false
	}
	return &s.entries[i], true
}

// selected returns the entries that a query's selectors match, in order.
func (s *shelf) selected(query cluster.Query, cursor *cursor) []*entry {
	var selected []*entry
	keep := func(e *entry) {
		if query.Labels == nil || query.Labels.Matches(&e.labels) {
			selected = append(selected, e)
		}
	}
	if len(query.Fields) == 0 {
		for i := range s.entries {
			keep(&s.entries[i])
		}
		return selected
	}
	matches := s.matching(query.Fields, cursor)
	for _, e := range slices.MinFunc(matches, func(a, b []*entry) int { return len(a) - len(b) }) {
		if !slices.ContainsFunc(matches, func(others []*entry) bool { return !includes(others, e) }) {
			keep(e)
		}
	}
	return selected
}

func includes(sorted []*entry, e *entry) bool {
	_, ok := slices.BinarySearchFunc(sorted, e, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	return ok
}

// matching returns, for each field, the entries that have its value.
func (s *shelf) matching(selector fields.Set, cursor *cursor) [][]*entry {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var matches [][]*entry
	for path, value := range selector {
		if s.byField[path] == nil {
			s.index(path, cursor)
		}
		matches = append(matches, s.byField[path][value])
	}
	return matches
}

func (s *shelf) index(path string, cursor *cursor) {
	index := map[string][]*entry{}
	for i := range s.entries {
		var content map[string]any
		_ = cluster.Unmarshal(cursor.read(s.entries[i].span), &content) // It has been parsed before.
		value := ""
		if found, _, _ := unstructured.NestedFieldNoCopy(content, strings.Split(path, ".")...); found != nil {
			value = fmt.Sprint(found)
		}
		index[value] = append(index[value], &s.entries[i])
	}
	if s.byField == nil {
		s.byField = map[string]map[string][]*entry{}
	}
	s.byField[path] = index
}
