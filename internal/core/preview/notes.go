package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// addNotes adds what is true of the change and shows in no figure: a rename, a running rollout, and images that move.
func (s *simulation) addNotes(a *poolChange, p *Pool) {
	s.change.addRename(p)
	if running := &a.pool.Status.Rollout; !a.unknown.has(figureWaves) {
		wave := fmt.Sprintf("wave %d of %d", running.Wave, len(running.Waves))
		if a.forecast.Restarts {
			p.Notes = append(p.Notes, "this ends the rollout that is in "+wave+restartedBy(a))
		} else if a.forecast.Continues && len(a.forecast.Waves) > 0 {
			p.Notes = append(p.Notes, "the waves are the rest of the rollout that is in "+wave+", which goes on with or without this change")
		}
	}
	if class := a.declared.Class; class != nil && a.action != Delete && a.action != None {
		if note := movingImageNote(a.declared.NodePool, class); note != "" {
			p.Notes = append(p.Notes, note)
		}
	}
}

func (c Change) addRename(p *Pool) {
	p.RenamedTo = c.Renamed[p.Name]
	for from, to := range c.Renamed {
		if to == p.Name {
			p.RenamedFrom = from
		}
	}
}

func restartedBy(a *poolChange) string {
	if len(a.forecast.Waves) == 0 {
		return ""
	}
	return ", and restarts it from wave 1"
}

// movingImageNote says that the class can resolve to another image without an edit, or returns "" if its images are pinned.
func movingImageNote(pool *v1.NodePool, class *v1.EC2NodeClass) string {
	selectors := resolve.MovingSelectors(&class.Spec)
	if len(selectors) == 0 {
		return ""
	}
	note := fmt.Sprintf("EC2NodeClass %q follows %s", class.Name, strings.Join(selectors, " and "))
	if class.IsResolved() && len(class.Status.Resolved.AMIs) > 0 {
		// The first image is the class's plainest.
		image := class.Status.Resolved.AMIs[0]
		note += ", which is now " + image.ID
		if name := cmp.Or(image.Release, image.Name); name != "" {
			note += " (" + name + ")"
		}
	}
	effect := "rolls out"
	if slices.Contains(pool.Spec.Rollout.Ignore, drift.FieldImage) {
		effect = "reaches new nodes"
	} else if pool.Spec.Rollout.Strategy == v1.StrategyManual {
		effect = "comes up for approval"
	}
	return note + "; a new image " + effect + " with no plan, even between a saved plan and its apply"
}
