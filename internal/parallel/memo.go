package parallel

import "sync"

// Memo computes each key's value once, however many goroutines ask.
type Memo[K comparable, V any] struct{ values sync.Map }

// Get returns the value of a key, and computes it on the first call.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	value, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return value.(func() V)()
}
