package render

import (
	"container/list"
	"sync"
)

// memo remembers the results of a pure function, and drops the least recently
// used when their sizes pass a limit.
type memo[V any] struct {
	limit int

	mu      sync.Mutex
	size    int
	order   list.List
	entries map[string]*list.Element
}

type memoEntry[V any] struct {
	key   string
	value V
	size  int
}

func (m *memo[V]) get(key string) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	element, found := m.entries[key]
	if !found {
		return value, false
	}
	m.order.MoveToFront(element)
	return element.Value.(memoEntry[V]).value, true
}

func (m *memo[V]) put(key string, value V, size int) {
	const overhead = 512
	size += len(key) + overhead
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.entries[key]; found || size > m.limit {
		return
	}
	if m.entries == nil {
		m.entries = map[string]*list.Element{}
	}
	m.entries[key] = m.order.PushFront(memoEntry[V]{key, value, size})
	for m.size += size; m.size > m.limit; {
		oldest := m.order.Remove(m.order.Back()).(memoEntry[V])
		delete(m.entries, oldest.key)
		m.size -= oldest.size
	}
}
