package launch

import (
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	firstPause = 500 * time.Millisecond
	lastPause  = 10 * time.Second
)

// pauses holds growing waits by name.
type pauses struct {
	clock clock.PassiveClock

	mu     sync.Mutex
	byName map[string]pause
}

type pause struct {
	since, until time.Time
	length       time.Duration
}

func newPauses(c clock.PassiveClock) *pauses {
	return &pauses{clock: c, byName: map[string]pause{}}
}

// extend starts the next, longer pause, and returns how long ago the first began.
func (p *pauses) extend(name string) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock.Now()
	next, ok := p.byName[name]
	if !ok {
		next.since = now
	}
	next.length = min(max(2*next.length, firstPause), lastPause)
	next.until = now.Add(next.length)
	p.byName[name] = next
	return now.Sub(next.since)
}

func (p *pauses) over(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.clock.Now().Before(p.byName[name].until)
}

// keep forgets all other names.
func (p *pauses) keep(names map[string]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byName, func(name string, _ pause) bool { return !names[name] })
}
