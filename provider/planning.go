package provider

import "sync"

// planning is what one plan has learnt so far.
type planning struct {
	mu        sync.Mutex
	refreshed map[[2]string]bool
}

func (p *planning) markRefreshed(kind, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refreshed == nil {
		p.refreshed = map[[2]string]bool{}
	}
	p.refreshed[[2]string{kind, name}] = true
}

// isRefreshed is never true while Terraform plans again during an apply, since it refreshes nothing then.
func (p *planning) isRefreshed(kind, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshed[[2]string{kind, name}]
}
