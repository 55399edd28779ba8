// Package agenda orders what happens in a simulation: by time, and at the same time by who asked first.
package agenda

import (
	"container/heap"
	"sync"
	"time"
)

// Agenda holds what is yet to happen. It is safe for concurrent use.
type Agenda struct {
	mu      sync.Mutex
	entries entries
	added   uint64
}

type entry struct {
	at     time.Time
	serial uint64
	do     func()
}

// At has do run at a time, or as soon as possible if that has passed.
func (a *Agenda) At(at time.Time, do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.added++
	heap.Push(&a.entries, entry{at, a.added, do})
}

// After has do run after a delay.
func (a *Agenda) After(delay time.Duration, do func()) { a.At(time.Now().Add(delay), do) }

// Next returns the time of the first entry, or false if there is none.
func (a *Agenda) Next() (time.Time, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.entries) == 0 {
		return time.Time{}, false
	}
	return a.entries[0].at, true
}

// RunNext runs the first entry, which must exist.
func (a *Agenda) RunNext() {
	a.mu.Lock()
	first := heap.Pop(&a.entries).(entry)
	a.mu.Unlock()
	first.do()
}

type entries []entry

func (e entries) Len() int      { return len(e) }
func (e entries) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *entries) Push(x any)   { *e = append(*e, x.(entry)) }

func (e entries) Less(i, j int) bool {
	if e[i].at.Equal(e[j].at) {
		return e[i].serial < e[j].serial
	}
	return e[i].at.Before(e[j].at)
}

func (e *entries) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}

// latency is how long a controller takes to react to a change.
const latency = 2 * time.Millisecond

// Queue is a controller's work queue. A key waits in it once, for the earliest time that was asked for.
type Queue[K comparable] struct {
	agenda *Agenda
	sync   func(K)
	due    map[K]time.Time
}

// NewQueue returns a queue that calls sync for each key that is due.
func NewQueue[K comparable](a *Agenda, sync func(K)) *Queue[K] {
	return &Queue[K]{agenda: a, sync: sync, due: map[K]time.Time{}}
}

// Add has a key synced in a moment.
func (q *Queue[K]) Add(key K) { q.AddAt(key, time.Now().Add(latency)) }

// AddAt has a key synced at a time. An earlier sync takes its place, and must ask again.
func (q *Queue[K]) AddAt(key K, at time.Time) {
	if due, waiting := q.due[key]; waiting && !due.After(at) {
		return
	}
	q.due[key] = at
	q.agenda.At(at, func() {
		if q.due[key].Equal(at) {
			delete(q.due, key)
			q.sync(key)
		}
	})
}
