package fetch

import "sync"

// Memory keeps what was fetched, so that several runs see the same content and ask for it once. The zero value is ready.
type Memory struct{ slots sync.Map }

type slot struct {
	mu    sync.Mutex
	value any
}

// remember computes a key's value once. A failure is not kept, since it may be one run's cancellation.
func remember[T any](m *Memory, key string, compute func() (T, error)) (T, error) {
	if m == nil {
		return compute()
	}
	found, _ := m.slots.LoadOrStore(key, &slot{})
	s := found.(*slot)
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, ok := s.value.(T); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		s.value = value
	}
	return value, err
}
